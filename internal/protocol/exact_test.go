package protocol_test

import (
	"testing"

	"github.com/airdress/airdress/internal/protocol"
)

func TestExactSpellsOutWhatCannotBeSeen(t *testing.T) {
	for text, want := range map[string]string{
		"ls -l\n\tgrüß 世界":       "ls -l\n\tgrüß 世界",
		"a\r\nb\x1b[2K":          "a⟨U+000D⟩\nb⟨U+001B⟩[2K",
		"rm\u00a0\u202e\u200b":   "rm⟨U+00A0⟩⟨U+202E⟩⟨U+200B⟩",
		"\u3164\ufe0f\U000e0041": "⟨U+3164⟩⟨U+FE0F⟩⟨U+E0041⟩",
		"⟨U+200B⟩":               "⟨U+27E8⟩U+200B⟩",
	} {
		if got := protocol.Exact(text); got != want {
			t.Errorf("%q is shown as %q, not as %q", text, got, want)
		}
	}
}
