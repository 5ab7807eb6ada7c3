package editors

import (
	"fmt"
	"strings"
	"testing"
)

// editsOneSetting adds a server to a text and removes it. Either edit may be
// refused, but one that is made leaves every other setting as it was.
func editsOneSetting(t *testing.T, s syntax, text string) {
	at := path{"servers", "airdress"}
	// others prints the settings, because NaN equals nothing.
	others := func(settings map[string]any) string {
		if servers, isTable := settings["servers"].(map[string]any); isTable || settings["servers"] == nil {
			if delete(servers, "airdress"); len(servers) == 0 {
				delete(settings, "servers")
			}
		}
		return fmt.Sprint(settings)
	}
	settings, err := s.decode(text)
	if err != nil || strings.ContainsRune(text, 0) {
		return
	}
	want := others(settings)
	edited := func(text string, err error) (entry any, made bool) {
		d := &document{syntax: s}
		if err != nil {
			return nil, false
		}
		if d.settings, err = s.decode(text); err != nil {
			t.Fatalf("the edit gave %q: %v", text, err)
		}
		entry = get[any](d, at.to("command"))
		if got := others(d.settings); got != want {
			t.Fatalf("the edit gave %q, which says %s and not %s", text, got, want)
		}
		return entry, true
	}

	added, err := s.set(text, at, object{{"command", "x"}})
	if command, made := edited(added, err); made && command != "x" {
		t.Fatalf("adding gave %q", added)
	} else if made {
		text = added
	}
	edited(s.remove(text, at))
}

func FuzzJSONEdits(f *testing.F) {
	for _, seed := range []string{"", "// note\n", `{"servers":null}`, "{\n\t\"a\": [1,], // note\n\t\"servers\": {\"b\": {} /* c */,},\n}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { editsOneSetting(t, jsonSyntax{}, text) })
}

func FuzzTOMLEdits(f *testing.F) {
	for _, seed := range []string{
		"", "a = 1 # note\n[servers.b]\nargs = [\n'x',\n]\n", "servers = {b = 1}\n",
		"[servers.airdress]\ncommand = '''\ny'''\n[servers.airdress.env]\nA = 'b'\n[[c]]\nd = nan\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { editsOneSetting(t, tomlSyntax{}, text) })
}
