package leak

import (
	"crypto/ed25519"
	"crypto/x509"
	b64 "encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/secret"
)

// Every secret here is made as the test runs, so that no literal looks like a live one.
type maker struct{ *rand.Rand }

func seeded() maker { return maker{rand.New(rand.NewPCG(1, 2))} }

func (m maker) text(of class, length int) string {
	made := make([]byte, 0, length)
	for len(made) < length {
		if b := byte(m.UintN(128)); of.has(b) {
			made = append(made, b)
		}
	}
	return string(made)
}

func (m maker) secrets() map[string]string {
	der, _ := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed([]byte(m.text(alnum, ed25519.SeedSize))))
	armour := func(label string, headers map[string]string) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: label, Headers: headers, Bytes: der}))
	}
	part := func(text string) string { return b64.RawURLEncoding.EncodeToString([]byte(text)) }
	key, _ := secret.FromBytes([]byte(m.text(alnum, secret.Size)))
	link := protocol.Invitation{Operator: "https://operator.example.org", Secret: key}
	code := roster.NewRoot().RecoveryCode()
	return map[string]string{
		"PKCS 8":              armour("PRIVATE KEY", nil),
		"OpenSSH on one line": strings.ReplaceAll(armour("OPENSSH PRIVATE KEY", nil), "\n", " "),
		"encrypted, CRLF":     strings.ReplaceAll(armour("RSA PRIVATE KEY", map[string]string{"Proc-Type": "4,ENCRYPTED"}), "\n", "\r\n"),
		"OpenPGP":             armour("PGP PRIVATE KEY BLOCK", map[string]string{"Comment": "backup"}),
		"age":                 "AGE-SECRET-KEY-1" + m.text(upper|digit, 58),
		"GitHub":              "ghp_" + m.text(alnum, 36),
		"GitHub, fine":        "github_pat_" + m.text(alnum, 22) + "_" + m.text(alnum, 59),
		"GitHub, an app's":    "ghs_" + m.text(digit, 6) + "_" + part(`{"alg":"ES256"}`) + "." + part(`{"jti":"`+m.text(alnum, 250)+`"}`) + "." + m.text(urlSafe, 86),
		"Docker, a team's":    "dckr_oat_" + m.text(alnum, 32),
		"Azure Service Bus":   "Endpoint=sb://shop.servicebus.windows.net/;SharedAccessKeyName=send;SharedAccessKey=" + m.text(base64, 43) + "=",
		"GitLab":              "glpat-" + m.text(alnum, 20),
		"AWS id":              "AKIA" + m.text(upper, 16),
		"AWS secret":          "aws_secret_access_key = " + m.text(base64, 40),
		"Anthropic":           "sk-ant-api03-" + m.text(urlSafe, 93) + "AA",
		"OpenAI":              "sk-proj-" + m.text(urlSafe, 156),
		"Google":              "AIza" + m.text(urlSafe, 35),
		"Slack":               "xoxb-" + m.text(digit, 12) + "-" + m.text(digit, 13) + "-" + m.text(alnum, 24),
		"Stripe":              "sk_live_" + m.text(alnum, 24),
		"Hugging Face":        "hf_" + m.text(lower|upper, 34),
		"bearer":              "Authorization: Bearer " + m.text(alnum, 32),
		"bearer, hex":         "authorization: bearer " + m.text(digit|lowerHex, 40),
		"basic":               "Authorization: Basic " + b64.StdEncoding.EncodeToString([]byte("app:"+m.text(alnum, 12))),
		"JWT":                 part(`{"alg":"HS256"}`) + "." + part(`{"sub":"`+m.text(alnum, 600)+`"}`) + "." + m.text(urlSafe, 43),
		"URL":                 "postgres://app:" + m.text(alnum, 12) + "@db.internal:5432/app",
		"URL, a word":         "redis://:" + m.text(lowerHex, 3) + "tiger@cache",
		"URL, unescaped":      "amqp://app:k" + m.text(alnum, 4) + "/#!" + m.text(alnum, 4) + "@queue",
		"URL, query":          "jdbc:postgresql://db/app?user=app&password=" + m.text(alnum, 12),
		"variable":            "DEPLOY_TOKEN=" + m.text(alnum, 32),
		"setup link":          link.Link(protocol.ForSetup),
		"sign-in link":        link.Link(protocol.ForSignIn),
		"assistant":           protocol.AssistantToken(protocol.Sum("test", key.Reveal()), key),
		"recovery code":       code,
		"recovery, retyped":   strings.ToLower(strings.ReplaceAll(code, "-", " ")),
	}
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

func spelledOut(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		fmt.Fprintf(&escaped, `\u%04x`, r)
	}
	return escaped.String()
}

func TestSecretsAreFoundWhereverTheyStandAndHoweverEscaped(t *testing.T) {
	t.Parallel()
	m := seeded()
	for offset := range 64 {
		for name, s := range m.secrets() {
			for _, text := range []string{
				s, strings.Repeat(".", offset) + " with " + s + " then", "(`" + s + "`)", "x=" + s + ".",
				quoted("first\n" + s + "\n"), quoted(quoted("first\t" + s)), strings.ReplaceAll(quoted(s), "/", `\/`), spelledOut(s),
			} {
				if Find(text) == nil {
					t.Fatalf("%s is not found in %s", name, text)
				}
			}
		}
	}
}

func TestEveryFormatCanBeFound(t *testing.T) {
	t.Parallel()
	m := seeded()
	for _, f := range formats {
		if f.find == nil {
			if found := Find(f.prefix + m.text(f.body, f.least)); len(found) != 1 || found[0].What != f.what {
				t.Errorf("%s: found %v", f.prefix, found)
			}
		}
	}
}

func TestOrdinaryTextPasses(t *testing.T) {
	t.Parallel()
	m := seeded()
	for _, text := range []string{
		"fixed in " + m.text(digit|lowerHex, 40) + ", image sha256:" + m.text(digit|lowerHex, 64),
		"request token: 550e8400-e29b-41d4-a716-446655440000, LEASE_TOKEN=550e8400-e29b-41d4-a716-446655440000",
		"GitHub tokens start with ghp_ or github_pat_, and OpenAI's with sk-; send them as a Bearer token in the header.",
		"Authorization: Bearer $GITHUB_TOKEN, Bearer <token>, Bearer YOUR_ACCESS_TOKEN_HERE, Bearer ${{ secrets.TOKEN }}, bearer authenticationTokenProvider",
		"ghp_" + strings.Repeat("x", 36) + " sk-ant-api03-" + strings.Repeat("X", 40) + " sk-your-openai-api-key-goes-right-here AKIA" + "IOSFODNN7EXAMPLE",
		"postgres://app:${DB_PASSWORD}@db postgres://user:password@host postgres://app:****@db mysql://u:<password>@h amqp://%s:%s@%s x://u:DB_PASS@h",
		"https://example.org:8443/@scope/pkg ssh://git@example.org:22/repo git@example.org:team/repo.git http://[::1]:80/a@b docker://alpine@sha256:abc",
		"the file starts with -----BEGIN PRIVATE KEY----- and is kept in ~/.ssh; see " + m.text(digit|lowerHex, 40),
		"-----BEGIN RSA PRIVATE KEY-----\n...\n-----END RSA PRIVATE KEY-----\n" + m.text(base64, 64),
		"-----BEGIN PUBLIC KEY-----\n" + m.text(base64, 64) + "\n-----END PUBLIC KEY-----",
		"sk-learn-compatible-estimator-wrapper-for-2024, task-" + m.text(digit|lowerHex, 40) + ", npm_config_registry, Basic authentication",
		"https://operator.example.org/signin#… and https://example.org/docs/setup#installing-the-operator-behind-a-reverse-proxy",
		"ghs_APPID_JWT is the new form; ghs_installation_token_from_the_app_settings_page, SharedAccessKey=<key>",
		"API_KEY= GITHUB_TOKEN=$(gh auth token) DB_PASSWORD=/run/secrets/db_password_2024a NPM_TOKEN=process.env.NPM_TOKEN",
		"approve " + protocol.Code{1, 2, 3}.String() + "; " + strings.Repeat("00a0 ", 20) + strings.Repeat("XXXX-", 12) + "XXXX",
		m.text(base64, 1<<18), m.text(urlSafe, 1<<18), m.text(hex, 1<<16), `C:\users\new\ \u12 \`,
	} {
		if found := Find(text); found != nil {
			t.Errorf("found %v in %.300s", found, text)
		}
	}
}

func TestFindingsNameTheLineAndNeverTheSecret(t *testing.T) {
	t.Parallel()
	body := seeded().text(alnum, 36)
	text := "one\n" + roster.NewRoot().RecoveryCode() + "\n" + `three\n` + "ghp_" + body + "\nBearer ghp_" + body
	if got, want := fmt.Sprint(Find(text)), "[{an airdress recovery code 2} {a GitHub token 3} {a bearer token 4}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	err := Check("content", "ghp_"+body)
	if !fault.Is(err, fault.SecretDetected) || strings.Contains(err.Error()+fault.From(err).Hint, body[:4]) {
		t.Errorf("refused with %v", err)
	}
}

func TestAFailureRepeatsNoSecretHoweverItQuotesIt(t *testing.T) {
	for name, text := range seeded().secrets() {
		for _, echoed := range []string{text, strings.ToLower(text), text[:len(text)*3/4]} {
			why := Withhold(fault.New(fault.Invalid, "%q is not a name", echoed).WithHint("try %s", echoed), `{"name":`+quoted(text)+`}`)
			for _, shown := range []string{why.Message, why.Hint} {
				shown = strings.ReplaceAll(shown, Find(text)[0].What, "")
				for i := 0; i+echo <= len(echoed); i++ {
					if part := echoed[i : i+echo]; strings.Contains(shown, part) && echoed != text && !strings.ContainsAny(part, "\r\n") {
						t.Fatalf("%s: %q", name, shown)
					}
				}
				if strings.Contains(shown, text[len(text)-echo:]) {
					t.Fatalf("%s: %q", name, shown)
				}
			}
			if why.Code != fault.Invalid || !strings.HasSuffix(why.Message, " is not a name") {
				t.Errorf("%s: %+v", name, why)
			}
		}
	}
	plain := fault.New(fault.NotFound, "there is no topic %q", "release-planning")
	if why := Withhold(plain, `{"topic":"release-planning","content":"`+seeded().secrets()["GitHub"]+`"}`); *why != *plain {
		t.Errorf("%+v", why)
	}
}

func FuzzFind(f *testing.F) {
	for _, s := range seeded().secrets() {
		f.Add(quoted(s))
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, found := range Find(text) {
			if found.Line < 1 || found.Line > 1+strings.Count(text, "\n") {
				t.Fatalf("a finding is on line %d", found.Line)
			}
		}
	})
}

func BenchmarkFind(b *testing.B) {
	const prose = "I moved the token refresh into auth/session.go, so the retry loop no longer races with logout. " +
		"Tests pass on main as of 3f2a9c1; the follow-up for rate_limit is open. Can you review it today? "
	m := seeded()
	for name, text := range map[string]string{
		"prose": strings.Repeat(prose, 100), "escaped": strings.Repeat(prose+`\n`, 100),
		"base64": m.text(base64, 1<<14), "base64url": m.text(urlSafe, 1<<14), "hex": m.text(digit|lowerHex, 1<<14),
	} {
		for _, size := range []int{256, 1 << 14} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					if Find(text[:size]) != nil {
						b.Fatal("a false alarm")
					}
				}
			})
		}
	}
}
