package ipc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"strings"
	"sync"
	"time"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/leak"
)

// maxCallsAtOnce is how many calls of one connection run together. Further ones wait unread.
const maxCallsAtOnce = 256

// Handler serves one connection.
type Handler interface {
	// Call answers a call. Calls run concurrently, except that hello ends before the next begins.
	Call(ctx context.Context, method string, params json.RawMessage) (any, error)
	// Close is called once the connection is gone and its calls have returned.
	Close()
}

// ErrNoMethod is what a Handler returns for a method that it does not have.
var ErrNoMethod = errors.New("no such method")

// Params decodes a call's parameters, and refuses unknown ones.
func Params[T any](params json.RawMessage) (decoded T, err error) {
	if len(params) == 0 {
		return decoded, nil
	}
	err = jsonv2.Unmarshal(params, &decoded, strictly)
	if err == nil {
		return decoded, nil
	}
	if unfit, ok := errors.AsType[*jsonv2.SemanticError](err); ok && unfit.JSONPointer != "" {
		switch name := strings.TrimPrefix(string(unfit.JSONPointer), "/"); {
		case errors.Is(unfit.Err, jsonv2.ErrUnknownName):
			return decoded, fault.New(fault.Invalid, "there is no argument %.80q", name)
		case unfit.Err != nil:
			return decoded, fault.New(fault.Invalid, "the argument %.80q is malformed: %v", name, unfit.Err)
		default:
			return decoded, fault.New(fault.Invalid, "the argument %.80q has the wrong type", name)
		}
	}
	return decoded, fault.New(fault.Invalid, "the arguments are malformed: %v", err)
}

// Server is a listening socket.
type Server struct {
	listener net.Listener
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// Serve listens at path and gives each connection of this user a Handler. The caller holds the vault's lock.
func Serve(ctx context.Context, path string, log *slog.Logger, accept func(*Peer) Handler) (*Server, error) {
	listener, err := listen(ctx, path)
	if err != nil {
		return nil, err
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	s := &Server{listener: listener, stop: stop}
	s.running.Go(func() {
		for life.Err() == nil {
			conn, err := listener.Accept()
			if err != nil {
				if !errors.Is(err, net.ErrClosed) {
					log.Warn("accepting a session failed", "error", err)
					time.Sleep(100 * time.Millisecond) // out of descriptors, most likely
				}
			} else if err := checkPeer(conn); err != nil {
				log.Warn("refused a connection", "error", err)
				_ = conn.Close()
			} else {
				peer := &Peer{wire: newWire(conn), cancels: map[string]context.CancelFunc{}}
				s.running.Go(peer.wire.flush)
				s.running.Go(func() { peer.serve(life, accept(peer)) })
			}
		}
	})
	return s, nil
}

// Close removes the socket, cancels the calls in hand and waits for every Handler to close.
func (s *Server) Close() {
	s.stop()
	_ = s.listener.Close()
	s.running.Wait()
}

// Peer is a connected client.
type Peer struct {
	wire *wire

	mu      sync.Mutex // guards cancels
	cancels map[string]context.CancelFunc
}

// Push is an encoded notification, which can go to any number of peers.
type Push []byte

// NewPush encodes a notification.
func NewPush(method string, params any) (Push, error) {
	return encode(message[any]{Method: method, Params: params})
}

// Notify never blocks. A push is a hint, and a peer that is far behind misses it.
func (p *Peer) Notify(push Push) { p.wire.send(push, true) }

func (p *Peer) serve(server context.Context, handler Handler) {
	const lastWords = time.Second
	life, end := context.WithCancel(server)
	defer context.AfterFunc(server, func() {
		_ = p.wire.conn.SetReadDeadline(time.Now())
		_ = p.wire.conn.SetWriteDeadline(time.Now().Add(lastWords))
	})()
	var calls sync.WaitGroup
	defer func() {
		end()
		_ = p.wire.conn.SetWriteDeadline(time.Now().Add(lastWords))
		calls.Wait()
		p.wire.finish()
		handler.Close()
	}()

	// Workers outlive their calls, because a new goroutine spends much of a call growing its stack.
	work, workers := make(chan func()), 0
	defer close(work)
	for {
		line, err := p.wire.readLine(MaxCall)
		if errors.Is(err, errLineTooLong) {
			p.refuse(nil, rpcParseError, errCallTooLarge, "")
			continue
		} else if err != nil {
			return
		}
		var call message[json.RawMessage]
		switch err := Unmarshal(line, &call); {
		case len(bytes.TrimSpace(line)) == 0:
		case err != nil:
			p.refuse(nil, rpcParseError, fault.New(fault.Invalid, "the line is not one JSON-RPC object: %v", err), string(line))
		case call.Method == cancelCall:
			p.cancel(call.Params)
		case call.Method == string(MethodHello):
			p.answer(life, server, handler, &call)
		default:
			ctx, done := p.begin(life, call.ID)
			run := func() {
				p.answer(ctx, server, handler, &call)
				done()
			}
			select {
			case work <- run:
				continue
			default:
			}
			if workers < maxCallsAtOnce {
				workers++
				calls.Go(func() {
					for run := range work {
						run()
					}
				})
			}
			work <- run
		}
	}
}

var errCallTooLarge = fault.New(fault.TooLarge, "the call is longer than the limit of %d bytes", MaxCall)

func (p *Peer) begin(life context.Context, id json.RawMessage) (ctx context.Context, done func()) {
	ctx, cancel := context.WithCancel(life)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cancels[string(id)] = cancel
	return ctx, func() {
		cancel()
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.cancels, string(id))
	}
}

type cancellation struct {
	ID json.RawMessage `json:"id"`
}

func (p *Peer) cancel(params json.RawMessage) {
	which, _ := Params[cancellation](params)
	p.mu.Lock()
	defer p.mu.Unlock()
	if cancel := p.cancels[string(which.ID)]; cancel != nil {
		cancel()
	}
}

func (p *Peer) answer(ctx, server context.Context, handler Handler, call *message[json.RawMessage]) {
	result, err := handler.Call(ctx, call.Method, call.Params)
	var line []byte
	if err == nil {
		line, err = encode(message[any]{ID: call.ID, Result: result})
	}
	switch {
	case call.ID == nil:
	case err == nil:
		p.wire.send(line, false)
	case server.Err() != nil:
		// The client sees the socket close, and repeats the call with the next host.
	case errors.Is(err, ErrNoMethod):
		p.refuse(call.ID, rpcNoMethod, fault.New(fault.VersionMismatch, "the host has no method %.80q", call.Method), call.Method)
	case fault.Is(err, fault.Invalid):
		p.refuse(call.ID, rpcBadParams, err, string(call.Params))
	default:
		p.refuse(call.ID, rpcFault, err, string(call.Params))
	}
}

// refuse sends a failure, without any secret that it repeats of what was typed.
func (p *Peer) refuse(id json.RawMessage, number int, err error, typed string) {
	if id == nil {
		id = json.RawMessage("null")
	}
	why := leak.Withhold(err, typed)
	if line, err := encode(message[any]{ID: id, Error: &rpcError{Code: number, Message: why.Message, Data: why}}); err == nil {
		p.wire.send(line, false)
	}
}
