package browser

import (
	"testing"

	"github.com/airdress/airdress/internal/fault"
	. "github.com/airdress/airdress/internal/testnet"
)

func TestAnOpenAppSaysThatTheOperatorWasRestoredAndCarriesOn(t *testing.T) {
	t.Parallel()
	n := New(t)
	talk := n.Conversation("Talk")
	backup := n.Backup()
	p := paired(t, n)
	n.Say(talk, "said after the backup")
	p.see("said after the backup")

	n.Restore(backup)
	Eventually(t, "both phones in the conversation", func() bool {
		if err := n.Phone.Tend(n.Ctx()); !fault.Is(err, fault.PendingAdd) {
			Check(t, err)
		}
		return len(Must(n.Phone.FindConversation("Talk"))(t).Members) == 2
	})
	n.Say(talk, "said after the restore")
	p.tap("Talk")
	p.see("said after the backup", "said after the restore")
	p.tap("Back", "Bus", "Overview")
	p.see("says that it was restored")
}
