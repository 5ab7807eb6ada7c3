package outbound

import (
	"context"
	"crypto/x509"
	"net"
	"net/netip"
	"strings"

	"github.com/airdress/airdress/internal/fault"
)

// ParseDNS returns a resolver that asks one server, given as an address with or without a port. For none it returns nil, the system's.
func ParseDNS(text string) (*net.Resolver, error) {
	const port = 53
	text = strings.TrimSpace(text)
	server, err := netip.ParseAddrPort(text)
	if address, alone := netip.ParseAddr(text); alone == nil {
		server = netip.AddrPortFrom(address, port)
	} else if text == "" {
		return nil, nil
	} else if err != nil {
		return nil, fault.New(fault.Invalid, "%.80q is not the address of a DNS server", text).WithHint("write it like 192.168.1.1 or 192.168.1.1:5353")
	}
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.String())
	}}, nil
}

// RootsWith returns the system's certificates and those of a PEM text. For none it returns nil, the system's alone.
func RootsWith(certificates string) (*x509.CertPool, error) {
	if certificates == "" {
		return nil, nil
	}
	roots, err := x509.SystemCertPool()
	if err == nil && !roots.AppendCertsFromPEM([]byte(certificates)) {
		return nil, fault.New(fault.Invalid, "the CA's file holds no PEM certificate")
	}
	return roots, err
}
