// Package leak finds credentials that were pasted into text by mistake. It knows
// formats, so it is no defence against a writer who disguises one.
package leak

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/airdress/airdress/internal/fault"
)

const (
	// shortest is the length of the shortest text that can hold a finding.
	shortest = len("a://:pw@h")
	// MaxFindings is where Find stops.
	MaxFindings = 100
)

// Finding says what a text holds, and where. It has no part of the secret.
type Finding struct {
	What string
	Line int
}

// Find returns a text's secrets by line, also those behind JSON's escapes.
func Find(text string) []Finding {
	if len(text) < shortest {
		return nil
	}
	s := search{}
	s.in(text)
	if strings.IndexByte(text, '\\') >= 0 {
		s.in(unescape(text))
	}
	if len(s.found) > 1 {
		slices.SortStableFunc(s.found, func(a, b Finding) int { return cmp.Compare(a.Line, b.Line) })
	}
	return s.found
}

// Check refuses a text that holds a secret, naming the text as what.
func Check(what, text string) error {
	if found := Find(text); found != nil {
		return fault.New(fault.SecretDetected, "%s holds what looks like %s, on line %d, so nothing was written", what, found[0].What, found[0].Line)
	}
	return nil
}

type search struct {
	found []Finding
	// lines is the count of line breaks before counted, in the text at hand.
	lines, counted int
}

func (s *search) in(text string) {
	s.lines, s.counted = 0, 0
	s.forPrefixes(text)
	s.forRecoveryCodes(text)
}

// note adds a finding, and reports whether there is room for more.
func (s *search) note(text string, at int, what string) bool {
	if at < s.counted {
		s.lines, s.counted = 0, 0
	}
	s.lines, s.counted = s.lines+strings.Count(text[s.counted:at], "\n"), at
	if finding := (Finding{What: what, Line: s.lines + 1}); len(s.found) < MaxFindings && !slices.Contains(s.found, finding) {
		s.found = append(s.found, finding)
	}
	return len(s.found) < MaxFindings
}

// unescape undoes JSON's escapes, however often they were applied. White space becomes a space, so lines keep their numbers.
func unescape(text string) string {
	var plain strings.Builder
	plain.Grow(len(text))
	for {
		before, after, found := strings.Cut(text, `\`)
		plain.WriteString(before)
		if text = strings.TrimLeft(after, `\`); !found || text == "" {
			return plain.String()
		}
		switch text[0] {
		case 'n', 'r', 't', 'b', 'f':
			plain.WriteByte(' ')
			text = text[1:]
		case 'u':
			const length = len("u0000")
			if code, err := strconv.ParseUint(text[1:min(length, len(text))], 16, 16); err == nil && len(text) >= length {
				plain.WriteRune(max(' ', rune(code)))
				text = text[length:]
			}
		}
	}
}
