//go:build !js

package link

import (
	"context"
	"net"
	"net/http"

	"github.com/coder/websocket"

	"github.com/airdress/airdress/internal/frames"
)

func dialOptions(endpoint Endpoint, through *frames.Cork) (*websocket.DialOptions, error) {
	config, err := Trust(endpoint.CAFile)
	if err != nil {
		return nil, err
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
