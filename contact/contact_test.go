package contact

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
)

var (
	noon        = protocol.At(time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC))
	key, public = keyOf(1)
	did         = DIDOf(public)
)

const ghost Handle = "ghost@example.org"

func keyOf(seed byte) (ed25519.PrivateKey, ed25519.PublicKey) {
	key := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
	return key, key.Public().(ed25519.PublicKey)
}

func TestADIDIsTheStartOfItsKeysHash(t *testing.T) {
	sum := sha256.Sum256(public)
	if want := "did:wire:" + hex.EncodeToString(sum[:])[:32]; did.String() != want {
		t.Errorf("got %s, want %s", did, want)
	}
	if typed, err := ParseDID(" " + strings.ToUpper(did.String()) + "\r\n"); typed != did {
		t.Error(err)
	}
}

func TestHandlesAsTheyAreTyped(t *testing.T) {
	for typed, want := range map[string]Handle{
		" @Ghost@Example.ORG.\r\n": ghost, "<ghost@example.org:443>": ghost, "a_1@example.org:07447": "a_1@example.org:7447", "ab@[::1]:1": "ab@[::1]:1",
		"ghost": "", "g@example.org": "", "ADMIN@example.org": "", "me@example.org": "", "*@example.org": "", "👻👻@example.org": "", "\u212Aite@example.org": "",
		strings.Repeat("a", 33) + "@example.org": "", "ghost@": "", "ghost@a..b": "", "ghost@-a.org": "", "ghost@a.org/x": "", "ghost@a.org?x": "", "ghost@a.org#": "",
		"ghost@u@a.org": "", "ghost@a.org:0": "", "ghost@a.org:65536": "", "ghost@bücher.org": "", "ghost@[fe80::1%eth0]": "", "gh ost@a.org": "",
	} {
		if got, err := ParseHandle(typed); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q (%v), want %q", typed, got, err, want)
		}
	}
	for range 200 {
		if _, err := ParseNick(SuggestNick()); err != nil {
			t.Fatal(err)
		}
	}
}

// signedByHand signs as another program would: keys in order, no spaces, raw UTF-8.
func signedByHand(fields map[string]any) []byte {
	encode := func() []byte {
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(fields)
		return bytes.TrimSpace(text.Bytes())
	}
	delete(fields, "signature")
	fields["signature"] = base64.StdEncoding.EncodeToString(ed25519.Sign(key, encode()))
	return encode()
}

func TestAProfileIsSignedInItsCanonicalFormAndTiedToItsDID(t *testing.T) {
	signed := SignProfile(key, ghost, Persona{Emoji: "👻", Motto: `<b> & "so"`, Now: &Activity{Text: "x", Since: noon.UTC(), TTL: 600}}, noon)
	with := func(name string, value any) []byte {
		var fields map[string]any
		_ = json.Unmarshal(signed, &fields)
		fields[name] = value
		return signedByHand(fields)
	}
	if byHand := with("emoji", "👻"); !bytes.Equal(byHand, signed) {
		t.Fatalf("got  %s\nwant %s", signed, byHand)
	}
	var spaced bytes.Buffer
	_ = json.Indent(&spaced, signed, "", "  ")
	for _, good := range [][]byte{signed, spaced.Bytes(), with("avatar_url", nil), with("later", 1)} {
		if p, err := OpenProfile(good); err != nil || p.Handle != ghost || p.Emoji != "👻" {
			t.Errorf("%s: %v", good, err)
		}
	}
	_, other := keyOf(2)
	for name, bad := range map[string][]byte{
		"changed": bytes.Replace(signed, []byte("ghost@"), []byte("toast@"), 1), "added to": bytes.Replace(signed, []byte("{"), []byte(`{"pronouns":"it",`), 1),
		"with a field twice": bytes.Replace(signed, []byte("{"), []byte(`{"motto":"mine",`), 1), "another's DID": with("did", DIDOf(other)),
		"steering": with("motto", "\x1b[2J"), "long": with("later", strings.Repeat("x", maxProfile)), "irregular": with("handle", "Ghost@example.org"),
		"a script": with("avatar_url", "javascript:alert(1)"), "a name as emoji": with("emoji", "bob@a.org"), "newer": with("schema_version", "v9"),
	} {
		if _, err := OpenProfile(bad); err == nil {
			t.Errorf("a profile passed that is %s", name)
		}
	}
}

func listingOf(handle Handle, relay string) []byte {
	answer, _ := (&Listing{DID: did, RelayURL: relay, Profile: SignProfile(key, handle, Persona{}, noon)}).Encode()
	return answer
}

func TestAListingIsFreshAndForItsHandle(t *testing.T) {
	const relay = "https://example.org"
	for _, c := range []struct {
		answer []byte
		later  time.Duration
		good   bool
	}{
		{listingOf(ghost, relay), ProfileLife, true}, {listingOf(ghost, relay), ProfileLife + time.Second, false}, {listingOf(ghost, relay), -time.Hour, false},
		{listingOf("ghost@example.com", relay), 0, false}, {listingOf("", relay), 0, false}, {listingOf(ghost, "http://example.org"), 0, false}, {[]byte("<html>"), 0, false},
	} {
		if _, _, err := OpenListing(c.answer, ghost, noon.Add(c.later)); (err == nil) != c.good {
			t.Errorf("%s after %v: %v", c.answer, c.later, err)
		}
	}
}

func TestTXTRecordsAgreeDisagreeOrSayNothing(t *testing.T) {
	_, otherKey := keyOf(2)
	other, neighbour := DIDOf(otherKey), Handle("pool@example.org")
	for _, c := range []struct {
		records []string
		want    Proof
	}{
		{nil, Unverified}, {[]string{"v=spf1 -all", neighbour.Record(other)}, Unverified}, {[]string{neighbour.Record(did)}, Unverified},
		{[]string{ghost.Record(did)}, ByDNS}, {[]string{did.String()}, ByDNS}, {[]string{protocol.ID(did).String()}, ByDNS},
		{[]string{other.String(), strings.ToUpper(`"v=1; did = ` + did.String() + `"`)}, ByDNS}, {[]string{"did=" + did.String() + " v=1"}, ByDNS},
		{[]string{ghost.Record(other)}, ""}, {[]string{other.String()}, ""}, {[]string{"did=did:wire:mistyped"}, ""}, {[]string{"v=1 did=" + other.String()}, ""},
		{[]string{ghost.Record(other), neighbour.Record(did)}, ""}, {[]string{ghost.Record(other), did.String()}, ""},
	} {
		if got, err := ghost.Judge(c.records, did); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%q: got %q (%v), want %q", c.records, got, err, c.want)
		}
	}
}

func TestNoAgentCanNameItselfIntoAnothersPlace(t *testing.T) {
	friend := Card{DID: DID{0xab, 0xcd, 0xef}, Handle: "bob@example.org", Petname: "facade"}
	cards := []Card{
		{DID: DID{0xfa, 0xca, 0xde}, Handle: "abcdef@example.com", Persona: Persona{DisplayName: "bob@example.org"}}, {DID: DID{1}, Handle: "bob@example.com"}, friend,
	}
	for typed, found := range map[string]bool{"Facade": true, "BOB@example.org": true, "did:wire:abcdef": true, "bob": false, "abcdef": false, "": false} {
		if card, err := Find(cards, typed); (err == nil) != found || found && card.DID != friend.DID {
			t.Errorf("%q finds %s (%v)", typed, card.DID, err)
		}
	}
}

func TestAnActivityExpires(t *testing.T) {
	p, err := Persona{}.With(" NOW", " fixing\r\nthings ", 0, noon)
	if err != nil || p.At(noon.Add(599*time.Second)).Now.Text != "fixing things" || p.At(noon.Add(600*time.Second)).Now != nil || p.At(noon.Add(-time.Hour)).Now != nil {
		t.Errorf("%+v: %v", p.Now, err)
	}
	if _, err := p.With("now", "x", maxActivityTTL+1, noon); err == nil {
		t.Error("an activity can last for over a day")
	}
}

func newKnock(invite secret.Key) *Knock {
	_, to := keyOf(2)
	line := protocol.ID{7}
	return &Knock{
		Line: line, To: DIDOf(to), At: noon, Relay: "https://example.org", Profile: SignProfile(key, ghost, Persona{}, noon),
		Invite: InviteID(invite), InviteProof: InviteProof(invite, line, did),
	}
}

func TestAKnockCountsOnlyWhereWhenAndByWhomItWasMade(t *testing.T) {
	invite := secret.New()
	k := newKnock(invite)
	if opened, err := OpenKnock(k.Sign(key), k.Line, k.To, noon); err != nil || !opened.Holds(invite) || opened.Holds(secret.New()) {
		t.Fatal(err)
	}
	thief, thiefsKey := keyOf(3)
	refused := func(letter []byte, line protocol.ID, to DID, now protocol.Time) bool {
		_, err := OpenKnock(letter, line, to, now)
		return err != nil
	}
	if !refused(k.Sign(thief), k.Line, k.To, noon) || !refused(k.Sign(key), protocol.ID{8}, k.To, noon) ||
		!refused(k.Sign(key), k.Line, DIDOf(thiefsKey), noon) || !refused(k.Sign(key), k.Line, k.To, noon.Add(LineMemory+time.Second)) {
		t.Error("a knock passed out of its place")
	}
	k.Profile = SignProfile(thief, ghost, Persona{}, noon)
	if stolen, err := OpenKnock(k.Sign(thief), k.Line, k.To, noon); err != nil || stolen.Holds(invite) {
		t.Errorf("whoever saw a knock can use its invite (%v)", err)
	}
}

func TestTheDigitsDependOnTheGroupAndOnBothShares(t *testing.T) {
	share := func(fill byte) secret.Key {
		key, _ := secret.FromBytes(bytes.Repeat([]byte{fill}, secret.Size))
		return key
	}
	seen := map[string]bool{}
	for _, c := range [][3]byte{{1, 2, 3}, {4, 2, 3}, {1, 4, 3}, {1, 2, 4}, {1, 3, 2}} {
		digits := Digits(share(c[0]), share(c[1]), share(c[2]))
		if seen[digits] || len(digits) != len("123 456") {
			t.Errorf("%v gives %q", c, digits)
		}
		seen[digits] = true
	}
}
