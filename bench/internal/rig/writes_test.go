package rig

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/airdress/airdress/bench/internal/load"
	"github.com/airdress/airdress/ipc"
)

// referee is one connection to a socket. It decides claims and state, and pushes each change back.
type referee struct {
	peer *ipc.Peer

	mu       sync.Mutex // guards the fields below
	seq      uint64
	versions map[string]uint64
	held     map[string]bool
}

func (r *referee) Close() {}

func (r *referee) Call(_ context.Context, method string, params json.RawMessage) (any, error) {
	var call struct {
		Key, Name string
		IfVersion uint64 `json:"if_version"`
	}
	if err := json.Unmarshal(params, &call); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seq++
	kind := "claim"
	switch {
	case method == "hello" || method == "whoami":
		return ipc.Self{OnBus: true}, nil
	case method == "bus_post":
		return nil, ipc.ErrNoMethod
	case method == "bus_state_put" && call.IfVersion == r.versions[call.Key]:
		kind, r.versions[call.Key] = "state", r.seq
	case method == "bus_claim" && r.held[call.Name]:
		return Fields{"granted": false}, nil
	case method == "bus_claim" || method == "bus_release" && r.held[call.Name]:
		r.held[call.Name] = !r.held[call.Name]
	default:
		return nil, errors.New("conflict")
	}
	push, err := ipc.NewPush(ipc.PushItem, Fields{"kind": kind, "seq": r.seq})
	r.peer.Notify(push)
	return Fields{"granted": true, "version": r.seq}, err
}

func dialReferee(t *testing.T, onPush OnPush) Session {
	t.Helper()
	socket := filepath.Join(t.TempDir(), "s")
	server, err := ipc.Serve(t.Context(), socket, slog.New(slog.DiscardHandler), func(peer *ipc.Peer) ipc.Handler {
		return &referee{peer: peer, versions: map[string]uint64{}, held: map[string]bool{}}
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	s, err := Dial(t.Context(), socket, "test", "topic", onPush)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestWriters(t *testing.T) {
	for kind, writer := range map[string]func(Session, string, string) load.Write{"state": Session.Setter, "claim": Session.Claimer} {
		ledger := load.NewLedger(0, 256)
		s := dialReferee(t, Changes(ledger, kind))
		var writes []load.Write
		for _, key := range strings.Split("abcdefgh", "") {
			writes = append(writes, writer(s, "topic", key))
		}
		if result, err := load.New(ledger, writes...).Flood(t.Context(), load.Times(500)); err != nil || result.Writes != 500 {
			t.Errorf("%s: %d writes, and %v", kind, result.Writes, err)
		}
		if err := writer(s, "topic", "contested")(t.Context(), nil); err != nil {
			t.Error(err)
		}
		if writer(s, "topic", "contested")(t.Context(), nil) == nil {
			t.Errorf("%s: a write that lost was counted", kind)
		}
	}
}

func TestAbsent(t *testing.T) {
	if err := dialReferee(t, nil).Poster("topic")(t.Context(), nil); !errors.Is(err, ErrAbsent) {
		t.Errorf("an unknown method gave %v", err)
	}
}
