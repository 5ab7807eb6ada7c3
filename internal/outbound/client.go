package outbound

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"syscall"
	"time"

	"github.com/airdress/airdress/internal/fault"
)

const (
	// Timeout bounds a request, from looking its host up to the end of its answer.
	Timeout = 10 * time.Second
	// MaxAnswer bounds the body of an answer, and maxHeader its header.
	MaxAnswer = 64 << 10
	maxHeader = 16 << 10
)

// Client makes guarded requests. It is safe for concurrent use.
type Client struct {
	Guard
	// A transport follows no redirect, as an http.Client would.
	transport *http.Transport
}

// New returns a client that trusts the system's certificates, or roots if it is not nil.
// It uses no proxy, because the guard would then see only the proxy's address.
func New(guard Guard, roots *x509.CertPool) *Client {
	const idleConnections = 16
	return &Client{Guard: guard, transport: &http.Transport{
		DialContext:         (&net.Dialer{Timeout: Timeout, Control: guard.control, Resolver: guard.DNS}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: Timeout, MaxResponseHeaderBytes: maxHeader, DisableCompression: true,
		ForceAttemptHTTP2: true, MaxIdleConns: idleConnections, IdleConnTimeout: time.Minute,
	}}
}

// control sees the very address that a socket is about to connect to, so a name cannot change between check and use.
func (g Guard) control(_, address string, _ syscall.RawConn) error {
	to, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	return g.CheckAddress(to.Addr())
}

// Answer is a whole response, whatever its status. A redirect is one like any other.
type Answer struct {
	Status int
	Header http.Header
	Body   []byte
}

// Do makes one request. Its errors do not repeat the URL's path, which may be a secret.
func (c *Client) Do(ctx context.Context, method, target string, header http.Header, body []byte) (Answer, error) {
	if _, err := c.CheckURL(target); err != nil {
		return Answer{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return Answer{}, err
	}
	maps.Copy(request.Header, header)
	response, err := c.transport.RoundTrip(request)
	if refusal, refused := errors.AsType[*fault.Error](err); refused {
		return Answer{}, refusal
	} else if err != nil {
		return Answer{}, unreachable(request.URL, err)
	}
	defer response.Body.Close()
	answer := Answer{Status: response.StatusCode, Header: response.Header}
	if answer.Body, err = io.ReadAll(io.LimitReader(response.Body, MaxAnswer+1)); err != nil {
		return Answer{}, unreachable(request.URL, err)
	} else if len(answer.Body) > MaxAnswer {
		return Answer{}, fault.New(fault.TooLarge, "the answer of %s is longer than the limit of %d bytes", request.URL.Host, MaxAnswer)
	}
	return answer, nil
}

func unreachable(to *url.URL, why error) error {
	return fault.New(fault.Unreachable, "no answer came from %s: %v", to.Host, why)
}

// Close closes the connections that are idle.
func (c *Client) Close() { c.transport.CloseIdleConnections() }
