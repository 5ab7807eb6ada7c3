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

// certificateFiles is a certificate and its key in PEM files, which are read again once either changes.
type certificateFiles struct {
	cert, key string
	log       *slog.Logger

	mu      sync.Mutex // guards the fields below
	written [2]time.Time
	current *tls.Certificate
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
	if err := f.refresh(); err != nil {
		f.log.Warn("the changed certificate cannot be loaded, so the last one stays", "error", err)
	}
	return f.current, nil
}

// refresh fails once for each change that leaves the files unusable.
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
	f.written = written
	loaded, err := tls.LoadX509KeyPair(f.cert, f.key)
	if err == nil {
		f.current = &loaded
	}
	return err
}
