package ipc

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"strconv"
	"sync"

	"github.com/airdress/airdress/internal/fault"
)

// ErrNoHost means that nothing listens on the socket, or that the host went away during a call.
var ErrNoHost = fault.New(fault.Unreachable, "the device's host is not running").WithHint("start it with `airdress-agent device serve`")

// Client is a connection to a host. It is safe for concurrent use, and its calls are pipelined.
type Client struct {
	// Host is the answer to hello.
	Host Welcome

	wire    *wire
	gone    chan struct{}
	running sync.WaitGroup

	mu      sync.Mutex // guards the fields below
	number  uint64
	waiting map[string]chan *message[json.RawMessage]
}

// Dial connects and says hello. onPush, if not nil, gets the notifications in order.
func Dial(ctx context.Context, path string, hello Hello, onPush func(method string, params json.RawMessage)) (*Client, error) {
	c, err := connect(ctx, path, onPush)
	if err != nil {
		return nil, err
	}
	hello.Version = Version
	if c.Host, err = Call(ctx, c, MethodHello, hello); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Retire asks the host at path to make way for a successor.
func Retire(ctx context.Context, path string, successor Welcome) error {
	c, err := connect(ctx, path, nil)
	if err != nil {
		return err
	}
	defer c.Close()
	_, err = Call(ctx, c, HostRetire, successor)
	return err
}

func connect(ctx context.Context, path string, onPush func(string, json.RawMessage)) (*Client, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		return nil, ErrNoHost
	}
	if err := checkPeer(conn); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	c := &Client{wire: newWire(conn), gone: make(chan struct{}), waiting: map[string]chan *message[json.RawMessage]{}}
	c.running.Go(c.wire.flush)
	c.running.Go(func() { c.read(onPush) })
	return c, nil
}

// Done is closed when the connection has ended.
func (c *Client) Done() <-chan struct{} { return c.gone }

// Close ends the connection, and with it the session.
func (c *Client) Close() {
	_ = c.wire.conn.Close()
	c.running.Wait()
}

func (c *Client) read(onPush func(string, json.RawMessage)) {
	defer close(c.gone)
	defer c.wire.finish()
	for {
		line, err := c.wire.readLine(maxAnswer)
		var m message[json.RawMessage]
		if err != nil || Unmarshal(line, &m) != nil {
			return
		}
		if m.Method != "" {
			if onPush != nil {
				onPush(m.Method, m.Params)
			}
		} else if answer := c.forget(m.ID); answer != nil {
			answer <- &m
		}
	}
}

func (c *Client) forget(id json.RawMessage) chan<- *message[json.RawMessage] {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer delete(c.waiting, string(id))
	return c.waiting[string(id)]
}

// CallRaw makes a call and returns its result undecoded. If ctx ends first, the host is told to drop it.
func (c *Client) CallRaw(ctx context.Context, method string, params any) (json.RawMessage, error) {
	answer := make(chan *message[json.RawMessage], 1)
	c.mu.Lock()
	c.number++
	id := strconv.AppendUint(nil, c.number, 10)
	c.waiting[string(id)] = answer
	c.mu.Unlock()
	defer c.forget(id)

	line, err := encode(message[any]{ID: id, Method: method, Params: params})
	if err != nil {
		return nil, err
	}
	if len(line) >= MaxCall {
		return nil, errCallTooLarge
	}
	c.wire.send(line, false)
	var m *message[json.RawMessage]
	select {
	case m = <-answer:
	case <-c.gone:
		if len(answer) == 0 {
			return nil, ErrNoHost
		}
		m = <-answer
	case <-ctx.Done():
		if line, err := encode(message[any]{Method: cancelCall, Params: cancellation{ID: id}}); err == nil {
			c.wire.send(line, true)
		}
		return nil, ctx.Err()
	}
	switch {
	case m.Error == nil:
		return m.Result, nil
	case m.Error.Data == nil:
		return nil, errors.New(m.Error.Message)
	}
	return nil, m.Error.Data
}

// Call makes a typed call.
func Call[P, R any](ctx context.Context, c *Client, method Method[P, R], params P) (result R, err error) {
	raw, err := c.CallRaw(ctx, string(method), params)
	if err == nil {
		err = Unmarshal(raw, &result)
	}
	return result, err
}
