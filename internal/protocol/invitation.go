package protocol

import (
	"bytes"
	"encoding/base64"
	"net"
	"net/url"
	"strings"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/secret"
)

// Purpose says what a link is for. It is the last element of the link's path.
type Purpose string

// The purposes of a link.
const (
	// ForSetup links come from an operator, and create one airdress.
	ForSetup Purpose = "setup"
	// ForSignIn links come from a phone, and sign one machine in.
	ForSignIn Purpose = "signin"
	// ForContact links come from an agent, and let one other ask to be its contact.
	ForContact Purpose = "contact"
)

var linkHints = map[Purpose]string{
	ForSetup:   "a setup link comes from `airdress operator serve` or `airdress operator invite`, and goes to `airdress-agent phone init`",
	ForSignIn:  "a sign-in link comes from `airdress-agent phone link`, and goes to `airdress auth login`",
	ForContact: "an invite comes from `airdress contacts invite`, and goes to `airdress contacts add`",
}

// Invitation is the content of a one-time link.
type Invitation struct {
	Operator string     `cbor:"-"`
	Secret   secret.Key `cbor:"1,keyasint"`
	// Airdress and Roster are what a sign-in trusts, so they never come from the operator.
	Airdress Hash `cbor:"2,keyasint,omitzero"`
	Roster   Head `cbor:"3,keyasint,omitzero"`
	// Device is the agent that invites a contact, until Expires.
	Device  ID   `cbor:"10,keyasint,omitzero"`
	Expires Time `cbor:"11,keyasint,omitempty"`
}

const linkChecksumSize = 4

func linkChecksum(content []byte) []byte {
	sum := Sum("link", content)
	return sum[:linkChecksumSize]
}

// Link returns the invitation as a URL. The secret is in the fragment, which a browser sends nowhere.
func (i Invitation) Link(purpose Purpose) string {
	content := Encode(i)
	return i.Operator + "/" + string(purpose) + "#" + base64.RawURLEncoding.EncodeToString(append(content, linkChecksum(content)...))
}

// ParseLink reads a link as it was pasted, with any quotes, spaces or line
// breaks. Its errors never repeat the link, which is a secret.
func ParseLink(text string, want Purpose) (Invitation, error) {
	text = strings.Trim(strings.Join(strings.Fields(text), ""), "\"'`<>")
	address, fragment, _ := strings.Cut(text, "#")
	slash := strings.LastIndex(address, "/")
	purpose := Purpose(address[slash+1:])
	if _, known := linkHints[purpose]; !known || slash < 0 {
		return Invitation{}, fault.New(fault.BadLink, "that is not an airdress link").WithHint("%s", linkHints[want])
	}
	if purpose != want {
		return Invitation{}, fault.New(fault.BadLink, "that is a %s link, and this command takes a %s link", purpose, want).
			WithHint("%s", linkHints[purpose])
	}
	raw, err := base64.RawURLEncoding.DecodeString(fragment)
	content := raw[:max(0, len(raw)-linkChecksumSize)]
	if err != nil || !bytes.Equal(raw[len(content):], linkChecksum(content)) {
		return Invitation{}, fault.New(fault.BadLink, "the link is cut short or mistyped")
	}
	invitation, err := Decode[Invitation](content)
	if err != nil || invitation.Secret.IsZero() || (want == ForSignIn && invitation.Roster.Seq == 0) || (want == ForContact && invitation.Device == ID{}) {
		return Invitation{}, fault.New(fault.VersionMismatch, "the link was made by another release of airdress")
	}
	invitation.Operator, err = ParseOperatorURL(address[:slash])
	return invitation, err
}

// ParseOperatorURL returns an operator's address in its regular form. It
// refuses plain HTTP to anywhere but this machine.
func ParseOperatorURL(text string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https") || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return "", fault.New(fault.Invalid, "the operator's address is not a plain http or https URL").
			WithHint("write it like https://operator.example.org")
	}
	if u.Scheme == "http" && !IsLoopback(u.Hostname()) {
		return "", fault.New(fault.Invalid, "plain HTTP is for this machine only, and %s is not it", u.Hostname()).
			WithHint("use https; the operator takes --tls-cert and --tls-key")
	}
	host := strings.ReplaceAll(strings.ToLower(u.Host), "%", "%25") // an IPv6 zone's sign, which Parse has unescaped
	return u.Scheme + "://" + host + strings.TrimRight(u.EscapedPath(), "/"), nil
}

// IsLoopback reports whether a host name or address can only mean this machine.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
