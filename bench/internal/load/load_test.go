package load

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// courier acknowledges each write after a millisecond, and delivers it two later.
func courier(ledger *Ledger) Write {
	return func(_ context.Context, body []byte) error {
		body = bytes.Clone(body)
		time.AfterFunc(3*time.Millisecond, func() { ledger.Arrived(body) })
		time.Sleep(time.Millisecond)
		return nil
	}
}

func TestTheClockRunsUntilDelivery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ledger := NewLedger(2, 256)
		l := New(ledger, courier(ledger), courier(ledger))
		flood, err := l.Flood(t.Context(), For(10*time.Millisecond))
		if want := (Result{Writes: 20, Elapsed: 12 * time.Millisecond}); flood != want || err != nil {
			t.Errorf("Flood gave %+v and %v, not %+v", flood, err, want)
		}
		single, err := l.OneByOne(t.Context(), For(9*time.Millisecond))
		if want := (Result{Writes: 3, Elapsed: 9 * time.Millisecond, Delay: 3 * time.Millisecond}); single != want || err != nil {
			t.Errorf("OneByOne gave %+v and %v, not %+v", single, err, want)
		}
	})
}

func TestABadDeliveryFailsTheRun(t *testing.T) {
	for complaint, second := range map[string]func(*Ledger, []byte) error{
		"only 1 of 2":    func(*Ledger, []byte) error { return nil },
		"was due":        func(l *Ledger, body []byte) error { l.Arrived(body); l.Arrived(body); return nil },
		"damaged":        func(l *Ledger, body []byte) error { l.Arrived(body[:len(body)-1]); return nil },
		"nobody made":    func(l *Ledger, body []byte) error { stamp(body, 7, 0); l.Arrived(body); return nil },
		"after 5":        func(l *Ledger, _ []byte) error { l.ArrivedAt(5); l.ArrivedAt(5); return nil },
		"only 2 were":    func(l *Ledger, _ []byte) error { l.ArrivedAt(5); l.ArrivedAt(6); return nil },
		"unacknowledged": func(l *Ledger, body []byte) error { l.Arrived(body); return errors.New("unacknowledged") },
	} {
		synctest.Test(t, func(t *testing.T) {
			ledger, first := NewLedger(1, 64), true
			_, err := New(ledger, func(_ context.Context, body []byte) error {
				if !first {
					return second(ledger, body)
				}
				first = false
				ledger.Arrived(append([]byte("a frame around "), body...))
				return nil
			}).Flood(t.Context(), Times(2))
			if err == nil || !strings.Contains(err.Error(), complaint) {
				t.Errorf("got %v, and no complaint of %q", err, complaint)
			}
		})
	}
}

func TestBodiesHaveTheirSize(t *testing.T) {
	for _, size := range []int{256, 16 << 10} {
		if got := len(NewLedger(1, size).newBody()); got != size {
			t.Errorf("a body of %d bytes has %d", size, got)
		}
	}
}

func TestMedian(t *testing.T) {
	if odd, even := Median([]float64{9, 1, 2}), Median([]float64{9, 1, 4, 2}); odd != 2 || even != 3 {
		t.Errorf("got %v and %v, not 2 and 3", odd, even)
	}
}
