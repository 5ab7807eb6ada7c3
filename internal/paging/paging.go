// Package paging decides where a page of results ends.
package paging

import (
	"cmp"
	"math"

	"github.com/airdress/airdress/internal/fault"
)

// A page's limits.
const (
	DefaultLimit = 20
	MaxLimit     = 100
	// maxChars keeps a result below the size at which editors cut it off.
	maxChars = 20_000
	// charsPerItem allows for an item's field names, ids and times.
	charsPerItem = 160
)

// Page counts what has been put on one page.
type Page struct{ room, chars, maxChars, perItem int }

// New starts a page of at most limit items. nil means DefaultLimit.
func New(limit *int) (*Page, error) {
	if limit == nil {
		return &Page{room: DefaultLimit, maxChars: maxChars}, nil
	}
	if *limit < 1 || *limit > MaxLimit {
		return nil, fault.New(fault.Invalid, "limit is %d, and must be from 1 to %d", *limit, MaxLimit)
	}
	return &Page{room: *limit, maxChars: maxChars}, nil
}

// Full starts a page of MaxLimit items.
func Full() *Page { return &Page{room: MaxLimit, maxChars: maxChars} }

// BySize returns the next page of a list that is sorted by cursor, and the cursor that follows it if more is left.
func BySize[T any](page *Page, all []T, after string, measure func(*T) (cursor string, chars int)) (taken []T, next string) {
	taken, passed := []T{}, after
	for i := range all {
		if cursor, chars := measure(&all[i]); cursor > after {
			if !page.Take(chars) {
				return taken, passed
			}
			taken, passed = append(taken, all[i]), cursor
		}
	}
	return taken, ""
}

// OfList starts a page of short entries, which only its size limits.
func OfList() *Page { return &Page{room: math.MaxInt, maxChars: maxChars, perItem: charsPerItem / 2} }

// Room returns how many more items the page can take.
func (p *Page) Room() int { return p.room }

// Unlimited starts a page that takes everything.
func Unlimited() *Page { return &Page{room: math.MaxInt, maxChars: math.MaxInt} }

// Take reports whether an item with this much text goes on the page. The first
// always does, and none does after one that did not.
func (p *Page) Take(chars int) bool {
	chars += cmp.Or(p.perItem, charsPerItem)
	if p.room == 0 || p.chars > 0 && p.chars+chars > p.maxChars {
		p.room = 0
		return false
	}
	p.room, p.chars = p.room-1, p.chars+chars
	return true
}
