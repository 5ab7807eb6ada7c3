package testnet

import (
	"io"
	"net"
	"sync"
	"testing"
)

// Relay is a TCP proxy on loopback, by which a test breaks connections and keeps one address across restarts.
type Relay struct {
	URL string

	mu      sync.Mutex // guards the fields below
	targets []string
	turn    int
	open    map[net.Conn]struct{}
}

func newRelay(t testing.TB) *Relay {
	listener := Must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t)
	r := &Relay{URL: "http://" + listener.Addr().String(), open: map[net.Conn]struct{}{}}
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { r.carry(conn) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		r.Point()
		running.Wait()
	})
	return r
}

func (r *Relay) carry(client net.Conn) {
	defer client.Close()
	r.mu.Lock()
	target := ""
	if r.turn++; len(r.targets) > 0 {
		target = r.targets[r.turn%len(r.targets)]
	}
	r.open[client] = struct{}{}
	r.mu.Unlock()
	if target == "" {
		return
	}
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}

// Balance sends new connections to some addresses in turn, or nowhere.
func (r *Relay) Balance(targets ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.targets = targets
}

// Point is Balance, and drops the connections that are open.
func (r *Relay) Point(targets ...string) {
	r.Balance(targets...)
	r.Drop()
}

// Drop breaks every connection.
func (r *Relay) Drop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for conn := range r.open {
		_ = conn.Close()
	}
	clear(r.open)
}
