package bus

import (
	"slices"
	"strings"

	"github.com/airdress/airdress/internal/fault"
)

// DefaultTopic is the topic of a session that names none.
const DefaultTopic = "general"

// Directory is the topic in which sessions announce themselves. No user's topic can have its name.
const Directory = "#sessions"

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

// SessionNameFrom makes a session's name out of any text, such as a folder's name.
func SessionNameFrom(text string) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !spelledWith(string(r), "", 1) })
	name := strings.Join(words, "-")
	if name = strings.TrimRight(name[:min(len(name), maxSessionName)], "-"); name == "" {
		return "session"
	}
	return name
}
