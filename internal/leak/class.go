package leak

import (
	"slices"
	"strings"
)

// class is a set of ASCII characters.
type class uint16

const (
	digit class = 1 << iota
	lowerHex
	lowerRest
	upperHex
	upperRest
	dash
	underscore
	dot
	plusOrSlash

	lower   = lowerHex | lowerRest
	upper   = upperHex | upperRest
	hex     = digit | lowerHex | upperHex
	alnum   = digit | lower | upper
	urlSafe = alnum | dash | underscore
	base64  = alnum | plusOrSlash
	token68 = urlSafe | dot | plusOrSlash
)

func classOf(b byte) class {
	switch {
	case 'g' <= b && b <= 'z':
		return lowerRest
	case 'a' <= b && b <= 'f':
		return lowerHex
	case 'G' <= b && b <= 'Z':
		return upperRest
	case 'A' <= b && b <= 'F':
		return upperHex
	case '0' <= b && b <= '9':
		return digit
	case b == '-':
		return dash
	case b == '_':
		return underscore
	case b == '.':
		return dot
	case b == '+', b == '/':
		return plusOrSlash
	}
	return 0
}

func (c class) has(b byte) bool { return classOf(b)&c != 0 }

// reach bounds how far a match looks ahead, so that no text takes more than linear time.
const reach = 256

// run returns the start of text that is in the class, up to reach.
func (c class) run(text string) string { return c.runUpTo(text, reach) }

func (c class) runUpTo(text string, most int) string {
	n := 0
	for n < min(len(text), most) && c.has(text[n]) {
		n++
	}
	return text[:n]
}

// classesIn returns the classes of which text has a character.
func classesIn(text string) (all class) {
	for i := range len(text) {
		all |= classOf(text[i])
	}
	return all
}

// startsWord reports whether a word starts after some text. A URL's escape, such as %20, ends a word.
func startsWord(before string) bool {
	n := len(before)
	return n == 0 || !urlSafe.has(before[n-1]) || n >= 3 && before[n-3] == '%'
}

// isPlaceholder reports whether text only stands for a secret.
func isPlaceholder(text string) bool {
	text = strings.ToLower(text)
	marks := []string{"xxxxxx", "0000000000000000", "example", "redacted", "placeholder", "changeme", "your_", "your-", "_here", "-here"}
	return text == "" || strings.Trim(text, text[:1]+"-_.") == "" || slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(text, mark) })
}

// isRandom tells what a generator made from words and identifiers. It has a long stretch of letters
// with digits, or a longer one than any word, or more capitals and digits among its letters than camel case has.
func isRandom(text string) bool {
	const long, longerThanWords = 10, 24
	allJumps := 0
	for rest := text; rest != ""; {
		piece := alnum.run(rest)
		rest = rest[max(1, len(piece)):]
		kinds, jumps := classesIn(piece), 0
		oneCase := kinds&lower == 0 || kinds&upper == 0
		for i := 1; i < len(piece); i++ {
			if digit.has(piece[i-1]) != digit.has(piece[i]) || upper.has(piece[i]) && !oneCase {
				jumps++
			}
		}
		if len(piece) >= long && (kinds&digit != 0 && kinds != digit || 4*jumps > len(piece)) || len(piece) >= longerThanWords && oneCase {
			return true
		}
		allJumps += jumps
	}
	return 4*allJumps > len(text)
}
