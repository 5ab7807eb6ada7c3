package ipc

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"net"
	"runtime"
	"sync"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/airdress/airdress/internal/fault"
)

const (
	// MaxCall bounds a line from a client. It leaves room for the largest value with every character escaped.
	MaxCall = 1 << 20
	// maxAnswer bounds a line from the host.
	maxAnswer = 16 << 20
	// maxUnsent is how much may wait for a peer that is not reading, before hints to it are dropped.
	maxUnsent = 16 << 20
)

// JSON-RPC's own error numbers, and the one that stands for any fault.
const (
	rpcParseError = -32700
	rpcNoMethod   = -32601
	rpcBadParams  = -32602
	rpcFault      = -32000
)

// message is any line. The type of the payload is json.RawMessage when reading.
type message[T any] struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  T               `json:"params,omitzero"`
	Result  T               `json:"result,omitzero"`
	Error   *rpcError       `json:"error,omitempty"`
}

type rpcError struct {
	Code    int          `json:"code"`
	Message string       `json:"message"`
	Data    *fault.Error `json:"data"`
}

var (
	// A value of shared state is kept as it was given, even with a name twice.
	strictly = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsonv2.RejectUnknownMembers(true))
	// Bad text is left for whoever reads the parameters, who can refuse it under the call's id.
	leniently = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
)

// Unmarshal decodes JSON in one pass, where encoding/json takes two.
func Unmarshal(encoded []byte, into any) error { return jsonv2.Unmarshal(encoded, into, leniently) }

// Marshal returns value as one line of JSON, without the newline, and with no needless escapes.
func Marshal(value any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(line.Bytes(), []byte("\n")), err
}

func encode(m message[any]) ([]byte, error) {
	m.JSONRPC = "2.0"
	return Marshal(m)
}

// wire is one end of a connection. Lines that are sent together leave in one write.
type wire struct {
	conn   net.Conn
	reader *bufio.Reader

	mu      sync.Mutex // guards the fields below
	changed *sync.Cond
	unsent  []byte
	closing bool
}

func newWire(conn net.Conn) *wire {
	w := &wire{conn: conn, reader: bufio.NewReaderSize(conn, 32<<10)}
	w.changed = sync.NewCond(&w.mu)
	return w
}

var errLineTooLong = errors.New("line too long")

// readLine returns a line that is valid until the next call. It skips one that is too long.
func (w *wire) readLine(limit int) ([]byte, error) {
	var long []byte
	for size := 0; ; {
		part, err := w.reader.ReadSlice('\n')
		size += len(part)
		switch more := errors.Is(err, bufio.ErrBufferFull); {
		case err != nil && !more:
			return nil, err
		case size > limit && !more:
			return nil, errLineTooLong
		case size > limit:
		case !more && long == nil:
			return part, nil
		default:
			if long = append(long, part...); !more {
				return long, nil
			}
		}
	}
}

// send queues a line. If the peer is far behind it waits, or drops a line that is only a hint.
func (w *wire) send(line []byte, hint bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.unsent) > maxUnsent && !w.closing {
		if hint {
			return
		}
		w.changed.Wait()
	}
	if !w.closing {
		w.unsent = append(append(w.unsent, line...), '\n')
		w.changed.Broadcast()
	}
}

// flush writes until finish has been called and all is written, or the peer is gone. Then it closes the connection.
func (w *wire) flush() {
	defer w.conn.Close()
	defer w.finish()
	const keptBuffer = 256 << 10
	var batch []byte
	for {
		w.mu.Lock()
		for len(w.unsent) == 0 && !w.closing {
			w.changed.Wait()
		}
		// The sender that woke this goroutine may be the first of many that are ready to run.
		w.mu.Unlock()
		runtime.Gosched()
		w.mu.Lock()
		if cap(batch) > keptBuffer {
			batch = nil
		}
		batch, w.unsent = w.unsent, batch[:0]
		w.changed.Broadcast()
		w.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		if _, err := w.conn.Write(batch); err != nil {
			return
		}
	}
}

func (w *wire) finish() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closing = true
	w.changed.Broadcast()
}
