package link

import (
	"context"
	"crypto/rand"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// Fingerprint returns that of the operator at an endpoint, to be kept for CheckMove.
func Fingerprint(ctx context.Context, endpoint Endpoint) (protocol.Hash, error) {
	identity, err := identify(ctx, endpoint)
	return identity.Fingerprint(), err
}

// CheckMove refuses an endpoint unless the operator with a fingerprint says that it is its address. It sends only a nonce.
// The endpoint's URL must be in its regular form.
func CheckMove(ctx context.Context, to Endpoint, operator protocol.Hash) error {
	identity, err := identify(ctx, to)
	switch {
	case err != nil:
		return err
	case identity.Fingerprint() != operator:
		return fault.New(fault.Refused, "the operator at %s is not the one that has served this airdress", to.URL).
			WithHint("check the address, and that the operator there runs on the same data")
	case identity.URL != to.URL:
		return fault.New(fault.Refused, "the operator gives its address as %.200q, not %s", identity.URL, to.URL).
			WithHint("use that address if it is yours, or start the operator with the new one as --public-url")
	}
	return nil
}

func identify(ctx context.Context, endpoint Endpoint) (identity protocol.Identity, err error) {
	conn, err := Dial(ctx, endpoint, func(*protocol.Frame) error { return nil })
	if err != nil {
		return identity, err
	}
	defer conn.Close()
	var nonce protocol.Hash
	rand.Read(nonce[:])
	if identity, err = Call(ctx, conn, protocol.OpIdentify, nonce); err == nil && !identity.Answers(nonce) {
		err = fault.New(fault.Unverified, "the operator at %s does not hold the key that it shows", endpoint.URL).WithHint("check the address")
	}
	return identity, err
}
