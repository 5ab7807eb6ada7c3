package testnet

import (
	"crypto/x509"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"time"

	"github.com/airdress/airdress/internal/outbound"
	"github.com/airdress/airdress/operator"
)

// PushService is a push service of the test's own, on loopback.
type PushService struct {
	URL string

	net    *Net
	pushes chan WebPush
}

// WebPush is a request that waits at a PushService for its answer.
type WebPush struct {
	Path   string
	Header http.Header
	Body   string
	status chan int
}

// Answer ends the request with a status.
func (p WebPush) Answer(status int) { p.status <- status }

// PushService starts one, and restarts the operator so that it trusts and may reach it.
func (n *Net) PushService() *PushService {
	s := &PushService{net: n, pushes: make(chan WebPush, 1<<10)}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		push := WebPush{Path: r.URL.Path, Header: r.Header, Body: string(body), status: make(chan int, 1)}
		s.pushes <- push
		select {
		case status := <-push.status:
			w.WriteHeader(status)
		case <-r.Context().Done():
		}
	}))
	n.T.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	own := netip.MustParseAddrPort(server.Listener.Addr().String()).Addr()
	s.URL, n.Outbound = server.URL, operator.Outbound{
		Guard: outbound.Guard{Allow: []netip.Prefix{netip.PrefixFrom(own, own.BitLen())}}, Roots: x509.NewCertPool(), PushRest: time.Millisecond,
	}
	n.Outbound.Roots.AddCert(server.Certificate())
	n.StopOperator()
	n.StartOperator()
	return s
}

// Next waits for the next push.
func (s *PushService) Next() WebPush {
	s.net.T.Helper()
	select {
	case push := <-s.pushes:
		return push
	case <-time.After(Patience):
		s.net.T.Fatal("no push came")
		return WebPush{}
	}
}

// Waiting counts the pushes that Next has not returned.
func (s *PushService) Waiting() int { return len(s.pushes) }
