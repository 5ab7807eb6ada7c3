package operator

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/operator/registry"
	"github.com/airdress/airdress/operator/store"
)

// gateway is all that the AIRC registry can do to the rest of the operator.
type gateway struct {
	operator *Operator
	config   registry.Config
	site     registry.Site
	// registry is set by Serve, unless AIRC is off.
	registry *registry.Registry

	mu sync.Mutex // guards stirring
	// stirring holds the airdresses that a goroutine is stirring or resting after.
	stirring map[protocol.Hash]*stir
}

type stir struct{ due, phones bool }

// stirRest is the least time between two stirs of one airdress, however many guests write to it.
const stirRest = 100 * time.Millisecond

func newGateway(o *Operator, config Config) *gateway {
	g := &gateway{operator: o, config: config.AIRC, stirring: map[protocol.Hash]*stir{}}
	g.site = registry.Site{Operator: g, Store: o.store, Guard: config.Outbound.Guard, Roots: config.Outbound.Roots, Now: o.now, Log: o.log}
	return g
}

func (g *gateway) open(url string) (err error) {
	if g.site.URL = url; g.config.Admission == "" {
		return nil
	}
	if g.registry, err = registry.Start(g.operator.life, g.config, g.site); err != nil {
		return err
	}
	g.operator.running.Go(g.registry.Wait)
	for _, path := range registry.Paths() {
		g.operator.Handle(path, g.registry)
	}
	return nil
}

// Transact implements registry.Operator.
func (g *gateway) Transact(ctx context.Context, work func(store.Queries, protocol.Time) error) error {
	_, err := inTurn(ctx, g.operator, protocol.Hash{}, func(t *turn) (protocol.None, error) { return protocol.None{}, work(t.q, t.now) })
	return err
}

// Stir implements registry.Operator. Only the sequencer calls it. A stir is a hint: a device also looks with each heartbeat.
func (g *gateway) Stir(root protocol.Hash, wakePhones bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.stirring[root] == nil {
		g.stirring[root] = &stir{}
		g.operator.running.Go(func() { g.keepStirring(root) })
	}
	*g.stirring[root] = stir{due: true, phones: wakePhones || g.stirring[root].phones}
}

func (g *gateway) keepStirring(root protocol.Hash) {
	for o := g.operator; ; {
		g.mu.Lock()
		next := *g.stirring[root]
		if *g.stirring[root] = (stir{}); !next.due {
			delete(g.stirring, root)
		}
		g.mu.Unlock()
		if !next.due {
			return
		}
		_, _ = inTurn(o.life, o, root, func(t *turn) (protocol.None, error) {
			s, err := t.space(root)
			if err == nil {
				s.requestsChanged, s.forPhones = true, s.forPhones || next.phones
			}
			return protocol.None{}, err
		})
		if !o.pause(stirRest) {
			return
		}
	}
}

func aircOps() opTable {
	return join(
		guarded(airc.OpCheckHandle, aircUser, func(c call, handle airc.Address) (string, error) {
			return c.registry().Name(), registry.CheckHandle(c.q, c.Key, c.device, handle)
		}),
		guarded(airc.OpFetch, aircUser, func(c call, after protocol.Time) (airc.News, error) {
			own, err := c.q.RegistrantOf(c.Key, c.device)
			if own == nil {
				return airc.News{}, err
			}
			return c.registry().Fetch(c.q, own, after)
		}),
		guarded(airc.OpThread, aircUser, func(c call, peer airc.Address) ([]airc.Message, error) {
			own, err := c.registrant(c.device)
			if err != nil {
				return nil, err
			}
			return c.registry().Thread(c.q, own, peer)
		}),
		guarded(airc.OpWho, aircUser, func(c call, at string) (airc.Listing, error) { return c.registry().Who(c.q, at) }),
		guarded(airc.OpBeat, aircUser, func(c call, presence airc.Presence) (protocol.None, error) {
			return protocol.None{}, c.asRegistrant(c.device, func(tx *registry.Tx, own *store.Registrant) error { return tx.Beat(own, presence) })
		}),
		guarded(airc.OpSend, aircUser, func(c call, draft airc.Draft) (receipt airc.Receipt, err error) {
			err = c.asRegistrant(c.device, func(tx *registry.Tx, own *store.Registrant) (err error) {
				receipt, err = tx.Send(own, draft)
				return err
			})
			return receipt, err
		}),
		guarded(airc.OpAccounts, aircUser, call.aircAccounts),
		triable(airc.OpBlock, aircUser, func(c call, target airc.Target) (protocol.None, error) {
			if err := target.Peer.Check(); err != nil {
				return protocol.None{}, err
			}
			return protocol.None{}, c.asRegistrant(target.Device, func(tx *registry.Tx, own *store.Registrant) error {
				return tx.Decide(own.Handle, target.Peer.SeenFrom(tx.Name()), airc.Blocked)
			})
		}),
		triable(airc.OpRelease, goodDevice, func(c call, target airc.Target) (protocol.None, error) {
			if err := c.speaksFor(target.Device); err != nil || c.trial {
				return protocol.None{}, err
			}
			c.requestsChanged = true // which has the device look again
			return protocol.None{}, registry.Release(c.q, c.Key, target.Device)
		}),
	)
}

func (c call) registry() *registry.Registry { return c.from.operator.gateway.registry }

// aircUser takes a phone, or an agent that may chat, where AIRC is served.
func aircUser(c call) error {
	switch err := goodDevice(c); {
	case err != nil:
		return err
	case c.Restore.Hold != nil:
		return protocol.ErrOnHold
	case c.registry() == nil:
		return airc.ErrNotServed
	case c.roster.IsPhone(c.device):
		return nil
	}
	return c.Off.Require(protocol.AgentDevices, protocol.AgentChat)
}

func (c call) speaksFor(device protocol.ID) error {
	if device != c.device && !c.roster.IsPhone(c.device) {
		return fault.New(fault.Refused, "only a phone acts for another device")
	}
	return nil
}

func (c call) registrant(device protocol.ID) (*store.Registrant, error) {
	own, err := c.q.RegistrantOf(c.Key, device)
	if own == nil {
		return nil, cmp.Or(err, error(airc.ErrNoHandle))
	}
	return own, c.speaksFor(device)
}

func (c call) asRegistrant(device protocol.ID, step func(*registry.Tx, *store.Registrant) error) error {
	tx, err := c.registry().In(c.q, c.now)
	if err != nil {
		return err
	}
	own, err := c.registrant(device)
	if err != nil {
		return err
	}
	tx.Trial = c.trial
	return step(tx, own)
}

func (c call) aircAccounts(protocol.None) (accounts []airc.Account, err error) {
	all, err := c.q.RegistrantsIn(c.Key)
	// What is listed must fit a frame, however many agents have a handle.
	each := min(airc.MaxPeers+airc.MaxPending, 4*airc.MaxPeers/max(len(all), 1))
	for i := 0; err == nil && i < len(all); i++ {
		if account := (airc.Account{Device: protocol.ID(all[i].Device), Handle: all[i].Handle}); c.speaksFor(account.Device) == nil {
			account.Peers, err = c.q.Peers(account.Handle, each)
			accounts = append(accounts, account)
		}
	}
	return accounts, err
}

// checkAIRC refuses a device's request that no phone could grant. Only the registry itself files a guest's.
func (c call) checkAIRC(request *roster.Request) error {
	ask, err := airc.OpenAsk(request)
	switch err = cmp.Or(err, aircUser(c)); {
	case err != nil:
		return err
	case request.Kind == roster.AIRCHandle:
		return registry.CheckHandle(c.q, c.Key, c.device, ask.Handle)
	case request.Kind == roster.AIRCGuest:
		return fault.New(fault.Refused, "only the registry asks for a guest")
	}
	// One that knocked may have gone since, and can still be answered.
	if _, err = c.registrant(c.device); err != nil || ask.Incoming {
		return err
	}
	return c.registry().CheckPeer(c.q, ask.Peer.SeenFrom(c.registry().Name()))
}

// grantAIRC is the effect of a phone's approval.
func (c call) grantAIRC(request *roster.Request) error {
	if err := aircUser(c); err != nil {
		return err
	}
	tx, err := c.registry().In(c.q, c.now)
	if err != nil {
		return err
	}
	tx.Trial = c.trial
	return tx.Grant(c.Key, request)
}

// Registrants returns the holders of AIRC handles.
func (a *Admin) Registrants() ([]store.Registrant, error) { return a.store.Registrants() }

// RemoveRegistrant frees an AIRC handle that no device holds.
func (a *Admin) RemoveRegistrant(handle airc.Address) error {
	return a.store.Update(func(q store.Queries) error { return registry.Remove(q, handle) })
}
