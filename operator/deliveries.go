package operator

import (
	"context"
	"io"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/outbound"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/operator/store"
)

// postOffice is what an operator needs to deal with other operators. All that must last is in the database.
type postOffice struct {
	// lookups and knocks bound what anyone at all can ask for, and arriving the deliveries that are being read.
	lookups, knocks *rate.Limiter
	arriving        gauge
	client          *outbound.Client
	// due wakes the forwarder.
	due chan struct{}
}

// openPostOffice starts to serve handles, and to take and forward letters.
func (o *Operator) openPostOffice(client *outbound.Client) {
	o.post.lookups, o.post.knocks = newLimiter(o.limits.LookupRate), newLimiter(o.limits.KnockRate)
	o.post.client, o.post.due = client, make(chan struct{}, 1)
	o.further.HandleFunc("GET "+contact.ListingPath, o.serveListing)
	o.further.HandleFunc("POST "+contact.DeliveryPath, o.serveDelivery)
	o.running.Go(o.keepForwarding)
}

var (
	// refused is the receipt for a line that does not exist, and for a knock that is not let in. It tells neither from the other.
	refused = contact.Receipt{Ended: contact.Closed}
	errBusy = fault.New(fault.LimitReached, "try again later")
)

func (o *Operator) serveDelivery(w http.ResponseWriter, r *http.Request) {
	if !o.post.arriving.enter(contact.MaxArriving) {
		http.Error(w, errBusy.Message, http.StatusTooManyRequests)
		return
	}
	defer o.post.arriving.leave()
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(helloTimeout)) // the server's own writer has it
	body, readErr := io.ReadAll(http.MaxBytesReader(w, r.Body, contact.MaxDelivery))
	d, err := protocol.Decode[contact.Delivery](body)
	if readErr != nil || err != nil || d.Pass.IsZero() || contact.CheckLetters(d.Letters) != nil {
		http.Error(w, "that is no delivery of letters", http.StatusBadRequest)
		return
	}
	switch receipt, err := o.deliver(r.Context(), &d); {
	case fault.Is(err, fault.LimitReached):
		http.Error(w, errBusy.Message, http.StatusTooManyRequests)
	case err != nil:
		http.Error(w, "the operator cannot answer now", http.StatusServiceUnavailable)
	default:
		w.Header().Set("Content-Type", "application/cbor")
		_, _ = w.Write(protocol.Encode(receipt))
	}
}

// deliver returns only after the fsync. Whoever has no line gets a transaction only for a signed
// knock. That has a bounded rate, as has a line that no phone has consented to, or that has ended.
func (o *Operator) deliver(ctx context.Context, d *contact.Delivery) (contact.Receipt, error) {
	device := protocol.ID(d.To)
	var root protocol.Hash
	var knock *contact.Knock
	switch l, err := o.store.Line(device, d.Line); {
	case err != nil:
		return refused, err
	case l != nil && l.Pass.Equal(d.Pass):
		if consented := l.Posted > 0 && l.Ended == ""; !consented && !o.post.lookups.Allow() {
			return refused, errBusy
		}
		root = l.Root
	case l != nil, len(d.Letters) == 0, d.Letters[0].Seq != 1:
		return refused, nil
	case !o.post.knocks.Allow() && !o.invited(d):
		return refused, errBusy
	default:
		if knock, _ = contact.OpenKnock(d.Letters[0].Body, d.Line, d.To, protocol.At(o.now())); knock == nil {
			return refused, nil
		}
		if root, err = o.store.Reachable(device, knock.Invite); root == (protocol.Hash{}) {
			return refused, err
		}
	}
	return inTurn(ctx, o, root, func(t *turn) (contact.Receipt, error) {
		s, err := t.space(root)
		if err != nil {
			return refused, err
		}
		l, err := s.ownLine(device, d.Line)
		if l == nil && err == nil && knock != nil {
			l, err = s.admitKnock(d, knock)
		}
		if l == nil || !l.Pass.Equal(d.Pass) {
			return refused, err
		}
		return s.receive(l, d)
	})
}

// invited reports whether a knock names an invite that still works. No flood of others holds that one up.
func (o *Operator) invited(d *contact.Delivery) bool {
	works, _ := o.store.HasInvite(protocol.ID(d.To), contact.NamedInvite(d.Letters[0].Body), protocol.At(o.now()))
	return works
}

// admitKnock returns a new line, or nil if the knock is turned away for good.
func (s *space) admitKnock(d *contact.Delivery, knock *contact.Knock) (*store.Line, error) {
	device := protocol.ID(d.To)
	lines, err := s.q.Lines(s.Key, device)
	if err != nil {
		return nil, err
	} else if len(lines) >= contact.MaxLines {
		return nil, errBusy
	}
	invited, err := s.q.SpendInvite(device, knock.Invite, s.now)
	if err != nil {
		return nil, err
	}
	if !invited {
		if handle, err := s.q.HandleOf(device); handle == nil {
			return nil, err
		}
		if welcome, err := s.roomForStranger(lines, knock.From.DID); !welcome {
			return nil, err
		}
	}
	return s.q.AddLine(s.Key, store.Line{Device: device, ID: d.Line, Peer: knock.From.DID, Relay: knock.Relay, Pass: d.Pass, Since: s.now})
}

// roomForStranger allows each stranger one knock for as long as that is remembered, and only so many of them at a time.
func (s *space) roomForStranger(lines []store.Line, peer contact.DID) (bool, error) {
	waiting, today, knocked, wasContact := 0, 0, false, false
	for _, l := range lines {
		if l.Posted > 0 {
			wasContact = wasContact || l.Peer == peer && l.Received > 0
			continue
		}
		if knocked = knocked || l.Peer == peer; l.Ended == "" {
			waiting++
		}
		if s.now.Sub(l.Since) < 24*time.Hour {
			today++
		}
	}
	switch {
	case knocked && !wasContact:
		return false, nil
	case waiting >= contact.MaxKnocks || today >= contact.MaxKnocksADay:
		return false, errBusy
	}
	return true, nil
}

// receive stores a delivery's new letters.
func (s *space) receive(l *store.Line, d *contact.Delivery) (contact.Receipt, error) {
	var sent uint64
	if len(d.Letters) > 0 {
		sent = d.Letters[len(d.Letters)-1].Seq
	}
	switch {
	case l.Ended != "" && l.Due > 0: // the news must not overtake our last letters
		return contact.Receipt{Stored: sent}, nil
	case l.Ended != "":
		return contact.Receipt{Ended: l.Ended.Theirs()}, nil
	case l.Posted == 0: // until a phone consents, the knock is all
		d.Letters = d.Letters[:min(len(d.Letters), 1-int(min(l.Received, 1)))]
	}
	last, err := s.queue(l, store.Inbound, l.Received, d.Letters)
	if last != nil {
		l.Received = last.Seq
		s.announce(l)
	}
	switch {
	case err != nil:
		return refused, err
	case d.Ended != "" && sent <= l.Received:
		err = s.cutLine(l, d.Ended)
	case last == nil:
		return contact.Receipt{Stored: l.Received}, nil
	case l.Failures > 0: // the other operator is back
		l.Due, s.lettersDue = s.now, true
	}
	if err == nil {
		err = s.q.SaveLine(l)
	}
	return contact.Receipt{Stored: l.Received}, err
}
