package bus_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
	. "github.com/airdress/airdress/internal/testnet"
)

func addPayloads(f *testing.F) {
	for _, p := range []bus.Payload{
		{Kind: bus.KindMessage, Topic: "general", Content: "hello", Data: []byte(`{"a":1}`)},
		{Kind: bus.KindMessage, Topic: bus.Direct, Content: "hello", To: bus.Address{Name: "web"}},
		{Kind: bus.KindAck, Topic: bus.Direct, Parent: protocol.ID{1}, AckState: bus.Handled},
		{Kind: bus.KindClaim, Topic: "general", Name: "schema", Place: bus.Place{Paths: []string{"db/a"}}},
		{Kind: bus.KindState, Topic: "general", Name: "plan", Data: []byte("1")},
		{Kind: bus.KindSession, Topic: bus.Directory, Topics: []string{"general"}},
		{Kind: bus.KindBoxed, Topic: bus.Direct, Box: &bus.Box{Keys: map[protocol.ID][]byte{{}: {1}}, Nonce: make([]byte, 24)}},
	} {
		p.From, p.Label = "api", "label"
		f.Add(protocol.Encode(p))
	}
}

// FuzzPayloads checks that the names in an accepted payload are safe to show unquoted, and that no made-up box opens.
func FuzzPayloads(f *testing.F) {
	addPayloads(f)
	key := secret.New()
	f.Fuzz(func(t *testing.T, plaintext []byte) {
		for _, act := range []*protocol.Act{nil, {Verb: protocol.Claim}, {Verb: protocol.Handoff}, {Verb: protocol.Put}, {Verb: protocol.SetPolicy}} {
			p, err := bus.Decode(&protocol.Header{Kind: protocol.KindSealed, Act: act}, plaintext)
			if err != nil {
				continue
			}
			Equal(t, Must(bus.ParseSession(p.From))(t), p.From)
			Equal(t, protocol.IsOneLine(p.Topic+p.Label+p.To.Name+p.Fence+strings.Join(p.Place.Paths, "")), true)
			Equal(t, p.Data == nil || json.Valid(p.Data), true)
			if p.Kind == bus.KindBoxed {
				inner, _ := bus.Unbox(p, protocol.ID{1}, protocol.ID{}, func(protocol.ID) secret.Key { return key })
				Equal(t, inner, nil)
			}
		}
	})
}

// FuzzBoxes has a member box any payload. It opens only as a direct message, for its reader, and from its writer.
func FuzzBoxes(f *testing.F) {
	addPayloads(f)
	key, writer, reader, other := secret.New(), protocol.ID{1}, protocol.ID{2}, protocol.ID{3}
	shared := func(protocol.ID) secret.Key { return key }
	f.Fuzz(func(t *testing.T, plaintext []byte) {
		p, err := protocol.Decode[bus.Payload](plaintext)
		if err != nil {
			return
		}
		outer := bus.Boxed(&p, writer, []protocol.ID{reader}, shared)
		_, err = bus.Unbox(&outer, writer, reader, shared)
		Equal(t, err == nil, p.Check() == nil && p.Topic == bus.Direct && p.Fence == "" && (p.Kind == bus.KindMessage || p.Kind == bus.KindAck))
		Equal(t, Must(bus.Unbox(&outer, writer, other, shared))(t), nil)
		Equal(t, Failure(bus.Unbox(&outer, other, reader, shared)) != nil, true)
	})
}

// FuzzLedger runs any header on any snapshot. A refusal changes nothing, no header
// takes a live claim from another session, and the result can be saved and read again.
func FuzzLedger(f *testing.F) {
	const now = 1000
	name, path := protocol.ID{1}, [][]byte{make([]byte, 16)}
	lease := &bus.Lease{Name: name, Token: 1, TTL: 60, Expires: now + 1, Paths: path}
	snapshot := protocol.Encode(bus.Snapshot{Ledger: bus.Ledger{
		Claims: map[protocol.ID]*bus.Lease{name: lease}, Queue: []*bus.Lease{lease}, State: map[protocol.ID]protocol.Head{name: {Seq: 1}},
	}})
	for verb := range protocol.Checkpoint + 2 {
		for _, device := range []protocol.ID{{}, {2}} {
			act := &protocol.Act{Verb: verb, Name: name, Expect: 1, TTL: 60, Ticket: protocol.ID{3}, Paths: path}
			f.Add(snapshot, protocol.Encode(protocol.Header{Kind: protocol.KindSealed, Device: device, Act: act}))
		}
	}
	f.Fuzz(func(t *testing.T, snapshot, header []byte) {
		s, err := bus.DecodeSnapshot(snapshot)
		h, malformed := protocol.Decode[protocol.Header](header)
		if err != nil || malformed != nil {
			return
		}
		before := Must(bus.DecodeSnapshot(snapshot))(t)
		err = s.Ledger.Check(&h, false, now)
		Equal(t, s.Digest(), before.Digest())
		if err != nil {
			return
		}
		s.Ledger.Apply(&h, protocol.Head{Seq: 9}, now)
		Equal(t, s.Ledger.Policy, before.Ledger.Policy)
		for name, held := range before.Ledger.Claims {
			if held.Live(now) && (held.Taker.Device != h.Device || held.Taker.Session != h.Session) {
				Same(t, protocol.Encode(s.Ledger.Claims[name]), protocol.Encode(held)...)
			}
		}
		saved := Must(bus.DecodeSnapshot(protocol.Encode(s)))(t)
		Equal(t, saved.Digest(), s.Digest())
	})
}

// FuzzNames checks that a name, once read, is read as itself.
func FuzzNames(f *testing.F) {
	for _, seed := range []string{" General ", "a,b; c", "#direct", "Fix  the\tİ", "-.-", "HANDLED"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, parse := range []func(string) (string, error){bus.ParseTopic, bus.ParseSession, bus.ParseClaim, bus.ParseKey, bus.ParseAckState} {
			if name, err := parse(text); err == nil {
				Equal(t, Must(parse(" "+name+"\r\n"))(t), name)
				Equal(t, protocol.IsOneLine(name), true)
			}
		}
		if topics, err := bus.ParseTopics(text); err == nil {
			Same(t, Must(bus.ParseTopics(topics...))(t), topics...)
			Equal(t, slices.Contains(topics, bus.Direct) || slices.Contains(topics, bus.Directory), false)
		}
		Equal(t, Must(bus.ParseSession(bus.SessionNameFrom(text)))(t), bus.SessionNameFrom(text))
	})
}

func FuzzMentions(f *testing.F) {
	f.Add("@API, @web- and me@example.org")
	f.Add("@-")
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range bus.Mentions(text) {
			Equal(t, name != "" && strings.Contains(strings.ToLower(text), "@"+name), true)
		}
		Equal(t, slices.Contains(bus.Mentions("@Api "+text), "api"), true)
	})
}

// FuzzPaths checks that a path which can be claimed does not climb, and collides with what is in it.
func FuzzPaths(f *testing.F) {
	for _, seed := range []string{`src\a/../*.go`, "../up", "a//B/", "", "/etc"} {
		f.Add(seed)
	}
	keys := bus.Keys{Naming: secret.New()}
	f.Fuzz(func(t *testing.T, text string) {
		place := bus.Place{Paths: []string{bus.CleanPath(text)}}
		if place.Check() != nil {
			return
		}
		Equal(t, slices.Contains(strings.Split(place.Paths[0], "/"), ".."), false)
		for _, other := range []string{".", strings.ToLower(place.Paths[0]) + "/inner"} {
			Equal(t, bus.Overlap(keys.Paths("general", place), keys.Paths("general", bus.Place{Paths: []string{other}})), true)
		}
	})
}

// FuzzCheckJSON compares CheckJSON with the standard library's tokenizer.
func FuzzCheckJSON(f *testing.F) {
	f.Add([]byte(`{"a":["\"[[", "\\"]}`))
	for _, depth := range []int{bus.MaxJSONDepth, bus.MaxJSONDepth + 1} {
		f.Add([]byte(strings.Repeat("[", depth) + strings.Repeat("]", depth)))
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		want, depth := json.Valid(value) && utf8.Valid(value), 0
		decoder := json.NewDecoder(bytes.NewReader(value))
		decoder.UseNumber()
		for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
			switch token {
			case json.Delim('['), json.Delim('{'):
				depth++
			case json.Delim(']'), json.Delim('}'):
				depth--
			}
			want = want && depth <= bus.MaxJSONDepth
		}
		Equal(t, bus.CheckJSON("value", value, len(value)) == nil, want)
	})
}
