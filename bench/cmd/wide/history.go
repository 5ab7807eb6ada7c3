package main

import (
	"context"
	"errors"
	"time"

	"github.com/airdress/airdress/bench/internal/load"
	"github.com/airdress/airdress/bench/internal/rig"
	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/ipc"
)

// rareWord is only in a history's oldest item.
const rareWord = "aardvark"

// history times the bus's tools and a host's start, after one topic has been filled.
func history(ctx context.Context, s *scene) error {
	pair, err := rig.NewPair(ctx, s.Rig)
	if err != nil {
		return err
	}
	// The timed sessions subscribe first, so that the whole history is unread for them.
	early, leave := context.WithCancel(ctx)
	defer leave()
	for _, way := range busWays {
		if _, err := rig.Dial(early, pair.Writer.Socket, way, topic, nil); err != nil {
			return err
		}
	}
	leave()
	var oldest ipc.Posted
	if err := commandSession(pair.Reader).Call(ctx, "bus_post", rig.Fields{"topic": topic, "content": rareWord}, &oldest); err != nil {
		return err
	}
	if err := s.fillTopic(ctx, pair.Writer, pair.Reader); err != nil {
		return err
	}
	if err := s.timeTools(ctx, pair, busWays, busSteps(oldest, s.size)); err != nil {
		return err
	}
	s.notePeaks("so far")
	s.command(ctx, pair.Writer, nil, "airdress-agent device status")
	for _, command := range []string{"inbox", "context", "closeout", "todo create chore", "todo list"} {
		s.command(ctx, pair.Writer, nil, "airdress "+command+" --session-name "+viaCLI)
	}
	if err := s.phoneCatchesUp(ctx, pair.World); err != nil {
		return err
	}
	s.command(ctx, pair.Owner, nil, "airdress-agent phone devices")
	return s.restart(ctx, pair.Writer)
}

// phoneCatchesUp times the phone's first command since it was away, and gives it an hour.
func (s *scene) phoneCatchesUp(ctx context.Context, w *rig.World) error {
	return s.once("the phone's first command afterwards", viaCLI, func() error {
		_, err := w.Phone(ctx, "requests", "--timeout", "3600")
		return err
	})
}

func busSteps(oldest ipc.Posted, size int) []step {
	const text = "hello"
	mail := func(s *stage) any {
		return s.do(s.other, "bus_post", rig.Fields{"topic": topic, "content": text})["id"]
	}
	afterMail := func(arguments rig.Fields) func(*stage) rig.Fields {
		return func(s *stage) rig.Fields { mail(s); return arguments }
	}
	claim := func(s *stage) rig.Fields { return rig.Fields{"topic": topic, "name": s.fresh} }
	held := func(s *stage) rig.Fields { s.do(s.own, "bus_claim", claim(s)); return claim(s) }
	key := func(s *stage) rig.Fields { return rig.Fields{"topic": topic, "key": s.fresh} }
	put := func(s *stage) rig.Fields { return with(with(key(s), "value", 4242), "if_version", 0) }
	stored := func(s *stage) any { return s.do(s.own, "bus_state_put", put(s))["version"] }
	none, inTopic := fixed(rig.Fields{}), fixed(rig.Fields{"topic": topic})
	return []step{
		{"whoami", "", none, "approved"},
		{"bus_sessions", "", none, otherSession},
		{"bus_topics", "", none, topic},
		{"bus_read", "first page", inTopic, rareWord},
		{"bus_read", "last page", fixed(rig.Fields{"topic": topic, "after_seq": int(oldest.Seq) + max(size-20, 0)}), load.Word},
		{"bus_read", "unread", afterMail(rig.Fields{}), `"content"`},
		{"bus_wait", "", afterMail(rig.Fields{"topic": topic}), `"content"`},
		{"bus_search", "oldest item", fixed(rig.Fields{"query": rareWord}), oldest.ID.String()},
		{"bus_search", "every item", fixed(rig.Fields{"query": load.Word}), `"content"`},
		{"bus_thread", "", fixed(rig.Fields{"message_id": oldest.ID}), rareWord},
		{"bus_post", "", fixed(rig.Fields{"topic": topic, "content": text}), `"seq"`},
		{"bus_post", "to a session", fixed(rig.Fields{"to_session": otherSession, "content": text}), `"id"`},
		{"bus_reply", "", fixed(rig.Fields{"message_id": oldest.ID, "content": text}), `"seq"`},
		{"bus_ack", "", func(s *stage) rig.Fields { return rig.Fields{"message_id": mail(s)} }, ""},
		{"bus_claim", "", claim, `"granted":true`},
		{"bus_renew", "", held, ""},
		{"bus_release", "", held, ""},
		{"bus_handoff", "", func(s *stage) rig.Fields { return with(held(s), "to_session", otherSession) }, ""},
		{"bus_claims", "", inTopic, `"token"`},
		{"bus_state_put", "", put, `"version"`},
		{"bus_state_get", "", func(s *stage) rig.Fields { stored(s); return key(s) }, "4242"},
		{"bus_state_list", "", inTopic, `"key"`},
		{"bus_state_delete", "", func(s *stage) rig.Fields { return with(key(s), "if_version", stored(s)) }, ""},
		{"bus_topic_policy", "", inTopic, ""},
	}
}

func with(arguments rig.Fields, name string, value any) rig.Fields {
	arguments[name] = value
	return arguments
}

// catchUp times a host that was stopped while a topic was filled, and then checks that it holds every item.
func catchUp(ctx context.Context, s *scene) error {
	pair, err := rig.NewPair(ctx, s.Rig)
	if err != nil {
		return err
	}
	pair.Reader.Host.Stop()
	if err := s.fillTopic(ctx, pair.Writer, pair.Writer); err != nil {
		return err
	}
	var session rig.Session
	if err := s.once("host start to the newest item read", viaSocket, func() error {
		if err := pair.Reader.Serve(ctx); err != nil {
			return err
		}
		// A read waits for the device to catch up, and may time out on the way.
		return persist(ctx, 5*rig.Patience, func() (err error) {
			if session, err = rig.Dial(ctx, pair.Reader.Socket, "late", topic, nil); err != nil {
				return err
			}
			var page bus.Page
			err = session.Call(ctx, "bus_read", ipc.Read{Topic: topic, AfterSeq: uint64(s.size - 1)}, &page)
			if err == nil && len(page.Items) == 0 {
				err = errors.New("the newest item never came")
			}
			return err
		})
	}); err != nil {
		return err
	}
	s.notePeaks("after catching up")
	return s.once("reading it all, 100 at a time", viaSocket, func() error {
		ledger := load.NewLedger(fillers, bodySize)
		ledger.Patience = 0
		for page := (bus.Page{More: true}); page.More; {
			if err := session.Call(ctx, "bus_read", ipc.Read{Topic: topic, AfterSeq: page.NextAfterSeq, Limit: new(100)}, &page); err != nil {
				return err
			}
			for _, item := range page.Items {
				ledger.Arrived([]byte(item.Content))
			}
		}
		_, err := ledger.Await(ctx, s.size)
		return err
	})
}

// persist repeats work until it succeeds, and returns its last error once patience has run out.
func persist(ctx context.Context, patience time.Duration, work func() error) error {
	for more := load.For(patience); ; time.Sleep(2 * time.Millisecond) {
		if err := work(); err == nil || ctx.Err() != nil || !more() {
			return err
		}
	}
}

// idle watches two hosts, an editor's server and the operator after some use.
func idle(ctx context.Context, s *scene) error {
	pair, err := rig.NewPair(ctx, s.Rig)
	if err != nil {
		return err
	}
	if _, err := pair.Reader.Editor(ctx, "editor", topic, nil); err != nil {
		return err
	}
	if err := s.fillTopic(ctx, pair.Writer, pair.Reader); err != nil {
		return err
	}
	s.notePeaks("so far")
	return s.noteIdle(ctx)
}
