package operator

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/sync/semaphore"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/frames"
	"github.com/airdress/airdress/internal/protocol"
)

const (
	helloTimeout = 10 * time.Second
	silenceLimit = 3 * protocol.Heartbeat
	// inFlightBytes bounds the calls of one connection that are read but not yet answered.
	inFlightBytes = 2 * protocol.MaxFrame
)

// caller is who a connection has shown itself to be.
type caller struct {
	airdress protocol.Hash
	token    protocol.Hash
	device   protocol.ID
	key      ed25519.PublicKey
	run      uint64
	process  protocol.ID
}

func (c caller) isDevice() bool { return c.key != nil }

// connection is one client's WebSocket. Its reader checks signatures and queues
// calls for the sequencer; its feed writes.
type connection struct {
	operator  *Operator
	socket    *websocket.Conn
	cork      *frames.Cork
	challenge protocol.Challenge
	feed      *feed
	inFlight  *semaphore.Weighted
	// verifier and firstCounter belong to the reader.
	verifier     protocol.Verifier
	firstCounter uint64

	life context.Context
	drop context.CancelFunc

	// caller is set once, by the reader, before the first job that uses it. Every opening call names its airdress there.
	caller caller
	// admitted is closed once the sequencer has accepted the hello.
	admitted chan struct{}
}

func (o *Operator) accept(w http.ResponseWriter, r *http.Request) {
	if !o.enter() {
		http.Error(w, "the operator is stopping", http.StatusServiceUnavailable)
		return
	}
	defer o.running.Done()
	if !o.connections.enter(o.limits.Connections) {
		http.Error(w, "the operator has its limit of connections", http.StatusTooManyRequests)
		return
	}
	defer o.connections.leave()
	if !o.strangers.enter(o.limits.Strangers) {
		http.Error(w, "the operator has its limit of callers that have not said who they are", http.StatusTooManyRequests)
		return
	}
	known := sync.OnceFunc(o.strangers.leave)
	defer known()
	// The web phone is served from any origin that its owner picks. Checking it would
	// protect nothing: a caller is known by what it signs or shows, never by a cookie.
	cork := &frames.Cork{}
	socket, err := websocket.Accept(cork.Behind(w), r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return // Accept has answered
	}
	c := &connection{
		operator: o, socket: socket, cork: cork, inFlight: semaphore.NewWeighted(inFlightBytes), admitted: make(chan struct{}),
		challenge: protocol.Challenge{Version: protocol.Version, Now: protocol.At(o.now())},
	}
	rand.Read(c.challenge.Nonce[:])
	c.life, c.drop = context.WithCancel(o.life)
	c.feed = newFeed(c)

	var parts sync.WaitGroup
	for _, part := range []func() error{c.read, c.feed.run} {
		parts.Go(func() {
			defer c.drop()
			o.log.Debug("a connection ends", "reason", part())
		})
	}
	select {
	case <-c.admitted:
		known()
	case <-c.life.Done():
	}
	<-c.life.Done()
	_ = socket.CloseNow()
	parts.Wait()
}

// id tells a connection from all others, of any replica.
func (c *connection) id() protocol.ID { return protocol.ID(c.challenge.Nonce[:len(protocol.ID{})]) }

func (c *connection) write(frame []byte) error {
	return c.socket.Write(context.Background(), websocket.MessageBinary, frame)
}

func (c *connection) read() error {
	c.socket.SetReadLimit(protocol.MaxHello)
	silence := time.AfterFunc(helloTimeout, c.drop)
	defer silence.Stop()
	for greeted := false; ; {
		call, size, err := frames.Read[protocol.Call](c.socket)
		if err != nil {
			if size >= 0 {
				_ = c.socket.Close(websocket.StatusInvalidFramePayloadData, "the frame is malformed, or nested too deeply")
			}
			return err
		}
		weight := weigh(call.Op, size)
		if err := c.inFlight.Acquire(c.life, weight); err != nil {
			return err
		}
		number := call.Number
		answer := func(out outcome) { c.feed.reply(number, out, weight) }
		step := c.prepare(call, greeted)
		select {
		case c.operator.jobs <- job{step: step, airdress: c.caller.airdress, life: c.life, drop: c.drop, answer: answer}:
		case <-c.life.Done():
			return c.life.Err()
		}
		if !greeted {
			// A stranger gets one call, and helloTimeout to read the answer.
			select {
			case <-c.admitted:
			case <-c.life.Done():
				return c.life.Err()
			}
			greeted = true
			c.socket.SetReadLimit(protocol.MaxFrame)
		}
		silence.Reset(silenceLimit)
	}
}

// weigh returns a call's share of inFlightBytes. A listing counts as the answer that it may get, which waits in memory for its reader.
func weigh(op string, size int) int64 {
	switch op {
	case string(protocol.OpRequests), string(protocol.OpAssignments), string(protocol.OpOpenTopics), string(protocol.OpReadOpen), string(protocol.OpHalt),
		string(airc.OpFetch), string(airc.OpThread), string(airc.OpWho), string(airc.OpAccounts),
		string(contact.OpCollect), string(contact.OpBook):
		size = max(size, protocol.MaxFrame/2)
	}
	return int64(max(size, inFlightBytes/protocol.MaxCallsInFlight))
}

// prepare does the part of a call that needs no database, and returns the rest.
func (c *connection) prepare(call protocol.Call, greeted bool) step {
	ops := openingOps
	if greeted {
		ops = admittedOps
	}
	if op, known := ops[call.Op]; known {
		return op(c, call.Arguments)
	}
	return refuse(fault.New(fault.VersionMismatch, "the operator takes no %.40q call at this point", call.Op))
}

func refuse(err error) step { return func(*turn) (any, error) { return nil, err } }
