package systest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

// move is one call on a topic that has one claim and one key.
type move struct {
	verb, topic, by, to string
	fenced              bool
	ifVersion           uint64
	value               string
}

// answer is what came of a move. number is a token or a version, and text a holder or a value.
type answer struct {
	refusal fault.Code
	number  uint64
	text    string
}

// caller is what one topic would hold if its calls ran one at a time.
type caller struct {
	holder, value  string
	token, version uint64
	// highest is the last token or version given out.
	highest uint64
}

func (d caller) step(m move, got answer) (bool, caller) {
	holds, rises := d.holder == m.by, got.refusal == "" && got.number > d.highest
	switch {
	case m.verb == "claims":
		return got == answer{number: d.token, text: d.holder}, d
	case m.verb == "get":
		return got == answer{number: d.version, text: d.value}, d
	case m.verb == "claim" && holds:
		return got == answer{number: d.token}, d
	case m.verb == "claim" && d.holder != "":
		return got == answer{refusal: fault.ClaimConflict, text: d.holder}, d
	case m.verb == "claim":
		d.holder, d.token, d.highest = m.by, got.number, got.number
		return rises, d
	case !holds && (m.fenced || m.verb == "release" || m.verb == "handoff"):
		return got == answer{refusal: fault.FencingStale}, d
	case m.verb == "release":
		d.holder, d.token = "", 0
		return got == answer{}, d
	case m.verb == "handoff":
		d.holder, d.token, d.highest = m.to, got.number, got.number
		return rises, d
	case m.ifVersion != d.version:
		return got == answer{refusal: fault.StateVersionConflict}, d
	case m.verb == "delete":
		d.value, d.version = "null", 0
		return got == answer{}, d
	}
	d.value, d.version, d.highest = m.value, got.number, got.number
	return rises, d
}

var deskModel = porcupine.Model{
	Init: func() any { return caller{value: "null"} },
	Step: func(state, input, output any) (bool, any) { return state.(caller).step(input.(move), output.(answer)) },
	Partition: func(history []porcupine.Operation) (parts [][]porcupine.Operation) {
		byTopic := map[string][]porcupine.Operation{}
		for _, op := range history {
			byTopic[op.Input.(move).topic] = append(byTopic[op.Input.(move).topic], op)
		}
		for _, part := range byTopic {
			parts = append(parts, part)
		}
		return parts
	},
}

func (m move) make(s *Session) (got answer) {
	claim, key := Args{"topic": m.topic, "name": "task"}, Args{"topic": m.topic, "key": "k"}
	change := key.With(Args{"if_version": m.ifVersion})
	if m.fenced {
		change["fence"] = "task"
	}
	var err error
	switch m.verb {
	case "claim":
		var grant ipc.Grant
		if grant, err = Call(s, ipc.BusClaim, claim); grant.Granted {
			got.number = grant.Token
		} else {
			got = answer{refusal: fault.ClaimConflict, text: grant.HeldBy}
		}
	case "release":
		_, err = Call(s, ipc.BusRelease, claim)
	case "handoff":
		var grant ipc.Grant
		grant, err = Call(s, ipc.BusHandoff, claim.With(Args{"to_session": m.to}))
		got.number = grant.Token
	case "claims":
		var page ipc.Claims
		if page, err = Call(s, ipc.BusClaims, claim); len(page.Claims) > 0 {
			got = answer{number: page.Claims[0].Token, text: page.Claims[0].HolderSession}
		}
	case "get":
		var value ipc.Value
		value, err = Call(s, ipc.BusStateGet, key)
		got = answer{number: value.Version, text: string(value.Value)}
	case "delete":
		_, err = Call(s, ipc.BusStateDelete, change)
	case "put":
		var put ipc.Versioned
		number, _ := strconv.Atoi(m.value)
		put, err = Call(s, ipc.BusStatePut, change.With(Args{"value": number}))
		got.number = put.Version
	}
	if err != nil {
		return answer{refusal: fault.From(err).Code}
	}
	return got
}

// crowd returns editors called s0, s1 and so on, spread over four devices.
func crowd(n *Net, size int) (sessions []*Session, machines []*Machine) {
	for i := range 4 {
		machines = append(machines, n.Device(fmt.Sprint("machine-", i)))
	}
	for i := range size {
		sessions = append(sessions, machines[i%len(machines)].Editor(fmt.Sprint("s", i)))
	}
	return sessions, machines
}

func TestClaimsAndStateAreLinearizableWhileConnectionsDrop(t *testing.T) {
	t.Parallel()
	n := New(t)
	sessions, _ := crowd(n, 16)
	checkLinearizable(t, sessions, 100, n.Relay.Drop)
}

// checkLinearizable has a crowd make moves at random, and calls disturb at an interval of moves.
func checkLinearizable(t *testing.T, sessions []*Session, every int64, disturb func()) {
	const moves = 80
	editors := len(sessions)
	var clock, made atomic.Int64
	var playing sync.WaitGroup
	histories := make([][]porcupine.Operation, editors)
	for i, s := range sessions {
		playing.Go(func() {
			random, versions, holding := rand.New(rand.NewPCG(7447, uint64(i))), map[string]uint64{}, ""
			for j := range moves {
				m := move{topic: fmt.Sprint("topic-", random.IntN(4)), by: fmt.Sprint("s", i), to: fmt.Sprint("s", random.IntN(editors)), value: fmt.Sprint(i*moves + j)}
				verbs := []string{"claim", "claim", "claims", "get", "get", "put", "put", "delete", "release", "handoff"}
				if holding != "" {
					m.topic, verbs = holding, []string{"claim", "get", "put", "put", "release", "release", "handoff"}
				}
				m.verb, m.ifVersion = verbs[random.IntN(len(verbs))], versions[m.topic]
				m.fenced = (m.verb == "put" || m.verb == "delete") && (holding != "" || random.IntN(2) == 0)
				if made.Add(1)%every == 0 {
					disturb()
				}
				called := clock.Add(1)
				got := m.make(s)
				histories[i] = append(histories[i], porcupine.Operation{ClientId: i, Input: m, Call: called, Output: got, Return: clock.Add(1)})
				switch {
				case got.refusal != "":
				case m.verb == "claim", m.verb == "claims" && got.text == m.by:
					holding = m.topic
				case m.verb == "release", m.verb == "handoff":
					holding = ""
				case m.verb != "claims":
					versions[m.topic] = got.number
				}
			}
		})
	}
	playing.Wait()
	history := slices.Concat(histories...)
	Equal(t, porcupine.CheckOperationsTimeout(deskModel, history, Patience), porcupine.Ok)

	// The history must hold each kind of outcome, and the model must notice when one is wrong.
	for what, lie := range map[string]func(move, *answer) bool{
		"a second holder": func(m move, a *answer) bool {
			defer func() { *a = answer{number: 1} }()
			return m.verb == "claim" && a.refusal == fault.ClaimConflict
		},
		"a token that does not rise": func(m move, a *answer) bool { a.number = 1; return m.verb == "handoff" && a.refusal == "" },
		"a write past its fence": func(m move, a *answer) bool {
			defer func() { *a = answer{number: 1 << 40} }()
			return m.verb == "put" && a.refusal == fault.FencingStale
		},
		"a holder fenced out": func(m move, a *answer) bool {
			defer func() { *a = answer{refusal: fault.FencingStale} }()
			return m.verb == "put" && m.fenced && a.refusal == ""
		},
		"a stale read": func(m move, a *answer) bool {
			defer func() { *a = answer{text: "0"} }()
			return m.verb == "get" && a.number > 0
		},
	} {
		var earliest *porcupine.Operation
		var told answer
		wrong := slices.Clone(history)
		for i := range wrong {
			if a := wrong[i].Output.(answer); lie(wrong[i].Input.(move), &a) && (earliest == nil || wrong[i].Call < earliest.Call) {
				earliest, told = &wrong[i], a
			}
		}
		if earliest == nil {
			t.Fatalf("the history gives no occasion for %s", what)
		}
		if earliest.Output = told; porcupine.CheckOperationsTimeout(deskModel, wrong, Patience) != porcupine.Illegal {
			t.Errorf("the model allows %s", what)
		}
	}
}

func TestAReadWaitsForWritesThatAreStillOnTheirWay(t *testing.T) {
	t.Parallel()
	n := New(t)
	api, laptop := n.Device("studio").Editor("api"), n.Device("laptop")
	// The topic's records reach the laptop only together with a later answer.
	var mu sync.Mutex
	var late []protocol.Frame
	laptop.Meddle(Meddling{Frame: func(f protocol.Frame) (now []protocol.Frame) {
		mu.Lock()
		defer mu.Unlock()
		if late = append(late, f); f.Log != n.Phone.BusKeys().Topic("work") {
			now, late = late, nil
		}
		return now
	}})
	laptop.Restart()
	web := laptop.Editor("web")
	token := api.Take(task)
	Equal(t, move{verb: "claims", topic: "work"}.make(web), answer{number: token, text: "api"})
	version := put(api, "k", 1)
	Equal(t, move{verb: "get", topic: "work"}.make(web), answer{number: version, text: "1"})
	Do(api, ipc.BusHandoff, task.With(Args{"to_session": "web"}))
	Do(web, ipc.BusPost, fencedPost)
}

func TestOfThirtyTwoRacersOneWins(t *testing.T) {
	t.Parallel()
	sessions, _ := crowd(New(t), 32)
	var last uint64
	for range 3 {
		answers, start := make([]answer, len(sessions)), make(chan struct{})
		var racing sync.WaitGroup
		for i, s := range sessions {
			racing.Go(func() {
				<-start
				answers[i] = move{verb: "claim", topic: "work"}.make(s)
			})
		}
		close(start)
		racing.Wait()
		winner := slices.IndexFunc(answers, func(a answer) bool { return a.number > last })
		if winner < 0 {
			t.Fatalf("nobody won a higher token than %d: %v", last, answers)
		}
		last = answers[winner].number
		for _, a := range slices.Delete(answers, winner, winner+1) {
			Equal(t, a, answer{refusal: fault.ClaimConflict, text: fmt.Sprint("s", winner)})
		}
		Do(sessions[winner], ipc.BusRelease, Args{"topic": "work", "name": "task"})
	}
}
