package rig

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strconv"
	"sync"

	"github.com/segmentio/encoding/json"
)

// ErrAbsent means that the binary has no such method, tool or command.
var ErrAbsent = errors.New("absent")

// OnPush hears a notification. Its parameters are valid only until it returns.
type OnPush func(params []byte)

// rpc is a pipelined client of JSON-RPC lines, which the socket and MCP both speak. Unlike
// package ipc's it copies no notification, because it shares its cores with what it measures.
type rpc struct {
	out  io.Writer
	gone chan struct{}
	why  error // set before gone is closed

	mu            sync.Mutex // guards the fields below
	number        uint64
	waiting       map[uint64]chan answer
	unsent, spare []byte
	sending       bool
}

type answer struct {
	result []byte
	err    error
}

func newRPC(in io.ReadCloser, out io.Writer, onPush OnPush) *rpc {
	c := &rpc{out: out, gone: make(chan struct{}), waiting: map[uint64]chan answer{}}
	go func() {
		defer close(c.gone)
		defer in.Close()
		lines := bufio.NewScanner(in)
		lines.Buffer(make([]byte, 64<<10), 16<<20)
		for c.why == nil && lines.Scan() {
			c.why = c.receive(lines.Bytes(), onPush)
		}
		c.why = cmp.Or(c.why, lines.Err(), io.EOF)
	}()
	return c
}

// decode is json.Unmarshal, with strings that point into text.
func decode(text []byte, into any) error {
	_, err := json.Parse(text, into, json.ZeroCopy)
	return err
}

func (c *rpc) receive(line []byte, onPush OnPush) error {
	const noMethod = -32601
	var m struct {
		ID     uint64          `json:"id"`
		Params json.RawMessage `json:"params"`
		Result json.RawMessage `json:"result"`
		Error  *struct {
			Code    int    `json:"code"`
			Message string `json:"message"`
		} `json:"error"`
	}
	if err := decode(line, &m); err != nil {
		return err
	}
	a := answer{result: bytes.Clone(m.Result)}
	if m.Error != nil && m.Error.Code == noMethod {
		a.err = ErrAbsent
	} else if m.Error != nil {
		a.err = fmt.Errorf("%s (%d)", m.Error.Message, m.Error.Code)
	}
	if m.ID == 0 {
		if onPush != nil && m.Params != nil {
			onPush(m.Params)
		}
		return a.err
	}
	c.mu.Lock()
	caller, found := c.waiting[m.ID]
	delete(c.waiting, m.ID)
	c.mu.Unlock()
	if !found {
		return fmt.Errorf("call %d was answered, and is not waiting", m.ID)
	}
	caller <- a
	return nil
}

// send writes a call, or a notification if nobody waits. Lines that come during a write leave together.
func (c *rpc) send(method string, params []byte, waiter chan answer) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	line := append(c.unsent, `{"jsonrpc":"2.0",`...) //nolint:gocritic // it becomes c.unsent below
	if waiter != nil {
		c.number++
		c.waiting[c.number] = waiter
		line = append(strconv.AppendUint(append(line, `"id":`...), c.number, 10), ',')
	}
	c.unsent = fmt.Appendf(line, `"method":%q,"params":%s}`+"\n", method, params)
	if c.sending {
		return nil
	}
	for c.sending = true; len(c.unsent) > 0 && err == nil; {
		if len(c.waiting) > 1 { // as gRPC does for etcd, let callers that are ready go along
			c.mu.Unlock()
			runtime.Gosched()
			c.mu.Lock()
		}
		batch := c.unsent
		c.unsent = c.spare[:0]
		c.mu.Unlock()
		_, err = c.out.Write(batch)
		c.mu.Lock()
		c.spare = batch
	}
	c.sending = false
	return err
}

func (c *rpc) call(ctx context.Context, method string, params []byte) ([]byte, error) {
	waiter := make(chan answer, 1)
	if err := c.send(method, params, waiter); err != nil {
		return nil, err
	}
	select {
	case a := <-waiter:
		return a.result, a.err
	case <-c.gone:
		return nil, fmt.Errorf("the connection ended: %w", c.why)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
