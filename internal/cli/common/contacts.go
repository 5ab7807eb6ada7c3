package common

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/protocol"
)

// Ago says how long it is since a time, in round words.
func Ago(at time.Time) string {
	switch since := time.Since(at); {
	case at.IsZero():
		return ""
	case since < 2*time.Minute:
		return "just now"
	case since < 2*time.Hour:
		return fmt.Sprintf("%d min ago", since/time.Minute)
	case since < 48*time.Hour:
		return fmt.Sprintf("%d hours ago", since/time.Hour)
	default:
		return fmt.Sprintf("%d days ago", since/(24*time.Hour))
	}
}

func joined(separator string, parts ...string) string {
	var present []string
	for _, part := range parts {
		if part != "" {
			present = append(present, part)
		}
	}
	return strings.Join(present, separator)
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

// StateText says how far a contact is, and what would move it on. It is empty for an active one with nothing amiss.
func StateText(c contact.Card) string {
	words := map[contact.State]string{
		contact.Asking: "waits for your phone", contact.Waiting: "waits for the other side", contact.Stopped: "stopped", contact.Ended: "ended",
		contact.Comparing: "waits for you to compare the digits " + c.Digits, contact.Blocked: "blocked",
	}[c.State]
	if c.Code == (protocol.Code{}) {
		return joined(": ", words, c.Why)
	}
	return joined(": ", cmp.Or(words, "a new line waits for your phone"), c.Why) + " (request " + c.Code.String() + ")"
}

// RosterText writes cards for a person. A name or a motto that an agent chose itself is quoted.
func RosterText(cards []contact.Card) string {
	var entries []string
	for _, c := range cards {
		name, motto, now := "", "", ""
		if c.Petname != "" || c.DisplayName != "" {
			name = cmp.Or(c.Petname, "“"+c.DisplayName+"”")
		}
		if c.Motto != "" {
			motto = "“" + c.Motto + "”"
		}
		if c.Now != nil {
			now = "now: " + c.Now.Text
		}
		heading := joined("  ", name, joined(" · ", cmp.Or(string(c.Handle), c.DID.Short()), c.Verified.Words(), prefixed("seen ", Ago(c.LastSeen))))
		entries = append(entries, joined("\n   ", cmp.Or(c.Emoji, "• ")+" "+heading, motto, now, prefixed("! ", StateText(c))))
	}
	return strings.Join(entries, "\n")
}

// CardRows returns every field of a card that is set, as rows of a table.
func CardRows(c contact.Card) (rows [][]string) {
	var now, verified, conversation string
	if c.Now != nil {
		now = fmt.Sprintf("%s (until %s)", c.Now.Text, c.Now.Ends().UTC().Local().Format("15:04"))
	}
	if c.Verified != "" {
		verified = c.Verified.Words()
	}
	if c.Conversation != (protocol.LogID{}) {
		conversation = c.Conversation.String()
	}
	for _, row := range [][]string{
		{"petname", c.Petname}, {"handle", string(c.Handle)}, {"did", c.DID.String()}, {"key", verified}, {"display_name", c.DisplayName}, {"emoji", c.Emoji},
		{"motto", c.Motto}, {"vibe", strings.Join(c.Vibe, ", ")}, {"pronouns", c.Pronouns}, {"now", now}, {"avatar_url", c.AvatarURL},
		{"last seen", Ago(c.LastSeen)}, {"digits", c.Digits}, {"conversation", conversation},
	} {
		if row[1] != "" {
			rows = append(rows, row)
		}
	}
	return rows
}
