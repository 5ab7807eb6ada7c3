package contacts

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/testnet/testpostgres"
	"github.com/airdress/airdress/ipc"
)

// onDelivery lets a test change each delivery, or fail it.
func onDelivery(pass func(*contact.Delivery) bool) Interceptor {
	return func(w http.ResponseWriter, r *http.Request, honest http.Handler) {
		if r.URL.Path == contact.DeliveryPath {
			body, _ := io.ReadAll(r.Body)
			d, err := protocol.Decode[contact.Delivery](body)
			if err != nil || !pass(&d) {
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			body = protocol.Encode(d)
			r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		}
		honest.ServeHTTP(w, r)
	}
}

func TestMessagesArriveOnceAndInOrderThroughEitherOperatorsDowntime(t *testing.T) {
	_, ghost, pool := twoContacts(t)
	a, b, conversation := ghost.Site, pool.Site, ghost.Card(pool).Conversation

	b.StopOperator()
	Equal(t, Must(ghost.Send(conversation, "1"))(t).Queued, false)
	Eventually(t, "the stall to show", func() bool { return ghost.Card(pool).Why != "" })
	a.StopOperator()
	Equal(t, Must(ghost.Send(conversation, "2"))(t).Queued, true)
	ghost.Restart()
	Must(ghost.Send(conversation, "3"))(t)
	pool.Stop()
	b.StartOperator()
	a.StartOperator()
	Eventually(t, "the letters to cross", func() bool { return b.Rows("letters") == 3 })
	b.StopOperator()
	b.StartOperator()
	pool.Start()
	pool.Hears(ghost, "1", "2", "3")
}

func TestReplicasForwardEachLetterOnceThoughReceiptsAreLost(t *testing.T) {
	t.Parallel()
	w, server := NewWorld(t), testpostgres.Start(t)
	a, b := w.Site(NewOn(t, server.NewDatabase(t)), "a.test"), w.Site(NewOn(t, server.NewDatabase(t)), "b.test")
	ghost, pool := a.Agent("ghost"), b.Agent("pool")
	ghost.Befriend(pool)
	// Each delivery reaches both replicas at once, and every other receipt is lost.
	var count atomic.Int64
	b.Intercept(func(w http.ResponseWriter, r *http.Request, honest http.Handler) {
		body, _ := io.ReadAll(r.Body)
		twin, done := r.Clone(r.Context()), make(chan struct{})
		r.Body, twin.Body = io.NopCloser(bytes.NewReader(body)), io.NopCloser(bytes.NewReader(body))
		go func() {
			defer close(done)
			honest.ServeHTTP(httptest.NewRecorder(), twin)
		}()
		if count.Add(1)%2 == 0 {
			w.WriteHeader(http.StatusBadGateway)
		} else {
			honest.ServeHTTP(w, r)
		}
		<-done
	})
	var texts []string
	for i := range 12 {
		texts = append(texts, fmt.Sprint(i))
		ghost.Via(a.Replicas[i%2])
		ghost.Tell(pool, texts[i])
	}
	pool.Hears(ghost, texts...)
	Eventually(t, "the letters to be gone", func() bool { return a.Rows("letters")+b.Rows("letters") == 0 })

	Must(a.Phone.Revoke(a.Ctx(), "ghost"))(t)
	pool.Await(ghost, contact.Ended)
}

func TestTheSidesTakeTurnsAtReplacingTheirKeys(t *testing.T) {
	_, ghost, pool := twoContacts(t)
	var commits [2]atomic.Int64
	for i, site := range []*Site{pool.Site, ghost.Site} {
		site.Intercept(onDelivery(func(d *contact.Delivery) bool {
			for _, letter := range d.Letters {
				if letter.Body[0] == 2 {
					commits[i].Store(int64(letter.Seq))
				}
			}
			return true
		}))
	}
	var texts []string
	for round := range 2 {
		texts = append(texts, fmt.Sprint("ping ", round), fmt.Sprint("pong ", round))
		ghost.Site.Advance(4 * 24 * time.Hour)
		pool.Site.Advance(4 * 24 * time.Hour)
		ghost.Tell(pool, texts[2*round])
		pool.Hears(ghost, texts[:2*round+1]...)
		pool.Tell(ghost, texts[2*round+1])
		ghost.Hears(pool, texts...)
		Eventually(t, "a commit", func() bool {
			return commits[round].Load() > 0 && ghost.Site.Rows("letters")+pool.Site.Rows("letters") == 0
		})
		Equal(t, commits[1].Load() > 0, round == 1)
	}
	ghost.Tell(pool, "still here")
	pool.Hears(ghost, append(texts, "still here")...)
}

func TestAnOldCopyOfAStateFolderSendsNothingUnderKeysThatWereUsedSince(t *testing.T) {
	_, ghost, pool := twoContacts(t)
	conversation, dir := ghost.Card(pool).Conversation, ghost.Folder.Dir
	Eventually(t, "quiet", func() bool { return ghost.Site.Rows("letters")+pool.Site.Rows("letters") == 0 })
	Check(t, exec.Command("cp", "-Rp", dir, dir+".copy").Run())
	ghost.Tell(pool, "first")
	pool.Hears(ghost, "first")
	ghost.Stop()
	Check(t, os.RemoveAll(dir))
	Check(t, os.Rename(dir+".copy", dir))

	// It seals a message under the used key while it cannot know better.
	ghost.Site.StopOperator()
	ghost.Start()
	Equal(t, Must(ghost.Send(conversation, "second"))(t).Queued, true)
	ghost.Site.StartOperator()
	says(t, ghost.Await(pool, contact.Ended).Why, "old copy")
	says(t, pool.Await(ghost, contact.Ended).Why, "ended it")
	pool.Hears(ghost, "first")
}

func TestAnAgentWhoseOperatorHasMovedAddsItsContactAgain(t *testing.T) {
	w, ghost, pool := twoContacts(t)
	ghost.Site.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusGone) })
	pool.Tell(ghost, "to the old address")
	Eventually(t, "the stall to show", func() bool { return pool.Card(ghost).Why != "" })
	ghost.Site = w.Site(ghost.Net, "a.test")
	ghost.Claim("ghost")
	ghost.Knock(string(pool.Handle))
	request := pool.Asked(ghost.DID, contact.ToAccept)
	says(t, request.Asks, ghost.Site.Domain)
	pool.Site.Approve(request.Code)
	ghost.Await(pool, contact.Active)
	pool.Await(ghost, contact.Active)
	pool.Tell(ghost, "to the new one")
	ghost.Hears(pool, "to the new one")
}

func TestContactsOutlastARestoredOperator(t *testing.T) {
	_, ghost, pool := twoContacts(t)
	a := ghost.Site
	backup := a.Backup()
	ghost.Tell(pool, "1")
	pool.Hears(ghost, "1")
	pool.Tell(ghost, "2")
	ghost.Hears(pool, "1", "2")
	a.Restore(backup)
	Eventually(t, "the phone to end the hold", func() bool {
		return a.Phone.Tend(a.Ctx()) == nil && Failure(Call(ghost.Session, ipc.ContactsList, nil)) == nil
	})
	ghost.Tell(pool, "3")
	pool.Hears(ghost, "1", "2", "3")
	pool.Tell(ghost, "4")
	ghost.Hears(pool, "1", "2", "3", "4")
}
