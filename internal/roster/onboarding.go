package roster

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// Profile is what an agent says of its work when it asks to join. Nobody vouches for it.
type Profile struct {
	Project      string   `cbor:"1,keyasint,omitempty" json:"project,omitempty"`
	Role         string   `cbor:"2,keyasint,omitempty" json:"role,omitempty"`
	Tools        []string `cbor:"3,keyasint,omitempty" json:"tools,omitempty"`
	Interests    []string `cbor:"4,keyasint,omitempty" json:"interests,omitempty"`
	Capabilities []string `cbor:"5,keyasint,omitempty" json:"capabilities,omitempty"`
	Notes        string   `cbor:"6,keyasint,omitempty" json:"notes,omitempty"`
}

// Fact is one named part of something that a person is shown.
type Fact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Facts returns the parts that the profile has, in order. Only the notes can have several lines.
func (p Profile) Facts() []Fact {
	const comma = ", "
	return slices.DeleteFunc([]Fact{
		{"project", p.Project}, {"role", p.Role}, {"tools", strings.Join(p.Tools, comma)},
		{"interests", strings.Join(p.Interests, comma)}, {"capabilities", strings.Join(p.Capabilities, comma)}, {"notes", p.Notes},
	}, func(f Fact) bool { return f.Value == "" })
}

// IsZero reports whether the profile says nothing.
func (p Profile) IsZero() bool { return len(p.Facts()) == 0 }

// Clean returns a profile as it was typed, with its white space made regular and its lists split at commas, semicolons and line ends.
func (p Profile) Clean() Profile {
	return Profile{
		Project: protocol.CleanLabel(p.Project), Role: protocol.CleanLabel(p.Role),
		Tools: cleanList(p.Tools), Interests: cleanList(p.Interests), Capabilities: cleanList(p.Capabilities),
		Notes: strings.TrimSpace(strings.ReplaceAll(p.Notes, "\r\n", "\n")),
	}
}

func cleanList(typed []string) (list []string) {
	seen := map[string]bool{"": true}
	for entry := range strings.FieldsFuncSeq(strings.Join(typed, ","), func(r rune) bool { return r == ',' || r == ';' || r == '\n' }) {
		if entry = protocol.CleanLabel(entry); !seen[strings.ToLower(entry)] {
			list, seen[strings.ToLower(entry)] = append(list, entry), true
		}
	}
	return list
}

// Check refuses a profile that is too large, or unfit to show to a person.
func (p Profile) Check() error {
	if err := protocol.CheckSize("the profile", len(protocol.Encode(p)), protocol.MaxProfile); err != nil {
		return err
	}
	if !utf8.ValidString(p.Notes) {
		return fault.New(fault.Invalid, "the profile's notes are not UTF-8 text")
	}
	for _, entry := range slices.Concat([]string{p.Project, p.Role}, p.Tools, p.Interests, p.Capabilities) {
		if err := protocol.CheckLabel("an entry of the profile", entry); entry != "" && err != nil {
			return err
		}
	}
	return nil
}

// Application is what a join or a renewal encloses.
type Application struct {
	Profile Profile `cbor:"1,keyasint"`
	// Onboarding is the onboarding string, as it was given.
	Onboarding string `cbor:"2,keyasint,omitempty"`
}

// Check refuses an application that is too large. It says nothing about what an onboarding string looks like.
func (a *Application) Check() error {
	if !utf8.ValidString(a.Onboarding) {
		return fault.New(fault.Invalid, "the onboarding string is not UTF-8 text")
	}
	return cmp.Or(a.Profile.Check(), protocol.CheckSize("the onboarding string", len(a.Onboarding), protocol.MaxLabel))
}

// OnboardingCheck returns the keyed hash of the string that an agent's join must carry, or zero if it needs none.
func (r *Roster) OnboardingCheck() protocol.Hash { return r.onboarding }

// CheckOnboarding refuses a join that needs an onboarding string and has none. Only a phone can tell whether one is right.
func (r *Roster) CheckOnboarding(q *Request) error {
	if q.Kind == Join && !q.Onboarded && r.onboarding != (protocol.Hash{}) {
		return fault.New(fault.OnboardingRequired, "a join must carry the owner's onboarding string, and this one has none")
	}
	return nil
}
