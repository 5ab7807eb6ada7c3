package link

import (
	"net"
	"sync"
)

// cork gathers the writes of one message into one system call. A WebSocket
// client masks what it sends, and would otherwise write 4 KiB at a time.
type cork struct {
	net.Conn

	mu      sync.Mutex // guards the fields below
	holders int
	held    []byte
}

func (c *cork) Write(part []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.holders == 0 {
		return c.Conn.Write(part)
	}
	c.held = append(c.held, part...)
	return len(part), nil
}

// around runs write, and then sends all that has been written. A cork without a Conn does nothing.
func (c *cork) around(write func() error) error {
	if c.Conn == nil {
		return write()
	}
	c.mu.Lock()
	c.holders++
	c.mu.Unlock()
	err := write()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.holders--; err == nil && len(c.held) > 0 {
		_, err = c.Conn.Write(c.held)
	}
	const kept = 1 << 20
	if c.held = c.held[:0]; cap(c.held) > kept {
		c.held = nil
	}
	return err
}
