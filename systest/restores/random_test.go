package restores

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
)

// Any backup is restored at any time, while devices come and go and retention passes. AIRDRESS_TEST_RESTORES=30 tries more seeds.
func TestRandomRestoresKeepDevicesInAgreement(t *testing.T) {
	t.Parallel()
	seeds, _ := strconv.Atoi(os.Getenv("AIRDRESS_TEST_RESTORES"))
	for seed := range max(seeds, 1) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			restoreAtRandom(t, rand.New(rand.NewPCG(uint64(seed), 0)))
		})
	}
}

func restoreAtRandom(t *testing.T, dice *rand.Rand) {
	type moment struct {
		file, value string
		version     uint64
	}
	n := New(t)
	machines := []*Machine{n.Device("one"), n.Device("two"), n.Device("three")}
	talk := n.Conversation("Talk", "one", "two", "three")
	n.SetPolicy("plans", protocol.PolicyChange{RetentionHours: new(1)})
	now := moment{value: "null", file: n.Backup()}
	backups, highest := []moment{now}, uint64(0)
	agrees := func(m *Machine) *Session {
		if m.Host == nil {
			m.Start()
		}
		carryOn(n, m)
		backIn(n, talk, m)
		s := m.Command("api")
		if value, version := get(s); version != now.version || version != 0 && value != now.value {
			t.Fatalf("%s has %s at version %d, not %s at %d", m.Name, value, version, now.value, now.version)
		}
		return s
	}
	for step := range 40 {
		switch m := machines[dice.IntN(len(machines))]; dice.IntN(9) {
		case 0:
			m.Stop()
		case 1:
			now.file = n.Backup()
			backups = append(backups, now)
		case 2:
			now = backups[dice.IntN(len(backups))]
			n.Restore(now.file)
		case 3:
			n.Advance(2 * time.Hour)
			n.Relay.Drop()
		case 4, 5:
			text := fmt.Sprint("step ", step)
			Must(agrees(m).Send(talk, text))(t)
			Check(t, n.Phone.Chat.Sync(n.Ctx()))
			Same(t, Texts(Must(n.Phone.Chat.Last(talk, 1))(t)), text)
		default:
			now.version, now.value = put(agrees(m), now.version, step), fmt.Sprint(step)
			if now.version <= highest {
				t.Fatalf("version %d comes after %d", now.version, highest)
			}
			highest = now.version
		}
	}
	for _, m := range slices.Backward(machines) {
		agrees(m)
		m.Verify()
	}
}
