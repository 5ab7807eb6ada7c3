//go:build !js

package link

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"os"

	"github.com/coder/websocket"

	"github.com/airdress/airdress/internal/fault"
)

func dialOptions(endpoint Endpoint, through *cork) (*websocket.DialOptions, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if endpoint.CAFile != "" {
		const hint = "--ca-file names a PEM file with the certificate of the operator's CA"
		certificates, err := os.ReadFile(endpoint.CAFile)
		if err != nil {
			return nil, fault.New(fault.Invalid, "cannot read the CA file: %v", err).WithHint(hint)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, fault.New(fault.Invalid, "%s holds no PEM certificate", endpoint.CAFile).WithHint(hint)
		}
	}
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		through.Conn = conn
		return through, nil
	}
	return &websocket.DialOptions{HTTPClient: &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableKeepAlives: true, DialContext: dial},
		// A redirect could lead a token to another host, or off TLS.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}
