package replica

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
)

// Search returns the newest items that hold every word of a query in any letter case, newest first. No topic means all.
func (r *Replica) Search(ctx context.Context, reader, query, topic string, most int) (found []bus.Item, err error) {
	const firstStride, longestStride = 512, 16 << 10
	words := finder{words: bytes.Fields(appendLower(nil, []byte(query)))}
	newestFirst := func(a, b bus.Item) int { return cmp.Or(b.SentAt.Compare(a.SentAt), cmp.Compare(b.Seq, a.Seq)) }
	trim := func() {
		slices.SortFunc(found, newestFirst)
		found = found[:min(len(found), most)]
	}
	keep := func(item *bus.Item, _ *bus.Refusal) bool {
		if item != nil && words.inItem(item) {
			if found = append(found, *item); len(found) > most+firstStride {
				trim()
			}
		}
		return true
	}
	for log, name := range r.names() {
		if name == bus.Directory || topic != "" && name != topic {
			continue
		}
		// It reads backwards, a stride at a time, until nothing older could make the page.
		for until, stride := r.member.Head(log), uint64(firstStride); until > r.member.Pruned(log); stride = min(2*stride, longestStride) {
			var oldest bus.Item
			from := r.member.Back(log, until, stride)
			err := r.member.Read(log, from, func(e *member.Entry) bool {
				if oldest.Seq == 0 {
					oldest.Seq, oldest.SentAt = e.Seq, e.At.UTC()
				}
				if e.Seq <= until && words.mayBeIn(name, e) {
					r.visit(reader, name, e, keep)
				}
				return e.Seq < until
			})
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return nil, err
			}
			if trim(); len(found) == most && oldest.Seq != 0 && newestFirst(found[most-1], oldest) <= 0 {
				break
			}
			until = from
		}
	}
	return found, nil
}

// finder looks for words in lower case. It is not safe for concurrent use.
type finder struct {
	words   [][]byte
	lowered []byte
}

func (f *finder) in(text []byte) bool {
	f.lowered = appendLower(f.lowered[:0], text)
	return !slices.ContainsFunc(f.words, func(word []byte) bool { return !bytes.Contains(f.lowered, word) })
}

func (f *finder) inItem(item *bus.Item) bool {
	return f.in([]byte(strings.Join(append([]string{item.Content, string(item.Data), item.Name, item.FromSession}, item.Paths...), "\n")))
}

// mayBeIn spares most entries their decoding. What inItem reads is in the plaintext byte for byte,
// except that a direct message is sealed once more, and a policy is put into words.
func (f *finder) mayBeIn(topic string, e *member.Entry) bool {
	return e.Problem == "" && (topic == bus.Direct || e.Header.Does(protocol.SetPolicy) || f.in(e.Plain))
}

// appendLower appends bytes.ToLower(text), and stays quick where only a few bytes are not ASCII.
func appendLower(to, text []byte) []byte {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case 'A' <= c && c <= 'Z':
			to = append(to, c+'a'-'A')
		case c < utf8.RuneSelf:
			to = append(to, c)
		default:
			r, size := utf8.DecodeRune(text[i:])
			to, i = utf8.AppendRune(to, unicode.ToLower(r)), i+size-1
		}
	}
	return to
}
