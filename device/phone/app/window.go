package app

import (
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/protocol"
)

// window names a part of a log: what came after a position, or else a screenful up to one, or else the last screenful.
type window struct {
	After   *uint64 `json:"after"`
	Through *uint64 `json:"through"`
}

// stretch is the entries of a log after one position and up to another, oldest first.
type stretch[T any] struct {
	Entries []T    `json:"entries"`
	After   uint64 `json:"after"`
	Through uint64 `json:"through"`
	// Earlier means that the phone holds records from before.
	Earlier bool `json:"earlier"`
}

const (
	screenful = 40
	// farthest bounds how many records one read passes, since not every record is shown.
	farthest = 16 * screenful
)

// readWindow costs the same however long the log is. So a reader that is far
// behind gets the last screenful, which does not start where it asked.
func readWindow[T any](p *phone.Phone, log protocol.LogID, w window, between func(after, through uint64) ([]T, error)) (s stretch[T], err error) {
	start, head := p.Pruned(log), p.Head(log)
	if w.After != nil && *w.After <= head && head-*w.After <= farthest {
		s = stretch[T]{After: *w.After, Through: head, Earlier: *w.After > start}
		if s.After < head {
			s.Entries, err = between(s.After, head)
		}
		s.Entries = append([]T{}, s.Entries...)
		return s, err
	}
	if w.Through != nil {
		head = min(head, *w.Through)
	}
	s = stretch[T]{Entries: []T{}, After: head, Through: head}
	for stride := uint64(screenful); stride < farthest && s.After > start && len(s.Entries) < screenful/2; stride *= 2 {
		through := s.After
		s.After = max(start, p.Back(log, through, stride))
		older, err := between(s.After, through)
		if s.Entries = append(append([]T{}, older...), s.Entries...); err != nil {
			return s, err
		}
	}
	s.Earlier = s.After > start
	return s, nil
}
