// Package link is a client's connection to its operator: one WebSocket, with
// calls pipelined and records pushed.
package link

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"

	"github.com/coder/websocket"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/frames"
	"github.com/airdress/airdress/internal/protocol"
)

// Endpoint says where an operator is.
type Endpoint struct {
	URL string
	// CAFile names the PEM certificates to trust instead of the system's.
	CAFile string
}

// With returns e with whatever override sets.
func (e Endpoint) With(override Endpoint) Endpoint {
	return Endpoint{URL: cmp.Or(override.URL, e.URL), CAFile: cmp.Or(override.CAFile, e.CAFile)}
}

// Dial connects and reads the operator's challenge. onPush gets each frame that
// is not a reply, in order and before any later reply is delivered; its error
// ends the connection.
func Dial(ctx context.Context, endpoint Endpoint, onPush func(*protocol.Frame) error) (*Conn, error) {
	url, err := protocol.ParseOperatorURL(endpoint.URL)
	if err != nil {
		return nil, err
	}
	through := &frames.Cork{}
	options, err := dialOptions(endpoint, through)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	socket, response, err := websocket.Dial(ctx, url+protocol.Path, options) //nolint:bodyclose // the library closes it
	if err != nil {
		return nil, explain(ctx, url, response, err)
	}
	challenge, err := readChallenge(ctx, url, socket)
	if err != nil {
		_ = socket.CloseNow()
		return nil, err
	}
	return newConn(url, socket, through, challenge, onPush), nil
}

func readChallenge(ctx context.Context, url string, socket *websocket.Conn) (protocol.Challenge, error) {
	_, frame, err := socket.Read(ctx)
	if err != nil {
		return protocol.Challenge{}, explain(ctx, url, nil, err)
	}
	challenge, err := protocol.Decode[protocol.Challenge](frame)
	if err != nil || challenge.Version != protocol.Version {
		return challenge, fault.New(fault.VersionMismatch, "the operator at %s does not speak protocol version %d", url, protocol.Version)
	}
	return challenge, nil
}

// explain turns a failure to connect into one sentence.
func explain(ctx context.Context, url string, response *http.Response, err error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.New(fault.Unreachable, "the certificate of %s is not trusted: %v", url, untrusted.Err).
			WithHint("if it comes from a private CA, name that CA's certificate with --ca-file")
	}
	if ctx.Err() != nil {
		return fault.New(fault.Unreachable, "the operator at %s did not answer in time", url)
	}
	if response != nil && response.StatusCode == http.StatusTooManyRequests {
		return fault.New(fault.Unreachable, "the operator at %s has its limit of connections", url).WithHint("try again in a moment")
	}
	if response != nil && response.StatusCode >= http.StatusBadGateway && response.StatusCode <= http.StatusGatewayTimeout {
		return fault.New(fault.Unreachable, "the operator behind %s is not serving: HTTP status %d", url, response.StatusCode).
			WithHint("try again in a moment, or check that it runs where its proxy expects it")
	}
	if response != nil {
		return fault.New(fault.Unreachable, "%s answered with HTTP status %d, not as an airdress operator", url, response.StatusCode).
			WithHint("check the address, and that any proxy in front of it passes WebSockets")
	}
	if refused, ok := errors.AsType[*net.OpError](err); ok {
		err = refused.Err
	}
	return fault.New(fault.Unreachable, "cannot reach the operator at %s: %v", url, err)
}

// Once makes one opening call on a connection of its own.
func Once[A any](ctx context.Context, endpoint Endpoint, op protocol.Op[A, protocol.None], arguments A) error {
	conn, err := Dial(ctx, endpoint, func(*protocol.Frame) error { return nil })
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = Call(ctx, conn, op, arguments)
	return err
}
