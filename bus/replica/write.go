package replica

import (
	"cmp"
	"context"
	"slices"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// Writer is the session of this device on whose behalf something is written.
type Writer struct {
	Name, Label string
	// Editor tells its claims from those of others who share the name. It is zero for the command line.
	Editor protocol.ID
	// Once is the write's id. It is chosen if it is zero, and a write that repeats one lands once.
	Once protocol.ID
}

// Taker returns the writer as a claim's holder. The device must have been on the bus.
func (r *Replica) Taker(w Writer) bus.Taker {
	return bus.Taker{Device: r.member.ID(), Session: r.SessionID(w.Name), Editor: w.Editor}
}

// Written says where a write stands.
type Written struct {
	// ID is the item's, as sessions see it.
	ID  protocol.ID
	Seq uint64
	At  protocol.Time
}

// Post appends a message or an ack.
func (r *Replica) Post(ctx context.Context, w Writer, p bus.Payload) (Written, error) {
	return r.write(ctx, w, p, nil, protocol.Code{})
}

// write completes the names of a payload and of its act, if it has one, and appends them.
func (r *Replica) write(ctx context.Context, w Writer, p bus.Payload, act *protocol.Act, answers protocol.Code) (Written, error) {
	p.From, p.Label = w.Name, w.Label
	if err := p.Check(); err != nil {
		return Written{}, err
	}
	if r.member.BusKeys().Naming.IsZero() {
		if err := r.Sync(ctx); err != nil {
			return Written{}, err
		}
	}
	if err := r.member.Screen(p.CheckSecrets()); err != nil {
		return Written{}, err
	}
	keys := r.member.BusKeys()
	write := member.Write{
		Log: keys.Topic(p.Topic), ID: w.Once, Session: r.SessionID(w.Name), Act: act, Answers: answers,
		Public: p.Topic != bus.Direct && (p.Kind == bus.KindMessage || p.Kind == bus.KindAck),
	}
	if !r.member.Admitted(write.Log) {
		// The owner may have listed the device just now.
		if err := cmp.Or(r.Sync(ctx), r.Admit(p.Topic)); err != nil {
			return Written{}, err
		}
	}
	if w.Once != (protocol.ID{}) {
		write.Meaning = p.Meaning(act)
	}
	if act != nil {
		keys.Bind(&p, act)
	}
	if p.Fence != "" {
		if p.Topic == bus.Direct {
			return Written{}, fault.New(fault.Invalid, "a fence is a claim in the write's topic, and a direct message has no topic")
		}
		token, err := r.token(ctx, w, p.Topic, p.Fence)
		if err != nil {
			return Written{}, err
		}
		write.Fence = &protocol.Fence{Name: keys.Claim(p.Topic, p.Fence), Token: token}
	}
	if p.Topic == bus.Direct && act == nil {
		readers, err := r.readersOf(append(slices.Clip(p.Also), p.To))
		if err != nil {
			return Written{}, err
		}
		p = bus.Boxed(&p, r.member.ID(), readers, r.member.Pairing)
	}
	write.Plain = protocol.EncodePadded(p)
	receipt, err := r.member.Post(ctx, write)
	return Written{ID: bus.ItemID(write.Log, receipt.Seq, receipt.ID), Seq: receipt.Seq, At: receipt.At}, err
}

// readersOf returns who may open a direct message: the devices of its writer and its sessions, and the owner's phones.
func (r *Replica) readersOf(sessions []bus.Address) ([]protocol.ID, error) {
	known, now := r.member.Roster(), r.member.Now()
	readers := []protocol.ID{r.member.ID()}
	for _, to := range sessions {
		if standing := known.Standing(to.Device, now); !standing.Good() {
			return nil, fault.New(fault.NoSessionNamed, "the device of session %s is %s", to.Name, standing)
		}
		readers = append(readers, to.Device)
	}
	for _, device := range known.Devices() {
		if device.Role == roster.Phone && known.Standing(device.ID, now).Good() {
			readers = append(readers, device.ID)
		}
	}
	return readers, nil
}
