package client

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/tools"
	"github.com/airdress/airdress/ipc"
)

type printer func(r *shell.Run, result json.RawMessage) error

func printing[R any](show func(*shell.Run, R) error) printer {
	return func(r *shell.Run, encoded json.RawMessage) error {
		var result R
		if err := json.Unmarshal(encoded, &result); err != nil {
			return err
		}
		return show(r, result)
	}
}

// printers writes each tool's result for a person.
var printers = map[string]printer{
	string(ipc.Whoami): printing(printSelf), string(ipc.BusSessions): printing(printSessions),
	string(ipc.BusTopics): printing(printTopics), string(ipc.BusTopicPolicy): printing(printPolicy),
	string(ipc.BusRead): printing(printItems), string(ipc.BusWait): printing(printItems),
	string(ipc.BusSearch): printing(printItems), string(ipc.BusThread): printing(printItems),
	string(ipc.BusPost): printing(printPosted), string(ipc.BusReply): printing(printPosted), string(ipc.BusAck): printing(printPosted),
	string(ipc.BusClaim): printing(printGrant), string(ipc.BusRenew): printing(printGrant), string(ipc.BusHandoff): printing(printGrant),
	string(ipc.BusRelease): printing(printReleased), string(ipc.BusClaims): printing(printClaims),
	string(ipc.BusStateGet): printing(printValue), string(ipc.BusStateList): printing(printEntries),
	string(ipc.BusStatePut): printing(printVersion), string(ipc.BusStateDelete): printing(printVersion),
}

func printResult(r *shell.Run, tool *tools.Tool, result json.RawMessage) error {
	if r.JSON {
		return r.Print(result, "")
	}
	show := printers[tool.Name]
	if tools.WasDry(result) {
		show = printing(printRehearsed)
	}
	if err := show(r, result); err != nil {
		return err
	}
	var rest struct {
		ipc.Mail
		NextCursor string `json:"next_cursor"`
	}
	_ = json.Unmarshal(result, &rest) // it has just been decoded
	if rest.NextCursor != "" {
		r.Note("There is more; add --cursor %s", shell.Quote(rest.NextCursor))
	}
	if rest.Unread > 0 {
		r.Note("%d unread; `airdress bus read` shows them.", rest.Unread)
	}
	return nil
}

func number(n uint64) string { return strconv.FormatUint(n, 10) }

func clock(at time.Time) string { return at.Local().Format(time.TimeOnly) }

func printSelf(r *shell.Run, self ipc.Self) error {
	rows := [][]string{{"session", self.SessionName}, {"airdress", self.Airdress}, {"device", self.Label}, {"standing", string(self.Standing)}}
	for _, claim := range self.Claims {
		rows = append(rows, []string{"claim", claim.Name + " in " + claim.Topic})
	}
	if self.Hint != "" {
		rows = append(rows, []string{"next", self.Hint})
	}
	return r.Table(self, "", nil, rows)
}

func printSessions(r *shell.Run, page ipc.Sessions) error {
	var rows [][]string
	for _, s := range page.Sessions {
		rows = append(rows, []string{s.Name, s.Device, s.Label, strings.Join(s.Topics, ",")})
	}
	return r.Table(page, "No session is on the bus.", []string{"NAME", "DEVICE", "LABEL", "TOPICS"}, rows)
}

func printTopics(r *shell.Run, page ipc.Topics) error {
	var rows [][]string
	for _, t := range page.Topics {
		rows = append(rows, []string{t.Name, t.Visibility, strconv.FormatBool(t.RequireDeviceSignature), strconv.Itoa(t.RetentionHours), number(t.LastSeq)})
	}
	for _, warning := range page.PolicyWarnings {
		r.Note("warning: %s", warning)
	}
	return r.Table(page, "There is no topic yet.", []string{"TOPIC", "VISIBILITY", "SIGNED ONLY", "HOURS KEPT", "LAST SEQ"}, rows)
}

func printPolicy(r *shell.Run, policy ipc.Policy) error {
	if policy.Pending {
		return r.Print(policy, "The change waits for a phone:\n  airdress-agent phone approve %s", policy.Code)
	}
	return printTopics(r, ipc.Topics{Topics: []bus.Topic{policy.Topic}, PolicyWarnings: policy.PolicyWarnings})
}

// itemText writes an item as one heading and its indented text, so that no text passes for another item.
func itemText(item *bus.Item) string {
	heading := fmt.Sprintf("%s  %s #%d  %s", common.Day(item.SentAt), item.Topic, item.Seq, common.Writer(item))
	if item.SignedBy != bus.DeviceSigned {
		heading += " (" + item.SignedBy + ")"
	}
	for _, part := range []string{item.Action, item.Name, strings.Join(item.Paths, " ")} {
		heading = strings.TrimSpace(heading + " " + part)
	}
	if item.ToSession != "" {
		heading += " to " + item.ToSession
	}
	if item.Card != 0 {
		heading += " on card " + number(item.Card)
	}
	heading += "  [" + item.ID.String() + "]"
	if body := strings.TrimSpace(item.Content + "\n" + string(item.Data)); body != "" {
		return shell.Indent(heading + "\n" + body)
	}
	return heading
}

func refusalText(refusal bus.Refusal) string {
	return fmt.Sprintf("%s #%d is not shown: %s", refusal.Topic, refusal.Seq, shell.OneLine(refusal.Problem))
}

func printItems(r *shell.Run, page ipc.Items) error {
	var lines []string
	for _, refusal := range page.Unverified {
		lines = append(lines, refusalText(refusal))
	}
	for i := range page.Items {
		lines = append(lines, itemText(&page.Items[i]))
	}
	err := r.Print(page, "%s", cmp.Or(strings.Join(lines, "\n"), "No items."))
	if page.More && page.NextAfterSeq > 0 {
		r.Note("There is more; add --after-seq %d", page.NextAfterSeq)
	}
	return err
}

func printPosted(r *shell.Run, posted ipc.Posted) error {
	return r.Print(posted, "Posted %s #%d [%s]", posted.Topic, posted.Seq, posted.ID)
}

func whyNotGranted(g ipc.Grant) string {
	if g.Queued {
		return fmt.Sprintf("%s on %s is ahead in the queue for %q", g.HeldBy, g.HolderDevice, cmp.Or(g.ConflictsWith, g.Name))
	}
	return fmt.Sprintf("%s on %s holds %q until %s", g.HeldBy, g.HolderDevice, cmp.Or(g.ConflictsWith, g.Name), clock(g.ExpiresAt))
}

func printGrant(r *shell.Run, g ipc.Grant) error {
	if !g.Granted {
		return r.Print(g, "Not granted: %s.", whyNotGranted(g))
	}
	return r.Print(g, "%s holds %q until %s, with token %d.", cmp.Or(g.HeldBy, "This session"), g.Name, clock(g.ExpiresAt), g.Token)
}

func printRehearsed(r *shell.Run, rehearsed ipc.Rehearsed) error {
	if rehearsed.OK {
		return common.PrintPassed(r)
	}
	return r.Print(rehearsed, "It would not be granted: %s.", whyNotGranted(*rehearsed.Grant))
}

func printReleased(r *shell.Run, released ipc.Released) error {
	return r.Print(released, "Released %q.", released.Name)
}

func printClaims(r *shell.Run, page ipc.Claims) error {
	var rows [][]string
	for _, c := range page.Claims {
		rows = append(rows, []string{c.Topic, c.Name, c.HolderSession + "@" + c.HolderDevice, number(c.Token), clock(c.ExpiresAt), strings.Join(c.Paths, " ")})
	}
	return r.Table(page, "Nothing is claimed.", []string{"TOPIC", "CLAIM", "HOLDER", "TOKEN", "EXPIRES", "PATHS"}, rows)
}

func printValue(r *shell.Run, value ipc.Value) error {
	if value.Version == 0 {
		r.Note("The key does not exist; its version is 0.")
	} else {
		r.Note("version %d, by %s", value.Version, value.Writer)
	}
	return r.Print(value, "%s", value.Value)
}

func printEntries(r *shell.Run, page ipc.Entries) error {
	var rows [][]string
	for _, e := range page.Entries {
		rows = append(rows, []string{e.Key, number(e.Version), e.Writer, common.Day(e.WrittenAt)})
	}
	return r.Table(page, "The topic has no state.", []string{"KEY", "VERSION", "WRITER", "WRITTEN"}, rows)
}

func printVersion(r *shell.Run, v ipc.Versioned) error {
	if v.Version == 0 {
		return r.Print(v, "Deleted %q.", v.Key)
	}
	return r.Print(v, "%q is at version %d.", v.Key, v.Version)
}
