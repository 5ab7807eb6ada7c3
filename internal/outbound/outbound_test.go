package outbound

import (
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/airdress/airdress/internal/fault"
)

// The tests of addresses and URLs ask for decisions, and dial nothing.
func TestOnlyPublicAddressesPassByDefault(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: `8.8.8.8 17.0.0.1 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255
			::ffff:8.8.8.8 2a00:1450::1 64:ff9b::808:808`,
		false: `0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 100.100.100.200 127.0.0.1 127.255.0.1 168.63.129.16 169.254.169.254 172.16.0.1 172.31.255.255
			192.0.0.192 192.168.1.1 198.19.0.1 203.0.113.9 224.0.0.1 240.0.0.1 255.255.255.255
			:: ::1 ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 fe80::1 fe80::1%eth0 fec0::1 fc00::1 fd00:ec2::254 ff02::1
			64:ff9b::a00:1 64:ff9b::a00:1%eth0 64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1%eth0`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if err := (Guard{}).control("tcp", netip.AddrPortFrom(netip.MustParseAddr(address), 443).String(), nil); (err == nil) != want {
				t.Errorf("%s: %v", address, err)
			}
		}
	}
}

func TestAllowingANetworkAllowsNoOther(t *testing.T) {
	g, err := ParseGuard(" 10.1.0.0/16;192.168.1.7, FD00::/8\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for address, want := range map[string]bool{
		"10.1.2.3": true, "::ffff:10.1.2.3": true, "192.168.1.7": true, "fd00::1": true, "8.8.8.8": true, "10.2.0.1": false, "192.168.1.8": false, "::1": false,
	} {
		if err := g.CheckAddress(netip.MustParseAddr(address)); (err == nil) != want {
			t.Errorf("%s: %v", address, err)
		}
	}
	if _, err := ParseGuard("push.lan"); !fault.Is(err, fault.Invalid) {
		t.Errorf("a name gave %v", err)
	}
}

func TestURLsAreHeldToHTTPS(t *testing.T) {
	for text, want := range map[string]fault.Code{
		"https://push.example/a?b=c": "", "HTTPS://push.example:8443": "",
		"http://push.example/": fault.Invalid, "file:///x": fault.Invalid, "https:push.example": fault.Invalid, "https://:443/": fault.Invalid, "": fault.Invalid,
		"https://a:b@push.example/": fault.Invalid, "https://push.example/\r\nX: y": fault.Invalid, "https://push.example/\xff": fault.Invalid,
		"https://10.0.0.1/": fault.Refused, "https://[::1]:8443/": fault.Refused, "https://[fe80::1%25eth0]/": fault.Refused,
		"https://push.example/" + strings.Repeat("x", MaxURL): fault.TooLarge,
	} {
		if _, err := (Guard{}).CheckURL(text); want == "" && err != nil || want != "" && !fault.Is(err, want) {
			t.Errorf("%.40q: %v", text, err)
		}
	}
}

func TestAClientKeepsToItsLimits(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch requests.Add(1); r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/here", http.StatusTemporaryRedirect)
		case "/long":
			_, _ = w.Write(make([]byte, MaxAnswer+1))
		}
	}))
	defer server.Close()
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	own, _ := ParseGuard(netip.MustParseAddrPort(server.Listener.Addr().String()).Addr().String())
	c := New(own, roots)
	defer c.Close()

	if answer, err := c.Do(t.Context(), http.MethodGet, server.URL+"/moved", nil, nil); answer.Status != http.StatusTemporaryRedirect || requests.Load() != 1 {
		t.Errorf("a redirect gave %d, %v, after %d requests", answer.Status, err, requests.Load())
	}
	if _, err := c.Do(t.Context(), http.MethodGet, server.URL+"/long", nil, nil); !fault.Is(err, fault.TooLarge) {
		t.Errorf("a long answer gave %v", err)
	}
	if _, err := New(own, nil).Do(t.Context(), http.MethodGet, server.URL+"/private", nil, nil); !fault.Is(err, fault.Unreachable) || strings.Contains(err.Error(), "private") {
		t.Errorf("an unknown certificate gave %v", err)
	}
	// A URL with a name passes CheckURL, as this one does here, and the dialler's guard is all that is left.
	strict := New(Guard{}, roots)
	strict.Guard = own
	if _, err := strict.Do(t.Context(), http.MethodGet, server.URL, nil, nil); !fault.Is(err, fault.Refused) || requests.Load() != 2 {
		t.Errorf("the test's own server, not allowed, gave %v after %d requests", err, requests.Load())
	}
}
