package leak

import "strings"

// A recovery code is 256 bits in thirteen groups of four, with no prefix.
const (
	codeGroups = 13
	groupWidth = len("0000-")
	codeLength = codeGroups*groupWidth - 1
)

// forRecoveryCodes looks only at one group's width in every ten, which cannot miss a code's separators.
func (s *search) forRecoveryCodes(text string) {
	const stride = 10 * groupWidth
	for window := 0; window+2*groupWidth <= len(text) && len(text) >= codeLength; window += stride {
		for at := window; at < window+groupWidth; at++ {
			if gap := text[at]; gap == text[at+groupWidth] && (gap == '-' || gap == ' ') && at >= groupWidth-1 &&
				isInCode(text, at-(groupWidth-1), gap) && !s.note(text, at, "an airdress recovery code") {
				return
			}
		}
	}
}

// isInCode reports whether the group that starts at a position is one of a code's.
func isInCode(text string, group int, gap byte) bool {
	isGroup := func(at int) bool {
		return at >= 0 && at < len(text) && len(alnum.runUpTo(text[at:], groupWidth)) == groupWidth-1 && (at == 0 || !alnum.has(text[at-1]))
	}
	first := group
	for ; group-first < codeLength && isGroup(first); first -= groupWidth {
		// Words of four letters may stand before and after it, so every start is tried.
		if first+codeLength > len(text) {
			continue
		}
		whole := true
		for at := first; whole && at < first+codeLength; at += groupWidth {
			whole = isGroup(at) && (at == first || text[at-1] == gap)
		}
		if whole && isCode(strings.ToUpper(text[first:first+codeLength])) {
			return true
		}
	}
	return false
}

// isCode tells Crockford's base 32, whose last character here holds one bit, from words and from hexadecimal.
func isCode(code string) bool {
	kinds := classesIn(code)
	return kinds&upperRest != 0 && kinds&digit != 0 && strings.ContainsAny(code[codeLength-1:], "0G") && !strings.ContainsAny(code, "ILOU") && !isPlaceholder(code)
}
