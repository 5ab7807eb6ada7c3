package frames

import (
	"bufio"
	"bytes"
	"cmp"
	"net"
	"net/http"
	"sync"
)

// mostHeld bounds what a Cork holds before it sends.
const mostHeld = 256 << 10

// Cork gathers writes into one system call. The WebSocket library would make one for
// every 4 KiB that a client masks, and two for each message of a server.
type Cork struct {
	net.Conn

	mu      sync.Mutex // guards the fields below
	holders int
	held    *bytes.Buffer
}

func (c *Cork) Write(part []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.holders == 0 {
		return c.Conn.Write(part)
	}
	if c.held == nil {
		c.held = takeBuffer()
	}
	if c.held.Write(part); c.held.Len() < mostHeld {
		return len(part), nil
	}
	return len(part), c.flush()
}

// Around runs write, and then sends all that has been written. A Cork without a Conn does nothing.
func (c *Cork) Around(write func() error) error {
	if c.Conn == nil {
		return write()
	}
	c.mu.Lock()
	c.holders++
	c.mu.Unlock()
	err := write()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.holders--
	return cmp.Or(err, c.flush())
}

// flush needs c.mu.
func (c *Cork) flush() error {
	if c.held == nil {
		return nil
	}
	_, err := c.held.WriteTo(c.Conn)
	buffers.Put(c.held)
	c.held = nil
	return err
}

// Behind returns w with the Cork put in front of the connection that is taken over from it.
func (c *Cork) Behind(w http.ResponseWriter) http.ResponseWriter { return corking{w, c} }

type corking struct {
	http.ResponseWriter
	cork *Cork
}

// Hijack implements http.Hijacker.
func (w corking) Hijack() (_ net.Conn, buffered *bufio.ReadWriter, err error) {
	if w.cork.Conn, buffered, err = http.NewResponseController(w.ResponseWriter).Hijack(); err != nil {
		return nil, nil, err
	}
	buffered.Writer.Reset(w.cork)
	return w.cork, buffered, nil
}
