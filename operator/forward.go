package operator

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/outbound"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/operator/store"
)

// Every delivery starts at a line's oldest letter, and a letter is deleted only on a receipt. So
// two replicas that forward one line at once deliver each letter once and in order all the same,
// and putting the line off while one is at it only saves work.
const (
	forwardLease = 2 * outbound.Timeout
	// The pause after a failure doubles between these.
	shortestRetry = 250 * time.Millisecond
	longestRetry  = 5 * time.Minute
	// strangerTries bounds the calls to an address that no phone consented to, which only say that a knock was turned away.
	strangerTries = 5
	maxForwarding = 64
)

// forwardSoon never waits.
func (o *Operator) forwardSoon() {
	select {
	case o.post.due <- struct{}{}:
	default:
	}
}

func (o *Operator) keepForwarding() {
	// An earlier run may have stopped in the middle of a delivery.
	if next, _ := o.store.NextDueLine(); next != nil {
		_ = o.store.Update(func(q store.Queries) error { return q.HastenLines(protocol.At(o.now())) }) // or else they wait their turn
	}
	slots := make(chan struct{}, maxForwarding)
	for {
		pause, err := o.forwardNext(slots)
		if err != nil && o.life.Err() == nil {
			o.log.Error("looking for letters to forward failed", "error", err)
			pause = outbound.Timeout
		}
		select {
		case <-o.life.Done():
			return
		case <-o.post.due:
		case <-time.After(pause):
		}
	}
}

// forwardNext starts one delivery, if one is due, and returns when to look again.
func (o *Operator) forwardNext(slots chan struct{}) (time.Duration, error) {
	idle := time.Hour
	if o.replica != nil {
		idle = forwardLease // another may have stopped with letters in hand
	}
	next, err := o.store.NextDueLine()
	if next == nil {
		return idle, err
	} else if wait := next.Due.Sub(protocol.At(o.now())); wait > 0 {
		return min(wait, idle), nil
	}
	select {
	case slots <- struct{}{}:
	case <-o.life.Done():
		return 0, nil
	}
	var d *contact.Delivery
	err = o.onLine(next, func(s *space, l *store.Line) (err error) {
		next = l
		d, err = s.pack(l)
		return err
	})
	if err != nil || d == nil {
		<-slots
		return shortestRetry, err
	}
	o.running.Go(func() {
		defer func() { <-slots }()
		receipt, failure := o.carry(next.Relay, d)
		if failure != nil && next.Failures == 0 && o.life.Err() == nil {
			o.log.Warn("letters wait for another operator", "operator", next.Relay, "error", failure)
		}
		_ = o.onLine(next, func(s *space, l *store.Line) error { return s.settle(l, d, receipt, failure) }) // or else it is sent again
	})
	return 0, nil
}

// onLine runs a step on a line as it is then, if it still exists.
func (o *Operator) onLine(known *store.Line, step func(*space, *store.Line) error) error {
	_, err := inTurn(o.life, o, known.Root, func(t *turn) (none protocol.None, err error) {
		s, err := t.space(known.Root)
		if err != nil {
			return none, err
		}
		l, err := s.ownLine(known.Device, known.ID)
		if l == nil {
			return none, err
		}
		return none, step(s, l)
	})
	return err
}

// pack returns a line's next delivery, or nil if another replica has just taken it.
func (s *space) pack(l *store.Line) (*contact.Delivery, error) {
	if l.Due == 0 || l.Due > s.now {
		return nil, nil
	}
	letters, err := s.q.Letters(l, store.Outbound)
	if err != nil {
		return nil, err
	}
	d := &contact.Delivery{Line: l.ID, To: l.Peer, Pass: l.Pass, Letters: letters}
	if len(letters) == 0 || letters[len(letters)-1].Seq == l.Posted {
		d.Ended = l.Ended.Theirs()
	}
	l.Due = s.now.Add(forwardLease)
	return d, s.q.SaveLine(l)
}

var errNoRoom = errors.New("it has no room for more letters")

// carry hands a delivery to another operator.
func (o *Operator) carry(relay string, d *contact.Delivery) (receipt contact.Receipt, err error) {
	answer, err := o.post.client.Do(o.life, http.MethodPost, relay+contact.DeliveryPath, http.Header{"Content-Type": {"application/cbor"}}, protocol.Encode(d))
	if err != nil {
		return receipt, err
	} else if answer.Status != http.StatusOK {
		return receipt, fmt.Errorf("it answered with HTTP status %d", answer.Status)
	}
	receipt, err = protocol.Decode[contact.Receipt](answer.Body)
	if err == nil && receipt.Ended == "" && len(d.Letters) > 0 && receipt.Stored < d.Letters[0].Seq {
		err = errNoRoom
	}
	return receipt, err
}

// settle notes how a delivery went.
func (s *space) settle(l *store.Line, d *contact.Delivery, receipt contact.Receipt, failure error) (err error) {
	wasStalled := l.Failures > 0
	switch {
	case l.Due == 0: // another replica, or the other operator, has finished meanwhile
		return nil
	case failure != nil:
		l.Due, l.Failures = s.now.Add(min(shortestRetry<<min(l.Failures, 16), longestRetry)), l.Failures+1
		if l.Posted == 0 && l.Failures >= strangerTries {
			l.Due = 0
		}
	case receipt.Ended != "":
		err = s.cutLine(l, receipt.Ended)
	default:
		l.Due, l.Failures = s.now, 0
		err = s.q.DropLetters(l, store.Outbound, receipt.Stored)
		if told := l.Ended == "" || d.Ended != ""; told && (receipt.Stored >= l.Posted || d.Ended != "" && len(d.Letters) == 0) {
			l.Due = 0
		}
	}
	if s.lettersDue = true; wasStalled != (l.Failures > 0) {
		s.announce(l)
	}
	return errors.Join(err, s.q.SaveLine(l))
}
