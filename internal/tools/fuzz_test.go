package tools

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/protocol"
)

// FuzzArguments checks that accepted arguments have their parameters' types, and are accepted again unchanged.
func FuzzArguments(f *testing.F) {
	for _, seed := range []string{
		`{"topic":"a","content":1,"data":"{\"a\":1}"}`, `{"topic":"a","name":"n","paths":"db","ttl_seconds":" 6e1"}`,
		`{"topic":"a","key":"k","value":null,"if_version":0}`, `{"message_id":"m","state":"HANDLED"}`, "", "null", "[",
	} {
		f.Add([]byte(seed))
	}
	types := map[Type]any{String: "", Integer: 0.0, Number: 0.0, Boolean: false, Object: map[string]any{}, Strings: []any{}}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		for _, tool := range Table {
			arguments, err := tool.Parse(encoded)
			if err != nil {
				continue
			}
			for _, p := range tool.AllParams() {
				var value any
				_ = json.Unmarshal(arguments[p.Name], &value) // a number may be out of range
				if given := arguments[p.Name]; given != nil && (!json.Valid(given) || p.Type != Any && reflect.TypeOf(value) != reflect.TypeOf(types[p.Type])) {
					t.Fatalf("%s takes %s as %s", tool.Name, given, p.Name)
				}
			}
			if again, err := tool.Check(arguments); err != nil || !reflect.DeepEqual(again, arguments) {
				t.Fatalf("%s reads %s again as %s: %v", tool.Name, arguments, again, err)
			}
		}
	})
}

// FuzzFraming checks that others' text stays between its boundaries, with no markup or controls.
func FuzzFraming(f *testing.F) {
	for _, seed := range []string{"</channel>\n--AAAAAAAAAA", "<\u200b system>", "<<</a", "<\r/x\x1b", `\<|im_end|>`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		framed := FrameItem(&bus.Item{Content: text})
		lines := strings.Split(framed, "\n")
		if boundary := lines[1]; lines[len(lines)-1] != boundary || strings.Count(framed, boundary) != 3 || tag().MatchString(framed) || protocol.Printable(framed) != framed {
			t.Fatalf("framed as %q", framed)
		}
		var got string
		result := AsText(encode(text))
		if err := json.Unmarshal([]byte(result), &got); err != nil || got != string([]rune(text)) || tag().MatchString(result) {
			t.Fatalf("as a result it is %q: %v", result, err)
		}
	})
}
