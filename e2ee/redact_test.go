package e2ee

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"regexp"
	"testing"
)

func TestSecretsCannotBePrinted(t *testing.T) {
	number := regexp.MustCompile(`\b(0x)?[0-9a-f]{2,}[\s,)\]}]`)
	alice, _ := pair(t)
	staged, _, _ := alice.propose(t, Change{})
	for _, v := range []any{alice.id, &alice.id, alice.kp, *alice.kp, alice.Group, *alice.Group, staged, *staged} {
		if _, err := json.Marshal(v); err == nil {
			t.Errorf("%T can be written as JSON", v)
		}
		var log bytes.Buffer
		slog.New(slog.NewTextHandler(&log, nil)).Info("", "v", v)
		slog.New(slog.NewJSONHandler(&log, nil)).Info("", "v", v)
		same(t, "redactions in the log", bytes.Count(log.Bytes(), []byte(redaction)), 2)

		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%d", "%x", "%q"} {
			same(t, verb, fmt.Sprintf(verb, v), redaction)
			// In an unexported field fmt calls no method, and must find only an address.
			printed := fmt.Sprintf(verb, struct{ field any }{v})
			if len(number.FindAllString(printed, -1)) != 1 || len(printed) > 300 {
				t.Errorf("%s of a nested %T prints %s", verb, v, printed)
			}
		}
	}
}
