package leak

import (
	"math/bits"
	"strings"
	"sync"
)

// The sieve looks for the last four bytes of every format's prefix at once, by shift-or. The formats
// are sorted into eight buckets. A byte's mask has a lane for each of the four places, and in each
// lane a bit for each bucket, which is clear if the byte stands at that place in one of its prefixes.
const anchor = 4

type sieve struct {
	masks   [256]uint64
	buckets [8][]*format
}

// bucketOf keeps prefixes that end in punctuation apart from those that are all letters, so that few words get through.
func bucketOf(prefix string) int {
	switch last := prefix[len(prefix)-1]; {
	case last == '_':
		return int(prefix[len(prefix)-2] & 1)
	case last == '-':
		return 2
	case last == '.':
		return 3
	case last == ' ':
		return 4
	case upper.has(last):
		return 5
	case lower.has(last):
		return 6
	}
	return 7
}

var theSieve = sync.OnceValue(func() *sieve {
	s := &sieve{}
	for b := range s.masks {
		s.masks[b] = 1<<(8*anchor) - 1
	}
	for i := range formats {
		prefix, bucket := formats[i].prefix, bucketOf(formats[i].prefix)
		s.buckets[bucket] = append(s.buckets[bucket], &formats[i])
		for place := range anchor {
			at := len(prefix) - anchor + place
			for b := range s.masks {
				if at < 0 || prefix[at] == byte(b) {
					s.masks[b] &^= 1 << (8*place + bucket)
				}
			}
		}
	}
	return s
})

// next takes four bytes at a time from a position, until a prefix may have ended among them. hits then has a lane for each, the last lowest.
func (s *sieve) next(text string, at int, state uint64) (end int, after uint64, hits uint32) {
	masks, rest := &s.masks, text[at:]
	for len(rest) >= anchor && hits == 0 {
		state = state<<32 | masks[rest[0]]<<24 | masks[rest[1]]<<16 | masks[rest[2]]<<8 | masks[rest[3]]
		rest, hits = rest[anchor:], ^uint32(state>>24)
	}
	return len(text) - len(rest), state, hits
}

// forPrefixes passes over the last three bytes, since every prefix is followed by more than that.
func (s *search) forPrefixes(text string) {
	sieve := theSieve()
	for at, state, passed := 0, sieve.masks[' ']|^uint64(0xff), 0; at+anchor <= len(text); {
		var hits uint32
		for at, state, hits = sieve.next(text, at, state); hits != 0; {
			bit := bits.Len32(hits) - 1
			hits &^= 1 << bit
			end := at - bit/8
			for _, f := range sieve.buckets[bit%8] {
				if end <= passed || !strings.HasSuffix(text[:end], f.prefix) {
					continue
				}
				if length := f.match(text[:end-len(f.prefix)], text[end:]); length > 0 {
					if passed = end + length; !s.note(text, end, f.what) {
						return
					}
				}
			}
		}
	}
}
