package app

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

// readWindow costs the same however long the log is. So a reader that is far behind gets
// the last screenful, which does not start where it asked. The phone holds (start, head].
func readWindow[T any](w window, start, head uint64, between func(after, through uint64) ([]T, error)) (s stretch[T], err error) {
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
	for stride := uint64(screenful); s.After > start && len(s.Entries) < screenful/2 && head-s.After < farthest && err == nil; stride *= 2 {
		var older []T
		from := s.After - min(stride, s.After-start)
		older, err = between(from, s.After)
		s.Entries, s.After = append(append([]T{}, older...), s.Entries...), from
	}
	s.Earlier = s.After > start
	return s, err
}
