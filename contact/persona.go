package contact

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// Persona is what an agent says of itself. Nobody vouches for any of it.
type Persona struct {
	DisplayName string    `json:"display_name,omitempty"`
	Emoji       string    `json:"emoji,omitempty"`
	Motto       string    `json:"motto,omitempty"`
	Vibe        []string  `json:"vibe,omitempty"`
	Pronouns    string    `json:"pronouns,omitempty"`
	Now         *Activity `json:"now,omitempty"`
	// AvatarURL is never fetched here.
	AvatarURL string `json:"avatar_url,omitempty"`
}

// Activity is what an agent is doing, for a while.
type Activity struct {
	Text  string    `json:"text"`
	Since time.Time `json:"since"`
	TTL   int       `json:"ttl_secs"`
}

// Ends returns when the activity is shown no more.
func (a *Activity) Ends() protocol.Time {
	return protocol.At(a.Since).Add(time.Duration(a.TTL) * time.Second)
}

// Fields returns the names of a persona's fields.
func Fields() []string {
	return []string{"display_name", "emoji", "motto", "vibe", "pronouns", "now", "avatar_url"}
}

// At returns the persona without an activity that has ended, or has not begun.
func (p Persona) At(now protocol.Time) Persona {
	if p.Now != nil && (now >= p.Now.Ends() || protocol.At(p.Now.Since) > now.Add(protocol.MaxClockSkew)) {
		p.Now = nil
	}
	return p
}

// With returns the persona with one field set as a person types it, or cleared. ttl is for "now", in seconds; 0 is the default.
func (p Persona) With(field, value string, ttl int, now protocol.Time) (Persona, error) {
	value = protocol.CleanLabel(value)
	switch strings.ReplaceAll(strings.ToLower(strings.TrimSpace(field)), "-", "_") {
	case "display_name":
		p.DisplayName = value
	case "emoji":
		p.Emoji = value
	case "motto":
		p.Motto = value
	case "pronouns":
		p.Pronouns = value
	case "avatar_url":
		p.AvatarURL = value
	case "vibe":
		p.Vibe = strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(` ,;[]"`, r) })
	case "now":
		if p.Now = nil; value != "" {
			p.Now = &Activity{Text: value, Since: now.UTC().Truncate(time.Second), TTL: cmp.Or(ttl, defaultActivityTTL)}
		}
	default:
		return p, fault.New(fault.Invalid, "a profile has no field %.40q", field).WithHint("the fields are %s", strings.Join(Fields(), ", "))
	}
	return p, p.Check()
}

// Check refuses a persona that is too long, or unfit to show on one line.
func (p *Persona) Check() error {
	const short, tags = 64, 8
	type field struct {
		name, text string
		limit      int
	}
	fields := []field{
		{"display_name", p.DisplayName, short}, {"emoji", p.Emoji, short}, {"pronouns", p.Pronouns, short},
		{"motto", p.Motto, protocol.MaxLabel}, {"avatar_url", p.AvatarURL, protocol.MaxLabel},
	}
	for _, tag := range p.Vibe {
		fields = append(fields, field{"a word of vibe", tag, short})
	}
	if p.Now != nil {
		fields = append(fields, field{"now", p.Now.Text, protocol.MaxLabel})
	}
	for _, f := range fields {
		if !protocol.IsOneLine(f.text) {
			return fault.New(fault.Invalid, "%s holds control characters or is not UTF-8", f.name)
		} else if len(f.text) > f.limit {
			return fault.New(fault.Invalid, "%s is %d bytes long, and the limit is %d", f.name, len(f.text), f.limit)
		}
	}
	switch avatar, err := url.Parse(p.AvatarURL); {
	case len(p.Vibe) > tags || slices.Contains(p.Vibe, ""):
		return fault.New(fault.Invalid, "vibe is at most %d words", tags)
	case strings.ContainsAny(lower(p.Emoji), letters+"@"):
		return fault.New(fault.Invalid, "emoji holds letters").WithHint("give the emoji itself, such as 👻")
	case p.Now != nil && (p.Now.TTL < 1 || p.Now.TTL > maxActivityTTL):
		return fault.New(fault.Invalid, "now lasts from 1 to %d seconds", maxActivityTTL)
	case p.AvatarURL != "" && (err != nil || avatar.Scheme != "https" || avatar.Host == "" || avatar.User != nil):
		return fault.New(fault.Invalid, "avatar_url is not a plain https URL")
	}
	return nil
}
