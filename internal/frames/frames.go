// Package frames reads WebSocket messages without allocating for each.
package frames

import (
	"bytes"
	"context"
	"sync"

	"github.com/coder/websocket"

	"github.com/airdress/airdress/internal/protocol"
)

// buffers is shared, so that an idle connection holds none.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Read waits for the next message and decodes it. size is negative if the connection failed, and not the decoding.
func Read[T any](socket *websocket.Conn) (value T, size int, err error) {
	_, message, err := socket.Reader(context.Background())
	if err != nil {
		return value, -1, err
	}
	buffer := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	buffer.Reset()
	if _, err := buffer.ReadFrom(message); err != nil {
		return value, -1, err
	}
	value, err = protocol.Decode[T](buffer.Bytes()) // which copies what it keeps
	return value, buffer.Len(), err
}
