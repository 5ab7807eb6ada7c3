package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/bench/internal/load"
	"github.com/airdress/airdress/bench/internal/rig"
)

const (
	viaHTTP = "http"

	// The handles of the device, and of the guest that is timed.
	agentHandle, visitorHandle = "our_agent", "visitor"
	// messagesEach is what a guest of the crowd writes, which is within its burst of requests.
	messagesEach = 160
)

// guest returns a session whose tools are a registry's routes, such as "GET /api/presence".
func guest(registry, token string) rig.Session {
	return func(ctx context.Context, route string, body []byte) ([]byte, error) {
		method, path, _ := strings.Cut(route, " ")
		if method == http.MethodGet {
			body = nil
		}
		request, err := http.NewRequestWithContext(ctx, method, registry+path, bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		if request.Header.Set("Content-Type", "application/json"); token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		if body, err = io.ReadAll(response.Body); err == nil && response.StatusCode >= http.StatusMultipleChoices {
			err = fmt.Errorf("%s: %s", response.Status, body)
		}
		return body, err
	}
}

// guests times the AIRC registry and a device's tools for it, after a crowd has written to both the device and one guest.
func guests(ctx context.Context, s *scene) error {
	pair, err := rig.NewPair(ctx, s.Rig, "--airc", "open")
	if err != nil {
		return err
	}
	if err := approved(ctx, pair.World, pair.Writer, "airc", "claim", agentHandle); err != nil {
		return err
	}
	var registering stopwatch
	pace := time.Tick(time.Second / airc.RegisterRate)
	// join registers a guest, to which the owner consents. After a failure, registering has the error.
	join := func(handle string) rig.Session {
		var given rig.Fields
		<-pace
		registering.time(func() error {
			return guest(pair.URL, "").Call(ctx, "POST /api/presence", rig.Fields{"action": "register", "username": handle}, &given)
		})
		if registering.err == nil {
			registering.err = approved(ctx, pair.World, pair.Writer, "airc", "accept", handle)
		}
		return guest(pair.URL, given.Text("token"))
	}
	rig.Progress("%s %d: writing the history", s.scenario, s.size)
	visitor, on, text := join(visitorHandle), &stage{ctx: ctx}, strings.Repeat("x", bodySize)
	for _, handle := range labels("guest", s.size-1) {
		one := join(handle)
		on.do(visitor, "POST /api/consent", rig.Fields{"action": "accept", "handle": handle})
		for range messagesEach / 2 {
			on.do(one, "POST /api/messages", rig.Fields{"to": visitorHandle, "text": text})
			on.do(one, "POST /api/messages", rig.Fields{"to": agentHandle, "text": text})
		}
		if err := cmp.Or(registering.err, on.err); err != nil {
			return err
		}
	}
	registering.times = nil
	for _, handle := range labels("late", s.repeats) {
		join(handle)
	}
	s.noteMedian("register", viaHTTP, &registering)

	for _, route := range []struct {
		what string
		step
	}{
		{"heartbeat", step{"POST /api/presence", "", fixed(rig.Fields{"action": "heartbeat"}), "expiresIn"}},
		{"presence", step{"GET /api/presence", "", fixed(nil), "guest0"}},
		{"send", step{"POST /api/messages", "", fixed(rig.Fields{"to": agentHandle, "text": text}), `"status":"delivered"`}},
		{"poll, newest page", step{"GET /api/messages", "", fixed(nil), text}},
		{"poll, nothing new", step{fmt.Sprint("GET /api/messages?since=", time.Now().Add(time.Minute).UnixMilli()), "", fixed(nil), `"messages":[]`}},
	} {
		var w stopwatch
		for range s.repeats {
			route.call(&w, &stage{ctx: ctx, own: visitor}, route.prepare(nil))
		}
		s.noteMedian(route.what, viaHTTP, &w)
	}
	pair.Writer.MCPFlags = []string{"--tools", "airc"}
	fromVisitor := func(on *stage) rig.Fields {
		on.do(visitor, "POST /api/messages", rig.Fields{"to": agentHandle, "text": text})
		return rig.Fields{}
	}
	if err := s.timeTools(ctx, pair, chatWays, []step{
		{"airc_status", "", fixed(rig.Fields{}), "guest0"},
		{"airc_who", "", fixed(rig.Fields{}), "guest0"},
		{"airc_send", "", fixed(rig.Fields{"to": visitorHandle, "text": text}), `"status":"delivered"`},
		{"airc_read", "one thread", fixed(rig.Fields{"with": "guest0"}), text},
		{"airc_read", "unread", fromVisitor, text},
	}); err != nil {
		return err
	}
	for _, line := range []string{"status", "who", "send visitor hello", "read guest0"} {
		s.command(ctx, pair.Writer, nil, "airdress airc "+line)
	}
	s.command(ctx, pair.Owner, nil, "airdress-agent phone airc ls")
	if err := s.thereAndBack(ctx, pair.Writer, visitor); err != nil {
		return err
	}
	s.notePeaks("so far")
	return s.restart(ctx, pair.Writer)
}

// thereAndBack times a guest's message to an editor session, and the session's answer until the guest has polled it.
func (s *scene) thereAndBack(ctx context.Context, m *rig.Machine, visitor rig.Session) error {
	editor, err := m.Editor(ctx, viaMCP, topic, nil)
	if err != nil {
		return err
	}
	defer editor.Stop()
	poll := "GET /api/messages"
	exchange := func(text string) error {
		on := &stage{ctx: ctx}
		on.do(visitor, "POST /api/messages", rig.Fields{"to": agentHandle, "text": text})
		for more := load.For(rig.Patience); on.err == nil && !holds(on.do(editor.Call, "airc_read", rig.Fields{"wait_seconds": 1}), text); {
			if !more() {
				return errors.New("the guest's message never reached the editor")
			}
		}
		on.do(editor.Call, "airc_send", rig.Fields{"to": visitorHandle, "text": text})
		page := on.do(visitor, poll, nil)
		if on.err == nil && !holds(page, text) {
			return errors.New("the answer never reached the guest")
		}
		poll = fmt.Sprintf("GET /api/messages?since=%.0f", page["next_since"])
		return on.err
	}
	w := stopwatch{err: exchange("catching up")}
	for _, text := range labels("ping", s.repeats) {
		w.time(func() error { return exchange(text) })
	}
	s.noteMedian("guest to editor session and back", viaMCP, &w)
	return nil
}

func holds(page rig.Fields, text string) bool {
	return strings.Contains(fmt.Sprint(page["messages"]), text)
}
