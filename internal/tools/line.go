package tools

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/ipc"
)

// line is a session's connection to one airdress's host, dialled again whenever it breaks.
type line struct {
	config  Config
	profile profile.Profile

	dialling sync.Mutex // held while conn is replaced, and guards upgraded and failed
	upgraded bool
	// failed is when a host last would not start.
	failed time.Time
	conn   atomic.Pointer[ipc.Client]

	mu      sync.Mutex // guards the fields below, which carry the session over to the next host
	joined  bool
	holding map[ipc.ClaimName]uint64
	// pushed is the last position pushed of each topic and conversation.
	pushed map[string]uint64
}

func newLine(config Config, p profile.Profile) *line {
	return &line{config: config, profile: p, pushed: map[string]uint64{}, holding: map[ipc.ClaimName]uint64{}}
}

// current returns the connection, or nil if it has ended.
func (l *line) current() *ipc.Client {
	conn := l.conn.Load()
	if conn == nil {
		return nil
	}
	select {
	case <-conn.Done():
		return nil
	default:
		return conn
	}
}

// connect returns the connection, and waits for a host if there is none.
func (l *line) connect(ctx context.Context) (conn *ipc.Client, err error) {
	if l.config.NoWait {
		return l.reach(ctx, 0)
	}
	err = ipc.Await(ctx, l.config.StateDir, func() error {
		conn, err = l.reach(ctx, 0)
		return err
	})
	return conn, err
}

// reach returns the connection. It starts a host if none runs, or if this release's would replace the one that does.
// After a host that would not start, it starts none for the length of rest.
func (l *line) reach(ctx context.Context, rest time.Duration) (*ipc.Client, error) {
	l.dialling.Lock()
	defer l.dialling.Unlock()
	if conn := l.current(); conn != nil {
		return conn, nil
	}
	ctx, cancel := context.WithTimeout(ctx, l.config.Timeout)
	defer cancel()
	conn, err := l.dial(ctx)
	outdated := fault.Is(err, fault.VersionMismatch) || err == nil && (ipc.Welcome{Release: l.config.Release, Spawned: true}).Replaces(conn.Host)
	if l.config.NoSpawn || time.Since(l.failed) < rest || !errors.Is(err, ipc.ErrNoHost) && (!outdated || l.upgraded) {
		return conn, err
	}
	// A host that was stopped to be restarted gets a moment to come back first.
	if l.conn.Load() != nil && !outdated {
		time.Sleep(restartGrace)
		if conn, err = l.dial(ctx); !errors.Is(err, ipc.ErrNoHost) {
			return conn, err
		}
	}
	l.upgraded = l.upgraded || outdated
	if _, err := spawn(ctx, l.config, l.profile, "serve", "--spawned"); err != nil && l.current() == nil {
		l.failed = time.Now()
		return nil, err
	}
	if conn := l.current(); conn != nil {
		return conn, nil
	}
	return l.dial(ctx)
}

const (
	// restartGrace is more than a standby host takes to listen.
	restartGrace = 100 * time.Millisecond
	// restAfterFailure is needed because a host that gives up changes the socket, which is the cue to try again.
	restAfterFailure = time.Minute
)

// dial needs l.dialling.
func (l *line) dial(ctx context.Context) (*ipc.Client, error) {
	path, err := ipc.SocketPath(l.config.StateDir, l.profile.Key())
	if err != nil {
		return nil, err
	}
	hello := l.config.Hello
	if earlier := l.conn.Load(); earlier != nil {
		earlier.Close()
		l.mu.Lock()
		hello.Pushed, hello.Join = maps.Clone(l.pushed), hello.Join || l.joined
		for name, token := range l.holding {
			hello.Holding = append(hello.Holding, ipc.Holding{ClaimName: name, Token: token})
		}
		l.mu.Unlock()
	}
	conn, err := ipc.Dial(ctx, path, hello, l.onPush)
	if err != nil {
		return nil, err
	}
	if l.conn.Store(conn); !conn.Host.Spawned {
		l.failed = time.Time{} // a person has been at work, perhaps joining
	}
	if l.config.OnConnect != nil {
		l.config.OnConnect()
	}
	return conn, nil
}

// note remembers what a call's result says of the session.
func (l *line) note(tool *Tool, result json.RawMessage, err error) {
	if err != nil || !tool.Writes && tool.Name != string(ipc.BusWait) || tool.Family() != "bus" || WasDry(result) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.joined = true
	var grant ipc.Grant
	switch tool.Name {
	case string(ipc.BusClaim):
		if json.Unmarshal(result, &grant) == nil && grant.Granted {
			l.holding[grant.ClaimName] = grant.Token
		}
	case string(ipc.BusRelease), string(ipc.BusHandoff):
		if json.Unmarshal(result, &grant) == nil {
			delete(l.holding, grant.ClaimName)
		}
	}
}

func (l *line) onPush(method string, params json.RawMessage) {
	var about struct {
		ipc.Holding
		Conversation string `json:"conversation_id"`
		Seq          uint64 `json:"seq"`
	}
	if json.Unmarshal(params, &about) == nil {
		l.mu.Lock()
		switch {
		case method == ipc.PushAIRC:
			l.pushed[ipc.AIRCLog] = about.Seq
		case about.Seq > 0:
			l.pushed[about.Topic+about.Conversation] = about.Seq
		case method == ipc.PushHanded:
			l.holding[about.ClaimName] = about.Token
		case method == ipc.PushLost && l.holding[about.ClaimName] == about.Token:
			delete(l.holding, about.ClaimName)
		}
		l.mu.Unlock()
	}
	if l.config.OnPush != nil {
		l.config.OnPush(method, params)
	}
}

func (l *line) close() {
	if conn := l.conn.Load(); conn != nil {
		conn.Close()
	}
}
