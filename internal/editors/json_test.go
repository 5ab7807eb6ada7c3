package editors

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// anyObject draws an object with space and comments wherever JSON with comments allows them.
func anyObject(t *rapid.T, depth int) string {
	gap := func() string {
		return rapid.SampledFrom([]string{"", "", " ", "\n", "\n\t", "\r\n  ", " // note\n", "/* note */", "\n  // note, }\n  "}).Draw(t, "gap")
	}
	var members []string
	for _, key := range rapid.SliceOfDistinct(rapid.SampledFrom([]string{"a", "b", "c"}), rapid.ID).Draw(t, "keys") {
		value := `"//"`
		if depth > 0 {
			value = anyObject(t, depth-1)
		}
		members = append(members, fmt.Sprintf("%s%q%s:%s%s", gap(), key, gap(), value, gap()))
	}
	if len(members) > 0 && rapid.Bool().Draw(t, "trailing comma") {
		members = append(members, "")
	}
	return "{" + strings.Join(members, ",") + gap() + "}"
}

func TestAnEditChangesOneSettingAndNoComment(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		var syntax jsonSyntax
		decoded := func(text string, err error) map[string]any {
			settings, again := syntax.decode(text)
			if err != nil || again != nil {
				t.Fatalf("%v, %v in\n%s", err, again, text)
			}
			return settings
		}
		text := anyObject(t, 1)
		added, err := syntax.set(text, path{"a", "new", 0}, "x")
		want := decoded(text, nil)
		if want["a"] == nil {
			want["a"] = map[string]any{}
		}
		want["a"].(map[string]any)["new"] = []any{"x"}
		if !reflect.DeepEqual(decoded(added, err), want) || strings.Count(added, "note") != strings.Count(text, "note") {
			t.Fatalf("adding to\n%s\ngave\n%s", text, added)
		}

		back, err := syntax.remove(added, path{"a", "new", 0})
		if decoded(back, err); strings.Contains(back, "new") || strings.Count(back, "note") != strings.Count(text, "note") {
			t.Fatalf("removing from\n%s\ngave\n%s", added, back)
		}

		key := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "removed")
		delete(want, key)
		if shorter, err := syntax.remove(added, path{key}); !reflect.DeepEqual(decoded(shorter, err), want) {
			t.Fatalf("removing %s from\n%s\ngave\n%s", key, added, shorter)
		}
	})
}

func TestFilesWithNothingInThem(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"", " \n", "// later\n", `{"servers": null}`, `{"servers": 1, "servers": {}}`} {
		const name = ".config/Code/User/mcp.json"
		h := newHome(t, map[string]string{name: text})
		h.apply(adding())
		if d, err := openDocument(h.path(name)); err != nil || get[string](d, path{"servers", "airdress", "command"}) != binary {
			t.Errorf("%q became %s: %v", text, h.read(name), err)
		}
	}
}
