package operator

import (
	"crypto/tls"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/operator/store"
)

// certificates is where an operator that serves HTTPS gets its own.
type certificates interface {
	// attach comes before the first handshake.
	attach(*store.Store, *slog.Logger)
	// get is tls.Config's GetCertificate.
	get(*tls.ClientHelloInfo) (*tls.Certificate, error)
}

// expiry returns when the certificate ends, and whether it should have been renewed well before now.
func expiry(from certificates) (end time.Time, overdue bool) {
	own, err := from.get(&tls.ClientHelloInfo{})
	if err != nil {
		return time.Time{}, false
	}
	end = own.Leaf.NotAfter
	return end, time.Until(end) < min(end.Sub(own.Leaf.NotBefore)/6, 14*24*time.Hour)
}

// watchCertificate warns hourly of a renewal that has not happened, since autocert reports none that fails.
func (o *Operator) watchCertificate() {
	for {
		if end, overdue := expiry(o.certificates); overdue {
			o.log.Warn("the certificate has not been renewed", "expires", end)
		}
		select {
		case <-o.life.Done():
			return
		case <-time.After(time.Hour):
		}
	}
}

// certificateFiles is a certificate and its key in PEM files, which are read again once either changes.
type certificateFiles struct {
	cert, key string
	log       *slog.Logger

	mu      sync.Mutex // guards the fields below
	current *tls.Certificate
	// written is when the two files had last changed as current was read.
	written [2]time.Time
	failing bool
}

func openCertificateFiles(cert, key string) (*certificateFiles, error) {
	f := &certificateFiles{cert: cert, key: key}
	if err := f.refresh(); err != nil {
		return nil, fault.New(fault.Usage, "cannot load the certificate and its key: %v", err).
			WithHint("--tls-cert and --tls-key go together, and each names a PEM file")
	}
	return f, nil
}

func (f *certificateFiles) attach(_ *store.Store, log *slog.Logger) { f.log = log }

func (f *certificateFiles) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.refresh()
	if err != nil && !f.failing {
		f.log.Warn("the changed certificate cannot be loaded, so the last one stays", "error", err)
	}
	f.failing = err != nil
	return f.current, nil
}

func (f *certificateFiles) refresh() error {
	var written [2]time.Time
	for i, path := range []string{f.cert, f.key} {
		if info, err := os.Stat(path); err == nil {
			written[i] = info.ModTime()
		}
	}
	if f.current != nil && written == f.written {
		return nil
	}
	loaded, err := tls.LoadX509KeyPair(f.cert, f.key)
	if err == nil {
		f.current, f.written = &loaded, written
	}
	return err
}
