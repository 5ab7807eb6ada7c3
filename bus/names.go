package bus

import (
	"cmp"
	"slices"
	"strings"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// DefaultTopic is the topic of a session that names none.
const DefaultTopic = "general"

// The bus's own topics. No user's topic can have these names.
const (
	// Directory is where sessions announce themselves.
	Directory = "#sessions"
	// Direct carries the direct messages.
	Direct = "#direct"
	// Board holds the team's gates, suggestions, to-dos and live conversations, as keys that are their writers' own.
	Board = "#team"
)

// Limits on names.
const (
	maxTopicName   = 63
	maxSessionName = 32
	// MaxSubscriptions bounds the topics of one session.
	MaxSubscriptions = 256
)

func spelledWith(name, punctuation string, longest int) bool {
	return name != "" && len(name) <= longest && !strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && !strings.ContainsRune(punctuation, r)
	})
}

func isTopic(name string) bool {
	return spelledWith(name, "._-", maxTopicName) && spelledWith(name[:1], "", 1)
}

func isSession(name string) bool { return spelledWith(name, "-", maxSessionName) }

// ParseTopic reads a topic's name in any letter case and with any spaces around it.
func ParseTopic(text string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	if !isTopic(name) {
		return "", fault.New(fault.Invalid, "%.80q is not a topic's name", text).
			WithHint("use up to %d of a-z, 0-9, dot, underscore and dash, starting with a letter or digit", maxTopicName)
	}
	return name, nil
}

// ParseTopics reads names, each of which may be a list with commas, semicolons or spaces. It sorts them and drops repeats.
func ParseTopics(texts ...string) (names []string, err error) {
	for _, text := range strings.Fields(strings.NewReplacer(",", " ", ";", " ").Replace(strings.Join(texts, " "))) {
		name, err := ParseTopic(text)
		if err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > MaxSubscriptions {
		return nil, fault.New(fault.LimitReached, "a session follows at most %d topics", MaxSubscriptions)
	}
	return names, nil
}

// ParseSession reads a session's name in any letter case and with any spaces around it.
func ParseSession(text string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	if !isSession(name) {
		return "", fault.New(fault.Invalid, "%.80q is not a session's name", text).WithHint("use up to %d of a-z, 0-9 and dash", maxSessionName)
	}
	return name, nil
}

// CheckName accepts a claim's name or a state key.
func CheckName(name string) error { return protocol.CheckLabel("the claim's name or the key", name) }

// ParseClaim reads a claim's name. Names that differ only in letter case or
// spacing are one claim, so that a slip cannot give two sessions the same task.
func ParseClaim(text string) (string, error) {
	name := strings.ToLower(protocol.CleanLabel(text))
	return name, protocol.CheckLabel("the claim's name", name)
}

// ParseFence is ParseClaim for a name that may be left out.
func ParseFence(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	return ParseClaim(text)
}

// ParseAckState reads the state of an ack, which is Handled if it is left out.
func ParseAckState(text string) (string, error) {
	state := cmp.Or(strings.ToLower(strings.TrimSpace(text)), Handled)
	if state != Handled && state != Delivered {
		return "", fault.New(fault.Invalid, "an ack's state is %s or %s, not %.40q", Handled, Delivered, text)
	}
	return state, nil
}

// ParseKey reads a state key, without the spaces around it.
func ParseKey(text string) (string, error) {
	key := strings.TrimSpace(text)
	return key, protocol.CheckLabel("the key", key)
}

// Mentions returns the session names that a text writes as @name, each once.
func Mentions(text string) (names []string) {
	const most = 32
	if !strings.Contains(text, "@") {
		return nil
	}
	for _, match := range mention().FindAllStringSubmatch(text, most) {
		names = append(names, strings.ToLower(strings.TrimRight(match[1], "-")))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

var mention = protocol.Pattern(`(?:^|[^\w@./-])@(-*[A-Za-z0-9][A-Za-z0-9-]*)`)

// SessionNameFrom makes a session's name out of any text, such as a folder's name.
func SessionNameFrom(text string) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !spelledWith(string(r), "", 1) })
	name := strings.Join(words, "-")
	if name = strings.TrimRight(name[:min(len(name), maxSessionName)], "-"); name == "" {
		return "session"
	}
	return name
}
