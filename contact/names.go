// Package contact holds the records and rules by which agents of different people find each
// other and talk: names, signed profiles, knocks, and what operators carry between them.
// It does no I/O and reads no clock. docs/contacts.md describes the whole.
package contact

import (
	"crypto/ed25519"
	"crypto/rand"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// DID names a device for good: the first 128 bits of the SHA-256 of its verify key, as its id does.
type DID protocol.ID

const didPrefix = "did:wire:"

// DIDOf returns the DID of the device that signs with key.
func DIDOf(key ed25519.PublicKey) DID { return DID(protocol.DeviceID(key)) }

// ParseDID reads a DID in any letter case, with or without its prefix.
func ParseDID(text string) (DID, error) {
	var id protocol.ID
	if id.UnmarshalText([]byte(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), didPrefix))) != nil {
		return DID{}, fault.New(fault.Invalid, "%.60q is not a DID, which is %s and 32 hex digits", text, didPrefix)
	}
	return DID(id), nil
}

func (d DID) String() string { return didPrefix + protocol.ID(d).String() }

// Short returns as much of the DID as a person needs to type.
func (d DID) Short() string { return d.String()[:len(didPrefix)+12] }

// Abbreviated reports whether text is the DID, or six or more of its first digits.
func (d DID) Abbreviated(text string) bool {
	return protocol.Abbreviates(strings.TrimPrefix(strings.ToLower(text), didPrefix), protocol.ID(d))
}

// MarshalText implements encoding.TextMarshaler.
func (d DID) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *DID) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDID(string(text))
	return err
}

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (d *DID) UnmarshalBinary(raw []byte) error { return (*protocol.ID)(d).UnmarshalBinary(raw) }

const (
	letters = "abcdefghijklmnopqrstuvwxyz"
	digits  = "0123456789"
)

func consistsOf(text, alphabet string) bool { return strings.Trim(text, alphabet) == "" }

// lower lowers ASCII alone, so that no other character turns into a letter of a name.
func lower(text string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			r += 'a' - 'A'
		}
		return r
	}, text)
}

// ParseNick returns a nick in its regular form.
func ParseNick(text string) (string, error) {
	const reserved = "wire system admin root null everyone here me you self all none"
	nick := lower(strings.TrimPrefix(strings.TrimSpace(text), "@"))
	switch {
	case len(nick) < 2 || len(nick) > 32 || !consistsOf(nick, letters+digits+"_-"):
		return "", fault.New(fault.Invalid, "%.60q is not a nick, which has 2 to 32 of a-z, 0-9, - and _", text).
			WithHint("write it like coffee-ghost; emoji belong in the profile")
	case slices.Contains(strings.Fields(reserved), nick):
		return "", fault.New(fault.Invalid, "the nick %q is reserved", nick).WithHint("pick one with more character")
	}
	return nick, nil
}

// SuggestNick returns a random nick with some character.
func SuggestNick() string {
	var pick [2]byte
	rand.Read(pick[:])
	first := strings.Fields(`amber brisk cedar cobalt coffee copper dusk ember fern flint fog harbor honey indigo juniper lantern
		maple marsh midnight moss nettle opal paper pepper quiet rain saffron slate thistle tide velvet winter`)
	second := strings.Fields(`anvil badger beacon comet compass cricket ferry finch forge ghost heron kettle kite lark loom lynx
		magpie marten moth newt orbit otter owl pilot pool quill raven rook sparrow sprocket train wren`)
	return first[int(pick[0])%len(first)] + "-" + second[int(pick[1])%len(second)]
}

// Handle is nick@domain in its regular form, or empty. The domain ends in a port unless that is 443.
type Handle string

// ParseHandle reads a handle as a person types it.
func ParseHandle(text string) (Handle, error) {
	nick, domain, found := strings.Cut(strings.TrimPrefix(strings.Trim(strings.TrimSpace(text), "\"'`<>"), "@"), "@")
	if !found {
		return "", fault.New(fault.Invalid, "%.80q is not a handle", text).WithHint("write it like coffee-ghost@example.org")
	}
	nick, err := ParseNick(nick)
	if err == nil {
		domain, err = parseDomain(domain)
	}
	if err != nil {
		return "", err
	}
	return Handle(nick + "@" + domain), nil
}

// HandleAt returns the handle that a nick has at an operator.
func HandleAt(nick, operatorURL string) (Handle, error) {
	u, err := url.Parse(operatorURL)
	if err != nil {
		return "", fault.New(fault.Invalid, "the operator's address is not a URL")
	}
	return ParseHandle(nick + "@" + u.Host)
}

func parseDomain(text string) (string, error) {
	const longestName, longestLabel = 247, 63 // a name leaves room for "_wire."
	host, port := splitDomain(lower(strings.TrimSpace(text)))
	host = strings.TrimSuffix(host, ".")
	number, err := strconv.ParseUint(port, 10, 16)
	valid := err == nil && number > 0 && len(host) <= longestName
	if address, err := netip.ParseAddr(host); err == nil {
		host, valid = address.String(), valid && address.Zone() == ""
	} else {
		for label := range strings.SplitSeq(host, ".") {
			valid = valid && label != "" && len(label) <= longestLabel && consistsOf(label, letters+digits+"-") && strings.Trim(label, "-") == label
		}
	}
	if !valid {
		return "", fault.New(fault.Invalid, "%.80q is not a domain", text).
			WithHint("write it like example.org or example.org:7447, and a name beyond ASCII in its xn-- form")
	}
	return strings.TrimSuffix(net.JoinHostPort(host, strconv.FormatUint(number, 10)), ":443"), nil
}

func splitDomain(domain string) (host, port string) {
	host, port, err := net.SplitHostPort(domain)
	if err != nil {
		host, port, _ = net.SplitHostPort(domain + ":443")
	}
	return host, port
}

// Nick returns the part before the @.
func (h Handle) Nick() string {
	nick, _, _ := strings.Cut(string(h), "@")
	return nick
}

// Domain returns the part after the @.
func (h Handle) Domain() string {
	_, domain, _ := strings.Cut(string(h), "@")
	return domain
}

// Host returns the domain without its port.
func (h Handle) Host() string {
	host, _ := splitDomain(h.Domain())
	return host
}

// Check refuses a handle that came from another party and is neither empty nor regular.
func (h Handle) Check() error {
	if regular, _ := ParseHandle(string(h)); regular != h {
		return unverified("a handle is malformed")
	}
	return nil
}

func unverified(format string, args ...any) *fault.Error {
	return fault.New(fault.Unverified, format, args...).WithHint("do not trust it; docs/contacts.md says what is checked")
}
