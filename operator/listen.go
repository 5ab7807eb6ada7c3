package operator

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/crypto/acme"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/operator/store"
)

// DefaultAddress is where an operator listens unless it is told otherwise.
const DefaultAddress = "127.0.0.1:7447"

// Address says where to listen, and how clients get there.
type Address struct {
	// Listen is DefaultAddress if empty, or port 443 with ACME.
	Listen    string
	PublicURL string
	// The certificate is in two files, or is ordered.
	TLSCert, TLSKey string
	ACME            ACME
	// Monitoring, if set, is a further address, for metrics and health.
	Monitoring string
}

// Listener is an open port.
type Listener struct {
	net.Listener
	// URL is the operator's address in links.
	URL string
	// LocalURL is its address for this machine: past any proxy, unless only URL fits its certificate.
	LocalURL string
	// Monitoring is the further port, or nil.
	Monitoring net.Listener

	certificates certificates
}

// Listen opens the ports. Without a certificate it serves the protocol only on loopback.
func Listen(ctx context.Context, address Address) (*Listener, error) {
	certificates, err := address.certificates()
	if err != nil {
		return nil, err
	}
	secure := certificates != nil
	if ordered, ok := certificates.(*orderedCertificate); ok {
		address.Listen, address.PublicURL = cmp.Or(address.Listen, ":443"), cmp.Or(address.PublicURL, "https://"+ordered.domain)
	}
	listen := cmp.Or(strings.TrimSpace(address.Listen), DefaultAddress)
	host, _, err := net.SplitHostPort(listen)
	if err == nil && !secure && !protocol.IsLoopback(host) {
		return nil, fault.New(fault.Usage, "plain HTTP is served on loopback only, and %q is not a loopback address", listen).
			WithHint("add --acme DOMAIN, or --tls-cert and --tls-key, or listen on 127.0.0.1 behind a proxy that does TLS")
	}
	l := &Listener{certificates: certificates}
	if l.Listener, err = openPort(ctx, listen, "--listen"); err != nil {
		return nil, err
	}
	l.URL, err = protocol.ParseOperatorURL(cmp.Or(address.PublicURL, ownURL(host, l.Addr(), secure)))
	if err == nil && address.Monitoring != "" {
		l.Monitoring, err = openPort(ctx, strings.TrimSpace(address.Monitoring), "--metrics-listen")
	}
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	if l.LocalURL = ownURL(host, l.Addr(), false); secure {
		l.LocalURL = l.URL
		l.Listener = tls.NewListener(l.Listener, &tls.Config{
			GetCertificate: certificates.get, MinVersion: tls.VersionTLS13, NextProtos: []string{"http/1.1", acme.ALPNProto},
		})
	}
	return l, nil
}

func (a Address) certificates() (certificates, error) {
	switch files := a.TLSCert != "" || a.TLSKey != ""; {
	case a.ACME.Domain == "" && a.ACME != ACME{}:
		return nil, fault.New(fault.Usage, "the --acme flags name no domain").WithHint("add --acme DOMAIN")
	case a.ACME.Domain != "" && files:
		return nil, fault.New(fault.Usage, "--acme orders a certificate, and --tls-cert brings one").WithHint("give only one of the two")
	case a.ACME.Domain != "":
		return a.ACME.prepare()
	case files:
		return openCertificateFiles(a.TLSCert, a.TLSKey)
	}
	return nil, nil
}

// Close closes the ports of a listener that is not being served.
func (l *Listener) Close() error {
	if l.Monitoring != nil {
		_ = l.Monitoring.Close()
	}
	return l.Listener.Close()
}

// openPort listens on the address that a flag gave.
func openPort(ctx context.Context, address, flag string) (net.Listener, error) {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, fault.New(fault.Usage, "%q is not an address to listen on", address).WithHint("write %s like %s", flag, DefaultAddress)
	}
	port, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	switch {
	case err == nil:
		return port, nil
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fault.New(fault.Refused, "the port %s is already in use", address).WithHint("stop what is using it, or choose another with %s", flag)
	case errors.Is(err, os.ErrPermission):
		return nil, fault.New(fault.Refused, "this user may not open the port %s", address).
			WithHint("choose one from 1024 up with %s, or give the program CAP_NET_BIND_SERVICE", flag)
	}
	return nil, fault.New(fault.Refused, "cannot open the port: %v", err).WithHint("give %s an address of this machine", flag)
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

// Handle adds a path to what the operator serves; "/" replaces its front page.
func (o *Operator) Handle(path string, handler http.Handler) { o.further.Handle(path, handler) }

// Serve answers on the listener until Close, and notes its URL for setup links. It returns at once.
func (o *Operator) Serve(listener *Listener) error {
	if err := o.store.Update(func(q store.Queries) error { return q.SetPublicURL(listener.URL) }); err != nil {
		return err
	}
	if err := o.gateway.open(listener.URL); err != nil {
		return err
	}
	if o.certificates = listener.certificates; o.certificates != nil {
		o.certificates.attach(o.store, o.log)
		o.running.Go(o.watchCertificate)
	}
	o.server = o.serveOn(listener.Listener, o)
	if listener.Monitoring != nil {
		o.serveMonitoring(listener.Monitoring)
	}
	return nil
}

func (o *Operator) serveOn(port net.Listener, handler http.Handler) *http.Server {
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: helloTimeout, IdleTimeout: time.Minute, MaxHeaderBytes: protocol.MaxHello,
		ErrorLog: slog.NewLogLogger(o.log.Handler(), slog.LevelDebug),
	}
	o.running.Go(func() {
		if err := server.Serve(port); !errors.Is(err, http.ErrServerClosed) {
			o.log.Error("the listener failed", "error", err)
		}
	})
	o.running.Go(func() {
		<-o.life.Done()
		_ = server.Close()
	})
	return server
}

const frontPage = `This is an airdress operator. It has no pages, and links are not opened in a browser:

  a setup link goes to    airdress-agent phone init --name NAME 'LINK'
  a sign-in link goes to  airdress auth login 'LINK'
  an invite goes to       airdress contacts add 'LINK'

Either can also be pasted into the phone's web app, which ` + "`airdress-agent phone web`" + ` serves.
`

// ServeHTTP accepts the WebSocket, answers probes, and tells a browser what a link is for.
func (o *Operator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case protocol.Path:
		o.sockets.Add(1)
		defer o.sockets.Done()
		o.accept(w, r)
	case healthPath:
		serveHealth(w, r)
	case readyPath:
		o.serveReady(w, r)
	case "/", "/" + string(protocol.ForSetup), "/" + string(protocol.ForSignIn), "/" + string(protocol.ForContact):
		if pages, pattern := o.further.Handler(r); pattern != "" {
			pages.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = io.WriteString(w, frontPage)
	default:
		o.further.ServeHTTP(w, r)
	}
}
