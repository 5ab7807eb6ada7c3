package operator

import (
	"maps"
	"slices"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/operator/store"
)

// opTable maps a call's name to what prepares it.
type opTable map[string]func(c *connection, arguments protocol.Raw) step

var openingOps = join(
	prepared(protocol.OpHello, (*connection).hello),
	prepared(protocol.OpCreate, (*connection).create),
	prepared(protocol.OpSignIn, (*connection).signIn),
	prepared(protocol.OpIdentify, (*connection).identify),
)

var admittedOps = join(
	guarded(protocol.OpSync, anyoneKnown, func(c call, _ protocol.None) (protocol.Status, error) { return c.status(), nil }),
	guarded(protocol.OpFollow, anyoneKnown, call.follow),
	guarded(protocol.OpPutBack, anyoneRestoring, call.putBack),
	guarded(protocol.OpConfirm, goodDevice, call.confirm),
	guarded(protocol.OpOnline, anySignIn, call.online),
	triable(protocol.OpAsk, anyAsker, call.ask),
	guarded(protocol.OpRequests, anyAsker, call.requests),
	guarded(protocol.OpWithdraw, anyAsker, call.withdraw),
	guarded(protocol.OpAssignments, anySignIn, call.assignments),
	triable(protocol.OpUnassign, anySignIn, call.unassign),
	guarded(protocol.OpSignOut, anySignIn, call.signOut),
	guarded(protocol.OpOpenTopics, anySignIn, call.openTopics),
	guarded(protocol.OpReadOpen, anySignIn, call.readOpen),
	prepared(protocol.OpAppend, (*connection).append),
	guarded(protocol.OpRehearse, anyAsker, call.rehearse),
	guarded(protocol.OpStock, deviceOrNewPhone, call.stock),
	guarded(protocol.OpOfferSignIn, goodPhone, call.offerSignIn),
	triable(protocol.OpAnswer, goodPhone, call.answer),
	guarded(protocol.OpPushSettings, goodPhone, call.pushSettings),
	guarded(protocol.OpSubscribe, goodPhone, call.subscribe),
	contactOps(), aircOps(),
	triable(protocol.OpDecline, goodPhone, call.decline),
	triable(protocol.OpTakeKeyPackage, goodDevice, call.takeKeyPackage),
	triable(protocol.OpHalt, goodPhone, call.halt),
	guarded(protocol.OpHaltPhones, theRoot, call.haltPhones),
	guarded(protocol.OpAssistants, goodPhone, call.assistants),
	triable(protocol.OpGrantAssistant, goodPhone, call.grantAssistant),
	triable(protocol.OpSuspendAssistant, goodPhone, call.suspendAssistant),
	triable(protocol.OpRevokeAssistant, goodPhone, call.revokeAssistant),
)

func join(tables ...opTable) opTable {
	all := opTable{}
	for _, table := range tables {
		maps.Copy(all, table)
	}
	return all
}

// prepared is a call that has work to do on its connection's goroutine first.
func prepared[A, R any](op protocol.Op[A, R], prepare func(*connection, A) step) opTable {
	return opTable{string(op): func(c *connection, encoded protocol.Raw) step {
		arguments, err := protocol.Decode[A](encoded)
		if err != nil {
			return refuse(fault.New(fault.Invalid, "the arguments of %s are malformed: %v", op, err))
		}
		return prepare(c, arguments)
	}}
}

// guarded is a call that runs in its turn, if its caller passes a guard then.
func guarded[A, R any](op protocol.Op[A, R], guard func(call) error, run func(call, A) (R, error)) opTable {
	return prepared(op, func(c *connection, arguments A) step {
		return c.inTurn(guard, func(in call) (any, error) { return run(in, arguments) })
	})
}

// call is a connection's call, in its airdress and its turn.
type call struct {
	*space
	caller
	from *connection
	// trial is set if the call must stop before it changes anything.
	trial bool
}

func (c *connection) inTurn(guard func(call) error, run func(call) (any, error)) step {
	return func(t *turn) (any, error) {
		s, err := t.space(c.caller.airdress)
		if err != nil {
			return nil, err
		}
		in := call{space: s, caller: c.caller, from: c}
		if err := guard(in); err != nil {
			return nil, err
		}
		if err := in.pay(1); err != nil {
			return nil, err
		}
		return run(in)
	}
}

func (c call) standing() roster.Standing { return c.access().standing(c.device, c.now) }

// anyoneKnown lets in the root, and even a revoked device, so that it can read its own revocation.
func anyoneKnown(c call) error {
	if c.standing() != roster.NotApproved || c.roster.IsRoot(c.device) {
		return nil
	}
	return anySignIn(c)
}

// anyAsker lets an expired device ask for renewal without a token.
func anyAsker(c call) error {
	if c.standing() == roster.Expired {
		return nil
	}
	return anySignIn(c)
}

// anySignIn takes a device in good standing, or else a valid token from any that was not stopped.
func anySignIn(c call) error {
	standing := c.standing()
	if standing != roster.NotApproved && standing != roster.Expired {
		return standing.Err()
	}
	if valid, err := c.q.SignedIn(c.Key, c.token); err != nil || valid {
		return err
	} else if standing == roster.Expired {
		return standing.Err()
	}
	return fault.New(fault.NotSignedIn, "the operator does not know this sign-in, or has ended it")
}

func goodDevice(c call) error {
	if err := anySignIn(c); err != nil {
		return err
	}
	return c.standing().Err()
}

func theRoot(c call) error {
	if !c.roster.IsRoot(c.device) {
		return fault.New(fault.Refused, "only the recovery code may do that")
	}
	return nil
}

// deviceOrRoot lets the root add to the roster. In any other log it is no author.
func deviceOrRoot(c call) error {
	if c.roster.IsRoot(c.device) {
		return nil
	}
	return goodDevice(c)
}

// deviceOrNewPhone lets a phone stock up while it waits, so that its approval can add it to the conversations.
func deviceOrNewPhone(c call) error {
	refusal := goodDevice(c)
	if !fault.Is(refusal, fault.NotApproved) {
		return refusal
	}
	open, err := c.q.OpenRequests(c.Key, c.now)
	if err != nil || slices.ContainsFunc(open, func(r store.Request) bool { return r.Kind == roster.PhoneJoin && r.Device == c.device }) {
		return err
	}
	return refusal
}

func goodPhone(c call) error {
	if c.Restore.Hold != nil {
		return protocol.ErrOnHold
	}
	if err := goodDevice(c); err != nil || c.roster.IsPhone(c.device) {
		return err
	}
	return fault.New(fault.Refused, "only a phone may do that")
}
