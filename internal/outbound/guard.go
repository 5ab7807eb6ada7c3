// Package outbound fetches URLs that someone else named. It speaks only HTTPS, follows no redirect,
// bounds time and size, and reaches only public addresses, unless it is told of others.
package outbound

import (
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// MaxURL is several times the longest endpoint of the browsers' push services.
const MaxURL = 4 << 10

// Guard decides where a request may go. The zero Guard lets it go to public addresses only.
type Guard struct {
	// Allow holds further networks.
	Allow []netip.Prefix
	// DNS looks names up. nil is the system's.
	DNS *net.Resolver
	// PlainLoopback lets an allowed address of this machine be reached without TLS.
	PlainLoopback bool
}

// ParseGuard reads a list of networks and addresses, with commas, semicolons or spaces between.
func ParseGuard(list string) (g Guard, err error) {
	for _, word := range strings.Fields(strings.NewReplacer(",", " ", ";", " ").Replace(list)) {
		network, err := netip.ParsePrefix(word)
		if address, alone := netip.ParseAddr(word); alone == nil {
			network, err = address.Unmap().Prefix(address.Unmap().BitLen())
		}
		if err != nil {
			return g, fault.New(fault.Invalid, "%.80q is neither an IP address nor a network", word).WithHint("write it like 192.168.1.7 or 10.0.0.0/8")
		}
		g.Allow = append(g.Allow, network)
	}
	return g, nil
}

// reserved is what IANA's special-purpose registries keep from the public internet, within IPv4 and IPv6's global
// unicast range. The ranges that tunnel to an IPv4 address are among them, as is one cloud's address for its own services.
var reserved = sync.OnceValue(func() (networks []netip.Prefix) {
	for text := range strings.FieldsSeq(`0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16 172.16.0.0/12
		192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3
		2001::/23 2001:db8::/32 2002::/16 3fff::/20`) {
		networks = append(networks, netip.MustParsePrefix(text))
	}
	return networks
})

func within(networks []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(networks, func(network netip.Prefix) bool { return network.Contains(address) })
}

func public(address netip.Addr) bool {
	// A host that has only IPv6 reaches IPv4 through this prefix (RFC 6052).
	if netip.MustParsePrefix("64:ff9b::/96").Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	return (address.Is4() || netip.MustParsePrefix("2000::/3").Contains(address)) && !within(reserved(), address)
}

// CheckAddress refuses an address that is neither public nor allowed.
func (g Guard) CheckAddress(address netip.Addr) error {
	if address = address.Unmap().WithZone(""); public(address) || within(g.Allow, address) {
		return nil
	}
	return fault.New(fault.Refused, "%s is not a public address", address).WithHint("whoever runs the operator can allow it with --outbound-allow")
}

// CheckURL refuses what can be refused without looking a name up. The addresses of a name are checked as they are dialled.
func (g Guard) CheckURL(text string) (*url.URL, error) {
	if len(text) > MaxURL {
		return nil, fault.New(fault.TooLarge, "the URL is %d bytes long, and the limit is %d", len(text), MaxURL)
	}
	// The URL may be a secret, so no error repeats it.
	parsed, err := url.Parse(text)
	if err != nil || !g.allowsScheme(parsed) || parsed.Hostname() == "" || parsed.User != nil || strings.ContainsFunc(text, notASCII) {
		return nil, fault.New(fault.Invalid, "the URL must be ASCII that starts with https:// and a host, and has no user name")
	}
	if address, err := netip.ParseAddr(parsed.Hostname()); err == nil {
		return parsed, g.CheckAddress(address)
	}
	return parsed, nil
}

func (g Guard) allowsScheme(of *url.URL) bool {
	return of.Scheme == "https" || of.Scheme == "http" && g.PlainLoopback && protocol.IsLoopback(of.Hostname())
}

func notASCII(r rune) bool { return r <= ' ' || r > '~' }
