package crashes

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/chacha20poly1305"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/device"
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

// setting returns the number in an environment variable.
func setting(t *testing.T, variable, otherwise string) int {
	return Must(strconv.Atoi(cmp.Or(os.Getenv(variable), otherwise)))(t)
}

// storm is two hosts, an operator and a phone as processes, and what their users were told had succeeded.
type storm struct {
	*Net
	t          *testing.T
	talk, side protocol.LogID
	machines   []*Machine
	hosts      []*process
	operator   *process
	phone      atomic.Pointer[process]
	over       atomic.Bool

	increments, grants, lastToken atomic.Uint64
	held                          atomic.Bool
	approvals                     int

	mu sync.Mutex // guards the fields below
	// posts and messages were acknowledged. The phone was killed while it sent the doubtful.
	posts, messages, doubtful []string
}

// AIRDRESS_TEST_KILLS and AIRDRESS_TEST_SEED choose a longer or another run.
func TestKillsLoseAndDoubleNothing(t *testing.T) {
	t.Parallel()
	kills, seed := setting(t, "AIRDRESS_TEST_KILLS", "8"), setting(t, "AIRDRESS_TEST_SEED", "1")
	s := &storm{Net: New(t), t: t}
	s.machines = []*Machine{s.Device("studio"), s.Device("laptop")}
	s.talk, s.side = s.Conversation("Talk", "studio", "laptop"), s.Conversation("Side", "laptop")
	var guests []*Machine
	for i := range 1 + kills/8 {
		guests = append(guests, s.SignedIn(fmt.Sprint("guest", i)))
	}
	s.Phone.Close()
	s.operator = serveOperator(t, s.Net)

	var load sync.WaitGroup
	stop := func() {
		s.over.Store(true)
		load.Wait()
	}
	defer stop()
	for _, m := range s.machines {
		s.hosts = append(s.hosts, serve(t, m))
		for job, step := range map[string]func(*Session, string) error{"post": s.post, "count": s.increment, "claim": s.claim, "chat": s.chat} {
			editor := m.Editor(m.Name + "-" + job)
			load.Go(func() { s.repeat(editor, m.Name+" "+job, step) })
		}
	}
	var killed map[string]int
	load.Go(func() {
		defer s.over.Store(true)
		killed = s.killAtRandom(rand.New(rand.NewPCG(uint64(seed), 0)), kills)
	})
	s.beOwner(guests)
	stop()
	s.checkReconnection()
	s.checkWrites()
	t.Logf("seed %d, kills %v: %d posts, %d increments, %d grants, %d messages (and %d in doubt), %d approvals, %d nonces",
		seed, killed, len(s.posts), s.increments.Load(), s.grants.Load(), len(s.messages), len(s.doubtful), s.approvals, s.checkNonces())
}

// repeat allows no failure, since a session repeats a call until the host and the operator are back.
func (s *storm) repeat(editor *Session, name string, step func(*Session, string) error) {
	for i := 0; i == 0 || !s.over.Load(); i++ {
		if err := step(editor, fmt.Sprint(name, " ", i)); err != nil {
			s.t.Errorf("%s %d: %s: %v", name, i, fault.From(err).Code, err)
			return
		}
		time.Sleep(10 * time.Millisecond) // leaves processes the time to start
	}
}

func (s *storm) note(list *[]string, text string, err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		*list = append(*list, text)
	}
	return err
}

func (s *storm) post(editor *Session, text string) error {
	return s.note(&s.posts, text, Failure(editor.Post("posts", text)))
}

func (s *storm) chat(editor *Session, text string) error {
	return s.note(&s.messages, text, Failure(editor.Send(s.talk, text)))
}

var counter = Args{"topic": "work", "key": "count"}

func (s *storm) increment(editor *Session, _ string) error {
	now, err := Call(editor, ipc.BusStateGet, counter)
	if err != nil {
		return err
	}
	count, _ := strconv.Atoi(string(now.Value)) // absent is zero
	if _, err = Call(editor, ipc.BusStatePut, counter.With(Args{"value": count + 1, "if_version": now.Version})); err == nil {
		s.increments.Add(1)
	} else if fault.Is(err, fault.StateVersionConflict) {
		return nil
	}
	return err
}

func (s *storm) claim(editor *Session, _ string) error {
	lock := Args{"topic": "work", "name": "lock"}
	grant, err := Call(editor, ipc.BusClaim, lock)
	if err != nil || !grant.Granted {
		return err
	}
	s.grants.Add(1)
	if s.held.Swap(true) || s.lastToken.Swap(grant.Token) >= grant.Token {
		return fmt.Errorf("token %d was granted beside or after a later one", grant.Token)
	}
	_, err = Call(editor, ipc.BusPost, Args{"topic": "work", "content": "mine", "fence": "lock"})
	if s.held.Store(false); err != nil {
		return err
	}
	return Failure(Call(editor, ipc.BusRelease, lock))
}

// killAtRandom takes the victims in shuffled rounds. It does not wait for a host to be ready, so some die as they start.
func (s *storm) killAtRandom(random *rand.Rand, kills int) map[string]int {
	killed, victims := map[string]int{}, []string{"operator", "studio", "laptop", "phone"}
	moment := func(within time.Duration) { time.Sleep(time.Duration(random.Int64N(int64(within)))) }
	for i := 0; i < kills && !s.over.Load(); i++ {
		if i%len(victims) == 0 {
			random.Shuffle(len(victims), func(a, b int) { victims[a], victims[b] = victims[b], victims[a] })
		}
		moment(500 * time.Millisecond)
		victim := victims[i%len(victims)]
		switch host := slices.IndexFunc(s.machines, func(m *Machine) bool { return m.Name == victim }); victim {
		case "operator":
			s.killOperator()
		case "phone":
			Eventually(s.t, "a phone command to kill", func() bool {
				p := s.phone.Load()
				return s.over.Load() || p != nil && s.phone.CompareAndSwap(p, nil) && p.kill()
			})
		default:
			s.mustKill(s.hosts[host])
			s.hosts[host] = serve(s.t, s.machines[host])
		}
		killed[victim]++
	}
	return killed
}

func (s *storm) mustKill(p *process) {
	if !p.kill() {
		s.t.Errorf("%v ended by itself:\n%s", p.Args, p.output())
	}
}

func (s *storm) killOperator() {
	s.mustKill(s.operator)
	s.Relay.Point("")
	s.operator = serveOperator(s.t, s.Net)
}

func (s *storm) ownersHome() string { return filepath.Join(filepath.Dir(s.DataDir), "owner-of-home") }

// onPhone runs a phone command, which may be killed.
func (s *storm) onPhone(args ...string) *process {
	p := start(s.t, s.ownersHome(), append([]string{"airdress-agent", "phone", "-o", "json"}, args...)...)
	s.phone.Store(p)
	p.status()
	return p
}

// insist repeats a command for as long as it is killed or finds the operator away.
func (s *storm) insist(run func(...string) *process, args ...string) (p *process) {
	const unreachable = 5
	Eventually(s.t, fmt.Sprint(args), func() bool {
		p = run(args...)
		return p.status() >= 0 && p.status() != unreachable
	})
	if p.status() != 0 {
		s.t.Fatalf("%v: %s", args, p.output())
	}
	return p
}

// beOwner chats, and has devices come and go in the bus and in a conversation.
func (s *storm) beOwner(guests []*Machine) {
	studio := s.machines[0]
	editor := studio.Editor("side")
	onStudio := func(args ...string) *process { return start(s.t, studio.Home, args...) }
	for round := 0; round == 0 || !s.over.Load(); round++ {
		text, list := fmt.Sprint("owner ", round), &s.doubtful
		if s.onPhone("chat", "send", "Talk", text).status() == 0 {
			list = &s.messages
		}
		_ = s.note(list, text, nil)

		s.insist(s.onPhone, "approve", s.insist(onStudio, "airdress", "chat", "assign", s.side.String(), "studio", "-o", "json").field("id"))
		Must(editor.Send(s.side, text))(s.t)
		s.insist(s.onPhone, "chat", "unassign", "Side", "studio")
		Refused(s.t, Failure(editor.Send(s.side, text)), fault.NotAssigned)
		if s.approvals++; round < len(guests) {
			guest := guests[round]
			s.insist(s.onPhone, "approve", s.askToJoin(guest))
			_ = s.note(&s.posts, guest.Name, nil)
			Must(guest.Command("guest").Post("posts", guest.Name))(s.t)
			s.insist(s.onPhone, "revoke", guest.Name)
			guest.Stop()
			s.approvals++
		}
	}
}

// askToJoin asks until the operator is there, since a join does not wait for it.
func (s *storm) askToJoin(guest *Machine) string {
	guest.Start()
	var joining ipc.Joining
	var err error
	Eventually(s.t, "the operator", func() bool {
		joining, err = guest.Host.Join(s.Ctx(), ipc.Join{Label: guest.Name, WaitSeconds: Patience.Seconds()})
		return !fault.Is(err, fault.Unreachable)
	})
	Check(s.t, err)
	return joining.Code.String()
}

// checkReconnection has a host that nobody calls find a new operator.
func (s *storm) checkReconnection() {
	listener := s.machines[0].Editor("listener", "last")
	s.killOperator()
	Must(s.machines[1].Command("last").Post("last", "still there"))(s.t)
	Equal(s.t, NextPush[bus.Item](s.t, listener, ipc.PushItem).Content, "still there")
}

func (s *storm) checkWrites() {
	t := s.t
	s.insist(s.onPhone, "chat", "send", "Talk", "the end")
	messages := append(slices.Clone(s.messages), "the end")
	var first []string
	for _, m := range s.machines {
		reader := m.Command("reader")
		sameSet(t, wholeHistory(reader, "posts"), s.posts)
		Equal(t, string(Do(reader, ipc.BusStateGet, counter).Value), fmt.Sprint(s.increments.Load()))
		Same(t, reader.Holders("work"))
		claims := slices.DeleteFunc(reader.Items("work"), func(item bus.Item) bool { return item.Action != bus.Claimed })
		Equal(t, uint64(len(claims)), s.grants.Load())

		read := wholeTranscript(t, reader, s.talk)
		if first == nil {
			first = read
			for _, text := range s.doubtful {
				if slices.Contains(read, text) {
					messages = append(messages, text)
				}
			}
			sameSet(t, read, messages)
		}
		Same(t, read, first...)
		if verified := start(t, m.Home, "airdress-agent", "device", "verify"); verified.status() != 0 {
			t.Errorf("%s: %s", m.Name, verified.output())
		}
	}
	folder := s.Folder(profile.Under(s.ownersHome()).Phone, "phone")
	lock := Must(folder.Lock(s.Ctx(), s.machines[0].Profile))(t)
	owner := Must(phone.Open(s.Ctx(), lock, device.Opening{Secret: Must(folder.NewSecret(s.Ctx()))(t)}))(t)
	defer owner.Close()
	page := Must(owner.Chat.Last(s.talk, 0))(t)
	Same(t, page.Unverified)
	Same(t, Texts(page), first...)
	Same(t, owner.Alerts())
}

// sameSet ends the test unless got holds each of want once, and no more.
func sameSet(t *testing.T, got, want []string) {
	t.Helper()
	surplus := map[string]int{}
	for _, text := range got {
		surplus[text]++
	}
	for _, text := range want {
		surplus[text]--
	}
	for text, count := range surplus {
		if count != 0 {
			t.Fatalf("%q is there %d times", text, count+1)
		}
	}
}

// checkNonces returns how many of the bus's nonces it compared. A repeated MLS key would not have decrypted.
func (s *storm) checkNonces() int {
	nonces := map[string]bool{}
	for _, topic := range []string{"posts", "work"} {
		for _, record := range s.Records(s.Phone.BusKeys().Topic(topic)) {
			nonce := string(record.Item.Body[:chacha20poly1305.NonceSizeX])
			Equal(s.t, nonces[nonce], false)
			nonces[nonce] = true
		}
	}
	Equal(s.t, len(nonces) > len(s.posts), true)
	return len(nonces)
}
