// Package registry is the operator's AIRC registry: the plaintext lane on which guests, which speak only
// JSON over HTTP, talk with each other and with the devices that have asked for a handle.
//
// It knows no log, roster or key of any airdress. All that must last is in the database, so replicas need no other agreement.
package registry

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/internal/outbound"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/operator/store"
)

// Operator is what a registry needs of the operator that it is part of.
type Operator interface {
	// Transact runs work in the next group commit, and returns after its fsync. An error of work undoes that for everyone.
	Transact(ctx context.Context, work func(store.Queries, protocol.Time) error) error
	// Stir has an airdress's devices look for news, in a later transaction than any that is running. It never waits.
	Stir(airdress protocol.Hash, wakePhones bool)
}

// Site is what a registry runs on.
type Site struct {
	Operator Operator
	Store    *store.Store
	// URL is the operator's public one.
	URL   string
	Guard outbound.Guard
	Roots *x509.CertPool
	Now   func() time.Time
	Log   *slog.Logger
}

// Registry is a running registry. It is an http.Handler for Paths.
type Registry struct {
	Site
	admission Admission
	name      string
	key       ed25519.PrivateKey
	peers     map[string]*peer
	mux       http.ServeMux

	inFlight         flights
	rates            rates
	reading, writing *share
	writes           chan *write

	life    context.Context
	running sync.WaitGroup
}

// Start runs a registry until life ends.
func Start(life context.Context, config Config, site Site) (*Registry, error) {
	r := &Registry{
		Site: site, admission: config.Admission, name: nameOf(site.URL), peers: map[string]*peer{}, life: life,
		reading: newShare(readers), writing: newShare(1), writes: make(chan *write, airc.MaxInFlight),
	}
	err := site.Store.Update(func(q store.Queries) error {
		seed, err := q.RegistrySeed()
		if err == nil && seed == "" {
			seed = rand.Text() + rand.Text()
			err = q.SetRegistrySeed(seed)
		}
		derived := protocol.Sum("airc registry key", []byte(seed))
		r.key = ed25519.NewKeyFromSeed(derived[:])
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, url := range config.Peers {
		if name := nameOf(url); name != r.name {
			r.peers[name] = r.newPeer(name, url)
		}
	}
	r.route()
	r.running.Go(r.keepWriting)
	for _, p := range r.peers {
		r.running.Go(p.keepRelaying)
	}
	return r, nil
}

// Wait returns once life has ended, and all that the registry started.
func (r *Registry) Wait() {
	r.running.Wait()
	for _, p := range r.peers {
		p.client.Close()
	}
}

// Name is what follows a handle in the addresses that other registries use.
func (r *Registry) Name() string { return r.name }

func (r *Registry) now() protocol.Time { return protocol.At(r.Now()) }

// address reads one as this registry writes it.
func (r *Registry) address(text string) (airc.Address, error) {
	address, err := airc.ParseAddress(text)
	return address.SeenFrom(r.name), err
}
