package bus

// Refusal reports an item that failed verification, without any of its content.
type Refusal struct {
	Topic   string `json:"topic"`
	Seq     uint64 `json:"seq"`
	Problem string `json:"problem"`
}

// Visitor gets an item or else a refusal, and reports whether it took it. A scan stops before one that it did not.
type Visitor func(item *Item, refusal *Refusal) bool

// Page is items, oldest first.
type Page struct {
	Items      []Item    `json:"items"`
	Unverified []Refusal `json:"unverified,omitempty"`
	// NextAfterSeq is where the next page of a topic starts.
	NextAfterSeq uint64 `json:"next_after_seq"`
	More         bool   `json:"more"`
}

// NewPage returns an empty page, and the visitor that fills it for as long as there is room.
func NewPage(room interface{ Take(chars int) bool }) (*Page, Visitor) {
	p := &Page{Items: []Item{}}
	return p, func(item *Item, refusal *Refusal) bool {
		switch {
		case item != nil && room.Take(item.Chars()):
			p.Items = append(p.Items, *item)
		case item == nil && room.Take(len(refusal.Problem)):
			p.Unverified = append(p.Unverified, *refusal)
		default:
			p.More = true
		}
		return !p.More
	}
}
