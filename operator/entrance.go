package operator

import (
	"context"
	"crypto/ed25519"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/operator/store"
)

func (c *connection) hello(hello protocol.Hello) step {
	c.caller = caller{airdress: hello.Airdress, run: hello.Run, process: hello.Process}
	if !hello.Token.IsZero() {
		c.caller.token = protocol.TokenHash(hello.Token)
	}
	if hello.Key != nil {
		if len(hello.Key) != ed25519.PublicKeySize || !ed25519.Verify(hello.Key, c.challenge.Statement(hello.Airdress), hello.Signature) {
			return refuse(fault.New(fault.Unverified, "the device's answer to the challenge does not verify"))
		}
		c.caller.key, c.caller.device = hello.Key, protocol.DeviceID(hello.Key)
		if err := c.checkAlone(); err != nil {
			return refuse(err)
		}
	}
	return c.inTurn(anyoneRestoring, func(in call) (any, error) {
		if !in.standing().Good() && !in.roster.IsRoot(in.device) && in.room.size() >= in.limits.AirdressConnections {
			return nil, fault.New(fault.LimitReached, "the airdress has its limit of %d connections", in.limits.AirdressConnections)
		}
		if err := in.checkLineage(hello); err != nil {
			return nil, err
		}
		if in.roster.Device(in.device) != nil {
			c.becomePresent()
		}
		if in.standing().Good() && !hello.Token.IsZero() {
			if err := in.tieSignIn(); err != nil {
				return nil, err
			}
		}
		if err := in.list(c); err != nil {
			return nil, err
		}
		room := in.room
		room.join(c)
		forget := context.AfterFunc(c.operator.welcome, c.finish)
		context.AfterFunc(c.life, func() {
			forget()
			room.leave(c)
		})
		close(c.admitted)
		return in.greeting(), nil
	})
}

func (c *connection) create(create protocol.Create) step {
	h, err := create.Genesis.Open()
	if err != nil {
		return refuse(err)
	}
	founded, genesis, err := roster.New(h.Airdress).Extend(&create.Genesis)
	if err != nil {
		return refuse(err)
	}
	spent := fault.New(fault.Refused, "this setup link has been used, or has expired").
		WithHint("get another with `airdress operator invite`")
	if create.Secret.IsZero() {
		return refuse(spent)
	}
	c.caller.airdress = h.Airdress
	return func(t *turn) (any, error) {
		if existing, err := t.q.Airdress(h.Airdress); err != nil || existing != nil {
			return protocol.None{}, err
		}
		if err := protocol.CheckClocks(genesis.At, t.now); err != nil {
			return nil, err
		}
		if valid, err := t.q.SpendSetupLink(protocol.TokenHash(create.Secret), t.now); err != nil {
			return nil, err
		} else if !valid {
			return nil, spent
		}
		if err := t.q.SaveAirdress(&store.Airdress{Root: h.Airdress, Name: founded.Name()}); err != nil {
			return nil, err
		}
		s, err := t.space(h.Airdress)
		if err != nil {
			return nil, err
		}
		s.roster = founded
		return protocol.None{}, s.place(s.logs[protocol.RosterLog], h, create.Genesis)
	}
}

func (c *connection) signIn(in protocol.SignIn) step {
	spent := fault.New(fault.Refused, "this sign-in link has been used, or has expired").
		WithHint("get another with `airdress-agent phone link`")
	if in.Secret.IsZero() || in.Token == (protocol.Hash{}) {
		return refuse(spent)
	}
	c.caller.airdress = in.Airdress
	return func(t *turn) (any, error) {
		s, err := t.space(in.Airdress)
		if err != nil {
			return nil, err
		}
		if valid, err := t.q.SpendSignInLink(s.Key, protocol.TokenHash(in.Secret), in.Token, t.now); err != nil || valid {
			return protocol.None{}, err
		}
		return nil, spent
	}
}

func (c call) offerSignIn(secret protocol.Hash) (protocol.None, error) {
	return protocol.None{}, c.q.OfferSignIn(c.Key, secret, c.now.Add(protocol.SignInLinkLife))
}

func (c call) signOut(protocol.None) (protocol.None, error) {
	return protocol.None{}, c.q.SignOut(c.Key, c.token)
}

func (c call) follow(wish protocol.Follow) (protocol.Status, error) {
	heads, err := c.q.LogHeads(c.Key)
	if err != nil {
		return protocol.Status{}, err
	}
	known := make(map[protocol.LogID]uint64, len(heads))
	for _, head := range heads {
		known[head.ID] = head.Seq
	}
	for log, after := range wish.After {
		// A device keeps what it had beyond a backup, in every log but the roster.
		if after > known[log] && (after > c.Incarnation || log == protocol.RosterLog) {
			return protocol.Status{}, fault.New(fault.OperatorDishonest, "the operator has lost records that this device already holds").
				WithHint("its data folder may be an old copy; serve the newest one, or use `airdress operator restore`")
		}
	}
	c.from.feed.follow(c.space, wish)
	return c.status(), nil
}
