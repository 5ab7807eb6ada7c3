package operator

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/operator/store"
)

// DefaultAddress is where an operator listens unless it is told otherwise.
const DefaultAddress = "127.0.0.1:7447"

// Address says where to listen, and how clients get there.
type Address struct {
	Listen          string
	PublicURL       string
	TLSCert, TLSKey string
}

// Listener is an open port.
type Listener struct {
	net.Listener
	// URL is the operator's address in links.
	URL string
	// LocalURL is its address for this machine: past any proxy, unless only URL fits its certificate.
	LocalURL string
}

// Listen opens the port. Without a certificate it opens only a loopback one.
func Listen(ctx context.Context, address Address) (*Listener, error) {
	host, port, err := net.SplitHostPort(strings.TrimSpace(address.Listen))
	if err != nil {
		return nil, fault.New(fault.Usage, "%q is not an address to listen on", address.Listen).WithHint("write it like %s", DefaultAddress)
	}
	secure := address.TLSCert != "" || address.TLSKey != ""
	if !secure && !protocol.IsLoopback(host) {
		return nil, fault.New(fault.Usage, "plain HTTP is served on loopback only, and %q is not a loopback address", address.Listen).
			WithHint("add --tls-cert and --tls-key, or listen on 127.0.0.1 behind a proxy that does TLS")
	}
	var certificate tls.Certificate
	if secure {
		if certificate, err = tls.LoadX509KeyPair(address.TLSCert, address.TLSKey); err != nil {
			return nil, fault.New(fault.Usage, "cannot load the certificate and its key: %v", err).
				WithHint("--tls-cert and --tls-key go together, and each names a PEM file")
		}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fault.New(fault.Refused, "cannot open the port: %v", err).WithHint("stop what is using it, or choose another with --listen")
	}

	url := address.PublicURL
	if url == "" {
		url = ownURL(host, listener.Addr(), secure)
	}
	if url, err = protocol.ParseOperatorURL(url); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	local := ownURL(host, listener.Addr(), false)
	if secure {
		local = url
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS13})
	}
	return &Listener{Listener: listener, URL: url, LocalURL: local}, nil
}

func ownURL(host string, bound net.Addr, secure bool) string {
	_, port, _ := net.SplitHostPort(bound.String())
	if !secure {
		return "http://" + net.JoinHostPort(host, port)
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host, _ = os.Hostname()
	}
	return "https://" + net.JoinHostPort(host, port)
}

// Handle adds a path to what the operator serves. Call it before Serve.
func (o *Operator) Handle(path string, handler http.Handler) { o.further.Handle(path, handler) }

// Serve answers on the listener until Close, and notes its URL for setup links. It returns at once.
func (o *Operator) Serve(listener *Listener) error {
	if err := o.store.Update(func(q store.Queries) error { return q.SetPublicURL(listener.URL) }); err != nil {
		return err
	}
	server := &http.Server{
		Handler: o, ReadHeaderTimeout: helloTimeout, IdleTimeout: time.Minute, MaxHeaderBytes: protocol.MaxHello,
		ErrorLog: slog.NewLogLogger(o.log.Handler(), slog.LevelDebug),
	}
	o.running.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			o.log.Error("the listener failed", "error", err)
		}
	})
	o.running.Go(func() {
		<-o.life.Done()
		_ = server.Close()
	})
	return nil
}

const frontPage = `This is an airdress operator. It has no pages, and links are not opened in a browser:

  a setup link goes to    airdress-agent phone init --name NAME 'LINK'
  a sign-in link goes to  airdress auth login 'LINK'
`

// ServeHTTP accepts the WebSocket, and tells a browser what a link is for.
func (o *Operator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case protocol.Path:
		o.accept(w, r)
	case "/", "/" + string(protocol.ForSetup), "/" + string(protocol.ForSignIn):
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = io.WriteString(w, frontPage)
	default:
		o.further.ServeHTTP(w, r)
	}
}
