package operator

import (
	"context"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/airdress/airdress/internal/protocol"
)

const (
	healthPath  = "/healthz"
	readyPath   = "/readyz"
	metricsPath = "/metrics"
	// readyTimeout is how long a transaction may take before the operator counts as not ready.
	readyTimeout = 3 * time.Second
)

func serveHealth(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") }

// serveReady says whether a call would be served now, by making an empty one.
func (o *Operator) serveReady(w http.ResponseWriter, r *http.Request) {
	if o.draining.Load() {
		http.Error(w, "the operator is stopping", http.StatusServiceUnavailable)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), readyTimeout)
	defer cancel()
	if _, err := inTurn(ctx, o, protocol.Hash{}, func(*turn) (struct{}, error) { return struct{}{}, nil }); err != nil {
		http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
		return
	}
	serveHealth(w, r)
}

// serveMonitoring answers on a port of its own until Close, so also during a drain.
func (o *Operator) serveMonitoring(port net.Listener) {
	paths := http.NewServeMux()
	paths.HandleFunc(healthPath, serveHealth)
	paths.HandleFunc(readyPath, o.serveReady)
	paths.HandleFunc(metricsPath, o.serveMetrics)
	o.serveOn(port, paths)
}
