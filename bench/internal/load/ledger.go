// Package load drives writers, and checks at a second reader that each write arrived.
package load

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"
)

// A body starts with a stamp: a mark, then its writer and its number in hexadecimal.
const (
	mark         = '#'
	writerDigits = 4
	numberDigits = 11
	stampSize    = 1 + writerDigits + numberDigits
)

// Word occurs in every body.
const Word = "lazy"

// Ledger is the second reader's account of what has arrived. It is safe for concurrent use.
type Ledger struct {
	// Patience is how long Await goes on while nothing arrives.
	Patience time.Duration

	filler  []byte
	changed chan struct{}

	mu       sync.Mutex // guards the fields below
	next     []uint64   // the number that each writer's next body must have
	position uint64
	count    int
	latest   time.Time
	err      error
}

// NewLedger returns a ledger for bodies of size bytes. They need no escaping in JSON.
func NewLedger(writers, size int) *Ledger {
	const sentence = " the quick brown fox jumps over the " + Word + " dog"
	return &Ledger{
		Patience: 30 * time.Second,
		filler:   bytes.Repeat([]byte(sentence), size/len(sentence)+1)[:max(size-stampSize, 0)],
		changed:  make(chan struct{}, 1),
		next:     make([]uint64, writers),
	}
}

func (l *Ledger) newBody() []byte { return append(make([]byte, stampSize), l.filler...) }

func stamp(body []byte, writer int, number uint64) {
	body[0] = mark
	for i, digits := stampSize-1, uint64(writer)<<(4*numberDigits)|number; i > 0; i, digits = i-1, digits>>4 {
		body[i] = "0123456789abcdef"[digits&0xf]
	}
}

// Arrived takes a text that holds a body, which must be whole and its writer's next.
func (l *Ledger) Arrived(text []byte) {
	l.record(func() error {
		body := text[max(bytes.IndexByte(text, mark), 0):]
		if len(body) < stampSize || body[0] != mark || !bytes.HasPrefix(body[stampSize:], l.filler) {
			return fmt.Errorf("a write arrived damaged: %.60q", text)
		}
		digits, err := strconv.ParseUint(string(body[1:stampSize]), 16, 64)
		writer, number := digits>>(4*numberDigits), digits&(1<<(4*numberDigits)-1)
		if err != nil || writer >= uint64(len(l.next)) {
			return fmt.Errorf("a write arrived that nobody made: %q", body[:stampSize])
		}
		if number != l.next[writer] {
			return fmt.Errorf("write %d of writer %d arrived when %d was due", number, writer, l.next[writer])
		}
		l.next[writer]++
		return nil
	})
}

// ArrivedAt takes a write that is known only by its position in the log, which must rise.
func (l *Ledger) ArrivedAt(position uint64) {
	l.record(func() error {
		if position <= l.position {
			return fmt.Errorf("position %d arrived after %d", position, l.position)
		}
		l.position = position
		return nil
	})
}

// Fail makes Await return err, if it is the first fault.
func (l *Ledger) Fail(err error) { l.record(func() error { return err }) }

func (l *Ledger) record(check func() error) {
	l.mu.Lock()
	if l.err == nil {
		l.latest, l.err = time.Now(), check()
		l.count++
	}
	l.mu.Unlock()
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

// Await waits until exactly total writes have arrived, and returns when the last one did.
func (l *Ledger) Await(ctx context.Context, total int) (time.Time, error) {
	for {
		l.mu.Lock()
		count, latest, err := l.count, l.latest, l.err
		l.mu.Unlock()
		if err != nil || count == total {
			return latest, err
		}
		if count > total {
			return latest, fmt.Errorf("%d writes arrived, and only %d were made", count, total)
		}
		select {
		case <-l.changed:
		case <-time.After(l.Patience):
			return latest, fmt.Errorf("only %d of %d acknowledged writes reached the second reader", count, total)
		case <-ctx.Done():
			return latest, ctx.Err()
		}
	}
}
