package bus

import (
	"cmp"
	"strings"

	"github.com/airdress/airdress/internal/leak"
)

// CheckSecrets refuses a payload that holds a secret in any field that its writer chose.
func (p *Payload) CheckSecrets() error {
	content, data, name := "the note", "data", "the claim's name"
	switch p.Kind {
	case KindMessage:
		content = "content"
	case KindState:
		data, name = "the value", "the key"
	}
	return cmp.Or(
		leak.Check(content, p.Content), leak.Check(data, string(p.Data)), leak.Check("data_schema", p.DataSchema),
		leak.Check(name, p.Name), leak.Check("the fence", p.Fence), leak.Check("a path", strings.Join(p.Place.Paths, " ")),
		leak.Check("the topic's name", p.Topic), leak.Check("the session's label", p.Label), leak.Check("a topic's name", strings.Join(p.Topics, " ")),
	)
}
