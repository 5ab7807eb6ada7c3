package crashes

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/airdress/airdress/chat"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/vault"
	"github.com/airdress/airdress/ipc"
)

// The commits that a send depends on hold the lineage, the ratchet and the record. Each is once lost, and once stored.
func TestAVaultThatFailsDuringASendNeverCallsAStoredMessageFailed(t *testing.T) {
	n, studio, talk := chatting(t)
	texts := []string{"first"}
	for _, table := range []vault.Table{vault.Identity, vault.Ratchets, vault.Records} {
		for _, stored := range []bool{false, true} {
			p, text := studio.Probe(), fmt.Sprint("table ", table, ", stored ", stored)
			p.Disk.Fail(stored, func(changes []vault.Row) bool {
				return slices.ContainsFunc(changes, func(row vault.Row) bool { return bytes.HasPrefix(row.Key, table.Key(nil)) })
			})
			p.Start()
			_, err := p.Chat.Send(n.Ctx(), talk, protocol.ID{}, chat.Draft{Text: text})
			if p.Close(); table == vault.Records {
				Refused(t, err, fault.OutcomeUnknown)
				texts = append(texts, text)
			} else {
				Refused(t, err, fault.Internal)
			}

			studio.Start()
			say(t, studio, talk, "after "+text)
			texts = append(texts, "after "+text)
			Same(t, wholeTranscript(t, studio.Command("api"), talk), texts...)
		}
	}
	Same(t, alerts(studio.Command("api")))
	ownerReads(t, n, talk, texts...)
}

func TestACrowdOfLargeWritesLandsOnceAndALoneOneFollows(t *testing.T) {
	t.Parallel()
	studio := New(t).Device("studio")
	api, padding := studio.Command("api"), strings.Repeat("x", 15<<10)
	var posts []string
	var crowd sync.WaitGroup
	for i := range protocol.MaxBatch + 50 {
		text := fmt.Sprint(i, padding)
		posts = append(posts, text)
		crowd.Go(func() {
			if _, err := api.Post("plans", text); err != nil {
				t.Error(err)
			}
		})
	}
	crowd.Wait()
	Must(api.Post("plans", "alone"))(t)
	sameSet(t, wholeHistory(api, "plans"), append(posts, "alone"))
}

func TestADeviceWhoseClockJumpsBackStopsAndGoesOnOnceItIsRight(t *testing.T) {
	n, studio, talk := chatting(t)
	var behind atomic.Int64
	studio.Folder.Now = func() time.Time { return n.Now().Add(-time.Duration(behind.Load())) }
	studio.Restart()
	api := studio.Command("api")
	Must(api.Post("plans", "before"))(t)

	behind.Store(int64(24 * time.Hour))
	n.Say(talk, "second")
	Refused(t, Failure(Call(api, ipc.BusRead, nil)), fault.ClockWrong)

	behind.Store(0)
	Eventually(t, "the device to go on", func() bool { return Failure(Call(api, ipc.BusRead, nil)) == nil })
	say(t, studio, talk, "third")
	Same(t, wholeTranscript(t, api, talk), "first", "second", "third")
	Same(t, alerts(api))
}
