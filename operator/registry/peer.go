package registry

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/outbound"
	"github.com/airdress/airdress/internal/protocol"
)

// peer is a registry on the allow-list. Nothing is ever fetched from another, whatever a request names.
type peer struct {
	*Registry
	name, url string
	client    *outbound.Client
	// queued wakes its relay.
	queued chan struct{}

	discovery cached[discovery]
	online    cached[[]airc.Online]
}

// discovery is what a registry publishes of itself.
type discovery struct {
	key       ed25519.PublicKey
	relayPath string
}

func (r *Registry) newPeer(name, address string) *peer {
	guard := r.Guard
	// Whoever runs the operator has named this one, so it needs no --outbound-allow to be on this machine.
	if parsed, err := url.Parse(address); err == nil && protocol.IsLoopback(parsed.Hostname()) {
		guard.Allow = append(slices.Clip(guard.Allow), netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128"))
		guard.PlainLoopback = true
	}
	p := &peer{Registry: r, name: name, url: address, client: outbound.New(guard, r.Roots), queued: make(chan struct{}, 1)}
	p.discovery.life, p.discovery.fetch = time.Minute, p.fetchDiscovery
	p.online.life, p.online.fetch = 5*time.Second, p.fetchOnline
	return p
}

func (r *Registry) peer(name string) (*peer, error) {
	if p := r.peers[name]; p != nil {
		return p, nil
	}
	return nil, fault.New(fault.NotEnabled, "the registry %s does not federate with %.128q", r.name, name).
		WithHint("whoever runs each of the two must name the other in --airc-peers")
}

// get returns only faults, since they become answers.
func (p *peer) get(path string, into any) error {
	answer, err := p.client.Do(p.life, http.MethodGet, p.url+path, nil, nil)
	if err != nil {
		p.Log.Warn("another AIRC registry cannot be asked", "registry", p.name, "error", err, "hint", fault.From(err).Hint)
	}
	if err != nil || answer.Status != http.StatusOK || json.Unmarshal(answer.Body, into) != nil {
		return fault.New(fault.Unreachable, "the registry %s gave no answer that can be used", p.name).WithHint("try again later")
	}
	return nil
}

func (p *peer) fetchDiscovery() (found discovery, err error) {
	var said struct {
		Key        string `json:"public_key"`
		Federation struct {
			Relay string `json:"relay_endpoint"`
		} `json:"federation"`
	}
	if err := p.get(discoveryPath, &said); err != nil {
		return found, err
	}
	found.key, _ = parseKey("", said.Key) // without one it can still be written to
	found.relayPath = relayPath
	if endpoint, err := url.Parse(said.Federation.Relay); err == nil && strings.HasPrefix(endpoint.EscapedPath(), "/") {
		found.relayPath = endpoint.EscapedPath()
	}
	return found, nil
}

func (p *peer) fetchOnline() (online []airc.Online, err error) {
	type entry struct {
		Handle    string `json:"handle"`
		Username  string `json:"username"`
		Status    string `json:"status"`
		WorkingOn string `json:"workingOn"`
	}
	var said struct {
		Users  []entry `json:"users"`
		Active []entry `json:"active"`
	}
	// So many of the longest entries fit outbound.MaxAnswer.
	if err := p.get(presencePath+"?limit=40", &said); err != nil {
		return nil, err
	} else if said.Users == nil {
		said.Users = said.Active
	}
	for _, e := range said.Users[:min(len(said.Users), airc.MaxListed)] {
		if handle, err := airc.ParseHandle(cmp.Or(e.Handle, e.Username)); err == nil {
			online = append(online, airc.Online{Handle: handle.At(p.name), Presence: airc.Presence{Status: airc.OneLine(e.Status), WorkingOn: airc.OneLine(e.WorkingOn)}})
		}
	}
	return online, nil
}

func (p *peer) listing() (airc.Listing, error) {
	if f := p.online.latest(); f.ended() {
		return airc.Listing{Online: f.value}, f.err
	}
	return airc.Listing{Fetching: true}, nil
}

// cached is something of another registry that is fetched by one at a time, and then kept for a while. So is a failure, briefly.
type cached[T any] struct {
	life  time.Duration
	fetch func() (T, error)

	mu   sync.Mutex // guards last
	last *fetched[T]
}

// fetched may be read once done is closed.
type fetched[T any] struct {
	done  chan struct{}
	value T
	err   error
	until time.Time
}

func (f *fetched[T]) ended() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

// latest starts a fetch if the last is stale. It never waits.
func (c *cached[T]) latest() *fetched[T] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.last == nil || c.last.ended() && time.Now().After(c.last.until) {
		f := &fetched[T]{done: make(chan struct{})}
		c.last = f
		go func() { // it ends with the registry's life, and touches no database
			defer close(f.done)
			life := c.life
			if f.value, f.err = c.fetch(); f.err != nil {
				life = time.Second
			}
			f.until = time.Now().Add(life)
		}()
	}
	return c.last
}

func (c *cached[T]) await(ctx context.Context) (value T, err error) {
	f := c.latest()
	select {
	case <-f.done:
		return f.value, f.err
	case <-ctx.Done():
		return value, errBusy
	}
}
