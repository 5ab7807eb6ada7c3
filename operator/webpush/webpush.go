// Package webpush sends Web Push messages (RFC 8030) that have no content, and so need no encryption, under a VAPID key (RFC 8292).
package webpush

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/asn1"
	"encoding/base64"
	"encoding/json"
	"errors"
	"math/big"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/outbound"
)

// Key is a VAPID key. A browser binds its subscription to the public half.
type Key struct {
	// Public is an uncompressed point of P-256.
	Public  []byte
	private func() *ecdsa.PrivateKey // a func, which fmt cannot print
}

func spell(raw []byte) string { return base64.RawURLEncoding.EncodeToString(raw) }

// NewSeed returns a new private key as text, to be stored.
func NewSeed() (string, error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return "", err
	}
	raw, err := private.Bytes()
	return spell(raw), err
}

// KeyOf returns the key of a seed.
func KeyOf(seed string) (Key, error) {
	raw, _ := base64.RawURLEncoding.DecodeString(seed) // what is left of a bad one has the wrong length
	private, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), raw)
	if err != nil {
		return Key{}, errors.New("the stored VAPID key is malformed")
	}
	public, err := private.PublicKey.Bytes()
	return Key{Public: public, private: func() *ecdsa.PrivateKey { return private }}, err
}

// authorization returns the header for an endpoint. Apple wants a new token at most hourly, so its time
// is rounded and its signature deterministic (RFC 6979): every replica sends the same one for an hour.
func (k Key) authorization(endpoint *url.URL, contact string, now time.Time) (string, error) {
	const life, scalarSize = 12 * time.Hour, 32
	origin := "https://" + strings.TrimSuffix(strings.ToLower(endpoint.Host), ":443")
	claims, _ := json.Marshal(map[string]any{"aud": origin, "sub": contact, "exp": now.Truncate(time.Hour).Add(life).Unix()}) // plain values
	signed := spell([]byte(`{"typ":"JWT","alg":"ES256"}`)) + "." + spell(claims)
	digest := sha256.Sum256([]byte(signed))
	der, err := k.private().Sign(nil, digest[:], crypto.SHA256)
	if err != nil {
		return "", err
	}
	var pair struct{ R, S *big.Int }
	if _, err := asn1.Unmarshal(der, &pair); err != nil {
		return "", err
	}
	signature := append(pair.R.FillBytes(make([]byte, scalarSize)), pair.S.FillBytes(make([]byte, scalarSize))...)
	return "vapid t=" + signed + "." + spell(signature) + ", k=" + spell(k.Public), nil
}

// Sender sends pushes. Contact is the mailto: or https: URL at which a push service can reach whoever runs it.
type Sender struct {
	Client  *outbound.Client
	Contact string
}

// ErrGone means that the subscription has ended. No other failure says so.
var ErrGone = errors.New("the push service no longer has the subscription")

// Send has a push service wake a browser. A failure that may pass is fault.Unreachable.
func (s Sender) Send(ctx context.Context, key Key, endpoint string, now time.Time) error {
	const kept = 24 * time.Hour
	to, err := s.Client.CheckURL(endpoint)
	if err != nil {
		return err
	}
	authorization, err := key.authorization(to, s.Contact, now)
	if err != nil {
		return err
	}
	// With one Topic for all, the service keeps one push for a phone that is away.
	header := http.Header{"Authorization": {authorization}, "Ttl": {strconv.Itoa(int(kept.Seconds()))}, "Urgency": {"high"}, "Topic": {"airdress"}}
	answer, err := s.Client.Do(ctx, http.MethodPost, endpoint, header, nil)
	switch status := answer.Status; {
	case err != nil, status >= http.StatusOK && status < http.StatusMultipleChoices:
		return err
	case status == http.StatusNotFound, status == http.StatusGone:
		return ErrGone
	case status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
		return fault.New(fault.Unreachable, "%s answered with status %d", to.Host, status)
	default:
		return fault.New(fault.Refused, "%s answered with status %d", to.Host, status)
	}
}
