package link

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/frames"
	"github.com/airdress/airdress/internal/protocol"
)

// patience is how long an operator may stay silent while a call waits, before
// the connection counts as half open. It leaves a tool call time to dial again.
const patience = 8 * time.Second

// Conn is one connection. It is safe for concurrent use.
type Conn struct {
	Challenge protocol.Challenge

	url     string
	socket  *websocket.Conn
	cork    *frames.Cork
	life    context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup

	mu       sync.Mutex // guards the fields below
	number   uint64
	waiting  map[uint64]func(*protocol.Frame)
	handling bool
	silence  *time.Timer
}

func newConn(url string, socket *websocket.Conn, through *frames.Cork, challenge protocol.Challenge, onPush func(*protocol.Frame) error) *Conn {
	c := &Conn{Challenge: challenge, url: url, socket: socket, cork: through, waiting: map[uint64]func(*protocol.Frame){}}
	socket.SetReadLimit(protocol.MaxFrame)
	c.life, c.end = context.WithCancelCause(context.Background())
	c.silence = time.AfterFunc(patience, func() { c.end(c.late()) })
	c.silence.Stop()
	c.running.Go(func() { c.end(c.read(onPush)) })
	c.running.Go(c.beat)
	return c
}

func (c *Conn) late() error {
	return fault.New(fault.Unreachable, "the operator at %s did not answer in time", c.url)
}

func (c *Conn) lost() error {
	return fault.New(fault.Unreachable, "the connection to the operator at %s was lost", c.url)
}

// Done is closed when the connection has ended.
func (c *Conn) Done() <-chan struct{} { return c.life.Done() }

// Err returns why the connection ended, or nil.
func (c *Conn) Err() error { return context.Cause(c.life) }

// End ends the connection for a reason that Err then returns. It does not wait.
func (c *Conn) End(reason error) { c.end(reason) }

// Close ends the connection, and waits until onPush has returned for the last time.
func (c *Conn) Close() {
	c.end(c.lost())
	c.running.Wait()
}

// beat shows both ends that the connection is alive, and closes the socket at its end.
func (c *Conn) beat() {
	closed := make(chan struct{})
	context.AfterFunc(c.life, func() {
		_ = c.socket.CloseNow()
		close(closed)
	})
	ticker := time.NewTicker(protocol.Heartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			Start(c, protocol.OpSync, protocol.None{}, func(protocol.Status, error) {})
		case <-closed:
			return
		}
	}
}

func (c *Conn) read(onPush func(*protocol.Frame) error) error {
	defer c.silence.Stop()
	for {
		frame, size, err := frames.Read[protocol.Frame](c.socket)
		if size < 0 {
			return c.lost()
		} else if err != nil {
			return fault.New(fault.VersionMismatch, "the operator sent a frame that this release cannot read: %v", err)
		}

		c.mu.Lock()
		answered := c.waiting[frame.Number]
		delete(c.waiting, frame.Number)
		c.handling = true
		c.silence.Stop()
		c.mu.Unlock()

		if answered != nil {
			answered(&frame)
		} else if err := onPush(&frame); err != nil {
			return err
		}

		c.mu.Lock()
		if c.handling = false; len(c.waiting) > 0 {
			c.silence.Reset(patience)
		}
		c.mu.Unlock()
	}
}

// Start sends a call and does not wait. then gets the answer on the reading
// goroutine, so it must not block; it is never called if the connection ends first.
func Start[A, R any](c *Conn, op protocol.Op[A, R], arguments A, then func(R, error)) {
	c.mu.Lock()
	c.number++
	number := c.number
	if len(c.waiting) == 0 && !c.handling {
		c.silence.Reset(patience)
	}
	c.waiting[number] = func(frame *protocol.Frame) {
		var result R
		if frame.Fault != nil {
			then(result, Relayed(frame.Fault))
			return
		}
		result, err := protocol.Decode[R](frame.Result)
		if err != nil {
			err = fault.New(fault.VersionMismatch, "the operator's answer to %s cannot be read: %v", op, err)
		}
		then(result, err)
	}
	c.mu.Unlock()

	frame := protocol.Encode(protocol.CallOf[A]{Number: number, Op: string(op), Arguments: arguments})
	if c.cork.Around(func() error { return c.socket.Write(context.Background(), websocket.MessageBinary, frame) }) != nil {
		c.end(c.lost())
	}
}

// Outcome is the result of a call, or its error.
type Outcome[R any] struct {
	Result R
	Err    error
}

// Call makes a call and waits for its answer. After fault.Unreachable the call may have taken effect.
func Call[A, R any](ctx context.Context, c *Conn, op protocol.Op[A, R], arguments A) (R, error) {
	answer := make(chan Outcome[R], 1)
	Start(c, op, arguments, func(result R, err error) { answer <- Outcome[R]{result, err} })
	return Await(ctx, c, answer)
}

// Await waits for an outcome that depends on the connection. The channel must be buffered.
func Await[R any](ctx context.Context, c *Conn, answer <-chan Outcome[R]) (result R, err error) {
	select {
	case outcome := <-answer:
		return outcome.Result, outcome.Err
	case <-c.Done():
		err = c.Err()
	case <-ctx.Done():
		if err = ctx.Err(); errors.Is(err, context.DeadlineExceeded) {
			err = c.late()
		}
	}
	select {
	case outcome := <-answer: // it came just before the end
		return outcome.Result, outcome.Err
	default:
		return result, err
	}
}
