package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/airdress/airdress/internal/checkout"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/ipc"
)

// Config says whose session a Client is, and where its device is.
type Config struct {
	// StateDir is the device's folder, and SignIns the folder of the machine's sign-ins.
	StateDir, SignIns string
	// Airdress is the one that a call uses unless it names another.
	Airdress string
	Override link.Endpoint
	Hello    ipc.Hello
	Timeout  time.Duration
	// Dir is where relative paths start. LiteralPaths means that none is a glob.
	Dir          string
	LiteralPaths bool
	// NoSpawn keeps the client from starting a host, and NoWait from waiting for one.
	NoSpawn, NoWait bool
	// Release is this binary's, and Harness the editor's name.
	Release, Harness string
	ReadOnly         bool
	// OnPush gets the host's notifications, in order.
	OnPush func(method string, params json.RawMessage)
	// OnConnect is called for each host that is reached. It must not block.
	OnConnect func()
	Log       *slog.Logger
}

// ErrReadOnly is the refusal of a write by a ReadOnly client.
var ErrReadOnly = fault.New(fault.NotEnabled, "this session was started with --read-only").
	WithHint("the owner can remove that flag from the editor's MCP settings")

// Client is one session. It runs tools through the device's host, and outlasts
// the host's restarts. It is safe for concurrent use.
type Client struct {
	config Config
	finder checkout.Finder
	closes atomic.Int64

	mu sync.Mutex // guards lines
	// lines is by the name that a call gave. Names of one airdress share a line.
	lines map[string]*line
}

// NewClient returns a client that connects when it is first used.
func NewClient(config Config) *Client {
	config.Hello.TimeoutSeconds = config.Timeout.Seconds()
	if config.Hello.Editor == (protocol.ID{}) && !config.Hello.Detached {
		config.Hello.Editor = protocol.NewID(protocol.At(time.Now()))
	}
	return &Client{config: config, finder: checkout.Finder{Dir: config.Dir}, lines: map[string]*line{}}
}

// Close ends the session, and the calls that are in flight.
func (c *Client) Close() {
	c.closes.Add(1)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, l := range c.lines {
		l.close()
	}
}

// line returns the line to an airdress's host. It is nil if this machine has no device there.
func (c *Client) line(name string) (*line, profile.Profile, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	name = cmp.Or(name, c.config.Airdress)
	if l := c.lines[name]; l != nil && l.current() != nil {
		return l, l.profile, nil
	}
	p, err := profile.Select(name, c.config.SignIns, c.config.StateDir)
	if err != nil {
		return nil, p, err
	}
	if _, joined, err := profile.Lookup(c.config.StateDir, p.Airdress); !joined {
		return nil, p, err
	}
	for _, l := range c.lines {
		if l.profile.Airdress == p.Airdress {
			c.lines[name] = l
			return l, p, nil
		}
	}
	c.lines[name] = newLine(c.config, p)
	return c.lines[name], p, nil
}

// HasDevice reports whether this machine has a device in the airdress.
func (c *Client) HasDevice() bool {
	l, _, _ := c.line("")
	return l != nil
}

// Host connects, and returns what the host says of itself.
func (c *Client) Host(ctx context.Context) (ipc.Welcome, error) {
	l, _, err := c.line("")
	if l == nil {
		return ipc.Welcome{}, cmp.Or(err, error(errNeedsDevice))
	}
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	conn, err := l.connect(ctx)
	if err != nil {
		return ipc.Welcome{}, err
	}
	return conn.Host, nil
}

// Call runs a tool. While the host is away it waits, and a write is repeated under the same id.
func (c *Client) Call(ctx context.Context, tool *Tool, arguments Arguments) (json.RawMessage, error) {
	l, p, err := c.line(arguments.Text(paramAirdress))
	if err != nil {
		return nil, err
	}
	if c.config.ReadOnly && tool.Changes(arguments) {
		return nil, ErrReadOnly
	}
	given := arguments
	arguments = Arguments{}
	maps.Copy(arguments, given)
	delete(arguments, paramAirdress)
	if tool.Name == DeviceJoin {
		return c.joinDevice(ctx, p, arguments)
	}
	if l == nil {
		return c.withoutDevice(ctx, p, tool, arguments)
	}
	if err := c.resolvePaths(ctx, arguments); err != nil {
		return nil, err
	}
	if tool.Writes && arguments[paramKey] == nil {
		arguments.Set("write_id", protocol.NewID(protocol.At(time.Now())))
	}
	closes := c.closes.Load()
	for sent := false; ; sent = true {
		waiting, cancel := context.WithTimeout(ctx, c.config.Timeout)
		conn, err := l.connect(waiting)
		cancel()
		if sent && tool.Writes && errors.Is(err, ipc.ErrNoHost) {
			return nil, fault.New(fault.OutcomeUnknown, "the device's host stopped during the write, which may or may not have been stored")
		} else if err != nil {
			return nil, err
		}
		if result, err := conn.CallRaw(ctx, tool.Name, arguments); !errors.Is(err, ipc.ErrNoHost) || c.closes.Load() != closes {
			l.note(tool, result, err)
			return result, err
		}
	}
}

// resolvePaths turns paths on this machine into paths of their repository.
func (c *Client) resolvePaths(ctx context.Context, arguments Arguments) error {
	var paths []string
	if _ = json.Unmarshal(arguments[paramPaths], &paths); len(paths) == 0 {
		return nil
	}
	resolved, err := c.finder.Resolve(ctx, paths, c.config.LiteralPaths)
	arguments.Set(paramPaths, resolved.Paths)
	arguments.Set("repository", resolved.Repository)
	arguments.Set("literal", resolved.Literal)
	return err
}

// Run is Call for a typed method, with arguments that Go values spell.
func Run[P, R any](ctx context.Context, c *Client, method ipc.Method[P, R], arguments map[string]any) (result R, err error) {
	tool := Named(string(method))
	parsed, err := tool.Parse(encode(arguments))
	if err != nil {
		return result, err
	}
	encoded, err := c.Call(ctx, tool, parsed)
	if err == nil {
		err = json.Unmarshal(encoded, &result)
	}
	return result, err
}

// Stay keeps the session connected to its host until ctx ends, from the moment that there is one.
func (c *Client) Stay(ctx context.Context) {
	for ctx.Err() == nil {
		var conn *ipc.Client
		err := ipc.Await(ctx, c.config.StateDir, func() error {
			l, _, err := c.line("")
			if l == nil {
				c.config.Log.Debug("there is no device yet", "error", err)
				return ipc.ErrNoHost
			}
			// A host that will not start is reported by the next tool call. Until then only a change is worth another try.
			if conn, err = l.reach(ctx, restAfterFailure); err != nil {
				c.config.Log.Debug("cannot connect to the host", "error", err)
				return ipc.ErrNoHost
			}
			return nil
		})
		if err != nil {
			c.config.Log.Debug("cannot watch for a host", "error", err)
			select {
			case <-time.After(c.config.Timeout):
			case <-ctx.Done():
			}
			continue
		}
		select {
		case <-conn.Done():
		case <-ctx.Done():
		}
	}
}
