package operator

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/acme"
	"golang.org/x/crypto/acme/autocert"
	"golang.org/x/net/idna"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/operator/store"
)

// ACME says which certificate to order (RFC 8555), and from whom. The zero value orders none.
type ACME struct {
	Domain string
	// Directory is the CA's URL, Let's Encrypt's if empty. CAFile names the certificates to trust there instead of the system's.
	Directory, CAFile string
	Email             string
}

// orderedCertificate is a certificate that is ordered and renewed with the tls-alpn-01 challenge (RFC 8737).
type orderedCertificate struct {
	domain  string
	manager *autocert.Manager
	// held is set once there is one. Until then no handshake may start the order, or its error would be lost.
	held atomic.Bool
}

func (a ACME) prepare() (*orderedCertificate, error) {
	domain, err := parseDomain(a.Domain)
	if err != nil {
		return nil, err
	}
	directory := cmp.Or(strings.TrimSpace(a.Directory), acme.LetsEncryptURL)
	if u, err := url.Parse(directory); err != nil || u.Scheme != "https" || u.Host == "" {
		return nil, fault.New(fault.Usage, "--acme-directory is not an https URL").WithHint("give the URL of the CA's ACME directory")
	}
	trust, err := link.Trust(a.CAFile)
	if err != nil {
		return nil, fault.From(err).WithHint("--acme-ca-file names a PEM file with the certificate to trust at the ACME directory")
	}
	client := &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust, IdleConnTimeout: time.Minute,
	}}
	return &orderedCertificate{domain: domain, manager: &autocert.Manager{
		Prompt: autocert.AcceptTOS, HostPolicy: autocert.HostWhitelist(domain), Email: strings.TrimSpace(a.Email),
		Client: &acme.Client{DirectoryURL: directory, HTTPClient: client},
	}}, nil
}

func parseDomain(text string) (string, error) {
	bare := strings.TrimRight(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "https://"), "./")
	domain, err := idna.Lookup.ToASCII(bare)
	if labels := strings.Split(domain, "."); err != nil || len(labels) < 2 || slices.Contains(labels, "") || net.ParseIP(domain) != nil {
		return "", fault.New(fault.Usage, "%q is not a domain name that a CA can certify", text).
			WithHint("give --acme one name, such as op.example.org, with no port or wildcard")
	}
	return domain, nil
}

func (c *orderedCertificate) attach(db *store.Store, log *slog.Logger) {
	c.manager.Cache = acmeCache{db: db, log: log, prefix: "acme " + c.manager.Client.DirectoryURL + " "}
}

// get gives all but the CA's challenge the one ECDSA certificate, so that no caller can cause a further order.
func (c *orderedCertificate) get(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	if slices.Equal(hello.SupportedProtos, []string{acme.ALPNProto}) {
		return c.manager.GetCertificate(hello)
	}
	if !c.held.Load() {
		return nil, errors.New("the certificate has not come yet")
	}
	return c.own()
}

func (c *orderedCertificate) own() (*tls.Certificate, error) {
	return c.manager.GetCertificate(&tls.ClientHelloInfo{ServerName: c.domain, CipherSuites: []uint16{tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256}})
}

// AwaitCertificate returns once a listener that is being served has its certificate, which may take an order.
func (l *Listener) AwaitCertificate(ctx context.Context) error {
	ordered, ok := l.certificates.(*orderedCertificate)
	if !ok {
		return nil
	}
	done := make(chan error, 1)
	go func() { // autocert takes no context, and gives up after five minutes
		_, err := ordered.own()
		ordered.held.Store(err == nil)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-done:
		return ordered.explain(err, l.Addr())
	}
}

func (c *orderedCertificate) explain(err error, bound net.Addr) error {
	if err == nil {
		return nil
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return fault.New(fault.Unreachable, "cannot reach the CA at %s: %v", c.manager.Client.DirectoryURL, failed.Err).
			WithHint("check the network, --acme-directory and --acme-ca-file")
	}
	if refused, ok := errors.AsType[*acme.Error](err); ok {
		return fault.New(fault.Refused, "the CA refused a certificate for %s: %s", c.domain, strings.Join(strings.Fields(refused.Detail), " ")).
			WithHint("mend that, or bring a certificate with --tls-cert and --tls-key")
	}
	// This is all that autocert says of a challenge that failed.
	if strings.Contains(err.Error(), "no viable challenge") {
		return fault.New(fault.Refused, "the CA could not confirm that %s leads to this operator", c.domain).
			WithHint("port 443 at that name must reach %s, with nothing between that ends TLS", bound)
	}
	return fault.New(fault.Unreachable, "cannot get a certificate for %s: %v", c.domain, err).WithHint("check --acme-directory, then try again")
}

// acmeCache keeps the account's key, the certificate and a pending challenge in the
// database, where every replica finds them. Each CA's are apart from another's.
type acmeCache struct {
	db     *store.Store
	log    *slog.Logger
	prefix string
}

func (c acmeCache) Get(_ context.Context, name string) ([]byte, error) {
	value, err := c.db.Setting(c.prefix + name)
	if value == "" && err == nil {
		return nil, autocert.ErrCacheMiss
	}
	return []byte(value), err
}

func (c acmeCache) Put(_ context.Context, name string, value []byte) error {
	err := c.db.Update(func(q store.Queries) error { return q.SetSetting(c.prefix+name, string(value)) })
	if err != nil { // autocert may pass over it
		c.log.Error("storing a certificate failed", "error", err)
	}
	return err
}

func (c acmeCache) Delete(_ context.Context, name string) error {
	return c.db.Update(func(q store.Queries) error { return q.DeleteSetting(c.prefix + name) })
}
