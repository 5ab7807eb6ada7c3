package replica

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/team"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
)

// board is the team's board, as this device last worked it out. It is made of the topic's live keys, and of no history.
type board struct {
	folding sync.Mutex // guards the next three; held while calling the member
	folded  *team.Board
	// head is where the topic's log ended before it was folded, and in which incarnation.
	head [2]uint64
	// entries holds each key by its version. One that failed verification is nil.
	entries map[uint64]*team.Entry

	stirring sync.Mutex // guards stirred
	stirred  chan struct{}
}

func (b *board) stir() {
	b.stirring.Lock()
	defer b.stirring.Unlock()
	if b.stirred != nil {
		close(b.stirred)
		b.stirred = nil
	}
}

// TeamChanged returns a channel that is closed when the board next changes, or a direct message comes.
func (r *Replica) TeamChanged() <-chan struct{} {
	b := &r.board
	b.stirring.Lock()
	defer b.stirring.Unlock()
	if b.stirred == nil {
		b.stirred = make(chan struct{})
	}
	return b.stirred
}

// Board returns the team's cards. The device must have been on the bus.
func (r *Replica) Board() (*team.Board, error) {
	b, log := &r.board, r.logOf(bus.Board)
	b.folding.Lock()
	defer b.folding.Unlock()
	head := [2]uint64{r.member.Incarnation(), r.member.Head(log)}
	if b.folded != nil && b.head == head {
		return b.folded, nil
	}
	var unopened []protocol.Head
	entries := make(map[uint64]*team.Entry, len(b.entries)+1)
	err := r.member.Consult(log, func(l *bus.Ledger) {
		for _, key := range l.State {
			var known bool
			if entries[key.Seq], known = b.entries[key.Seq]; !known {
				unopened = append(unopened, key)
			}
		}
	})
	if err == nil {
		err = r.member.Sources(log, unopened, func(e *member.Entry) { entries[e.Seq] = r.entry(e) })
	}
	if err != nil {
		return nil, err
	}
	inOrder := slices.DeleteFunc(slices.Collect(maps.Values(entries)), func(e *team.Entry) bool { return e == nil })
	slices.SortFunc(inOrder, func(a, b *team.Entry) int { return cmp.Compare(a.Seq, b.Seq) })
	b.folded, b.head, b.entries = team.Fold(inOrder, r.member.Roster().Label), head, entries
	return b.folded, nil
}

// entry reads a key of the board. Who wrote it comes from its signature and the roster, never from its value.
func (r *Replica) entry(e *member.Entry) *team.Entry {
	p := r.verify(e)
	if p == nil {
		return nil
	}
	device := e.Header.Device
	entry := &team.Entry{Key: p.Name, Seq: e.Seq, At: e.At.UTC(), Device: device, By: r.actor(device, p.From)}
	if json.Unmarshal(p.Data, &entry.Step) != nil || entry.Step.Check() != nil {
		entry.Step = team.Step{}
	}
	return entry
}

// actor returns whom the team's rules take a device's session for.
func (r *Replica) actor(device protocol.ID, session string) bus.Address {
	if r.member.Roster().IsPhone(device) {
		return team.TheOwner
	}
	return bus.Address{Device: device, Name: session}
}

// Sweep deletes a batch of the board's spent keys: this device's own, or on a phone anybody's.
func (r *Replica) Sweep(ctx context.Context, w Writer) error {
	b, err := r.Board()
	if err != nil {
		return err
	}
	self := r.member.ID()
	spent := slices.DeleteFunc(b.Spent(r.member.OperatorNow().UTC()), func(e *team.Entry) bool {
		return e.Device != self && !r.member.Roster().IsPhone(self)
	})
	failures := make([]error, min(len(spent), protocol.MaxBatch))
	var deleting sync.WaitGroup
	for i := range failures {
		deleting.Go(func() { failures[i] = r.strike(ctx, w, spent[i]) })
	}
	deleting.Wait()
	return errors.Join(failures...)
}

func (r *Replica) strike(ctx context.Context, w Writer, e *team.Entry) error {
	w.Once = protocol.ID{}
	act := &protocol.Act{Verb: protocol.Delete, Expect: e.Seq, Own: true}
	_, err := r.write(ctx, w, bus.Payload{Kind: bus.KindState, Topic: bus.Board, Name: e.Key}, act, protocol.Code{})
	return err
}

// Purge deletes, from a phone, all that a device has put on the board, even what no reader can name.
func (r *Replica) Purge(ctx context.Context, w Writer, device protocol.ID) error {
	act := &protocol.Act{Verb: protocol.Delete, Own: true, Purge: device}
	// The key is a new one, so that its version is 0 whatever the device has written.
	_, err := r.write(ctx, w, bus.Payload{Kind: bus.KindState, Topic: bus.Board, Name: protocol.NewID(r.member.Now()).String()}, act, protocol.Code{})
	return err
}
