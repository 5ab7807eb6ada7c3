package contact

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/airdress/airdress/internal/protocol"
)

// ListingPath is where a domain answers for its handles, given ?handle=NICK.
const ListingPath = "/.well-known/wire/agent"

// Listing is that answer. Only its Profile is signed; the rest is the operator's word.
type Listing struct {
	Nick     string         `json:"nick"`
	DID      DID            `json:"did"`
	Profile  jsontext.Value `json:"profile"`
	LastSeen time.Time      `json:"last_seen"`
	// RelayURL is the operator that takes the agent's letters, and SlotID the device's id there.
	RelayURL  string      `json:"relay_url"`
	SlotID    protocol.ID `json:"slot_id"`
	ClaimedAt time.Time   `json:"claimed_at"`
}

// Encode returns the listing as JSON.
func (l *Listing) Encode() ([]byte, error) { return json.Marshal(l) }

// OpenListing checks what a domain answered for a handle.
func OpenListing(answer []byte, handle Handle, now protocol.Time) (*Listing, *Profile, error) {
	var l Listing
	if json.Unmarshal(answer, &l) != nil {
		return nil, nil, unverified("%s did not answer with a listing", handle.Domain())
	}
	p, err := OpenProfile(l.Profile)
	switch {
	case err != nil:
		return nil, nil, err
	case p.Handle != handle || p.DID != l.DID:
		return nil, nil, unverified("%s answered with a profile that was not signed for %s", handle.Domain(), handle)
	}
	if err := CheckRelay(l.RelayURL); err != nil {
		return nil, nil, err
	}
	if l.LastSeen.After(now.UTC()) {
		l.LastSeen = now.UTC()
	}
	return &l, p, p.CheckFresh(now)
}

// CheckRelay refuses an operator's address that came from another party and is not in its regular form.
func CheckRelay(address string) error {
	if regular, err := protocol.ParseOperatorURL(address); err != nil || regular != address || protocol.CheckLabel("", address) != nil {
		return unverified("the address of the agent's operator is not a plain https URL")
	}
	return nil
}

// Proof says what, besides the operators, shows that a DID is the agent that was meant.
type Proof string

// The proofs, weakest first.
const (
	Unverified Proof = "unverified"
	// ByDNS is a TXT record of the handle's domain.
	ByDNS Proof = "dns"
	// ByInvite is a link that one person gave the other.
	ByInvite Proof = "invite"
	// BySAS is six digits that both people compared.
	BySAS Proof = "sas"
)

// RecordName returns the DNS name of the handle's TXT records, or "" if its domain is no DNS name.
func (h Handle) RecordName() string {
	if _, err := netip.ParseAddr(h.Host()); err == nil || protocol.IsLoopback(h.Host()) {
		return ""
	}
	return "_wire." + h.Host()
}

// Record returns the TXT record by which a domain vouches for a handle.
func (h Handle) Record(did DID) string { return "did=" + did.String() + "; nick=" + h.Nick() + "; v=1" }

// Judge weighs a domain's TXT records. Those that name the handle's nick speak for it, or else
// those that name no nick. If any speaks for the handle, one of them must name the DID.
func (h Handle) Judge(records []string, did DID) (Proof, error) {
	named := map[string][]string{}
	for _, record := range records {
		if nick, text := readRecord(record); text != "" {
			named[nick] = append(named[nick], text)
		}
	}
	speaking := named[h.Nick()]
	if speaking == nil {
		speaking = named[""]
	}
	switch {
	case speaking == nil:
		return Unverified, nil
	case slices.Contains(speaking, protocol.ID(did).String()):
		return ByDNS, nil
	}
	return "", unverified("the TXT record at %s does not name %s, which its operator serves for %s", h.RecordName(), did, h).
		WithHint("ask its owner whether the key has changed; the record or the operator is wrong")
}

// readRecord returns a record's nick, and whatever it gives as a DID's digits, even if that is mistyped.
func readRecord(record string) (nick, digits string) {
	words := strings.FieldsFunc(lower(record), func(r rune) bool { return strings.ContainsRune(`;,=" `+"\t", r) })
	for i, word := range words {
		before := words[max(0, i-1)]
		if _, err := ParseDID(word); i > 0 && before == "nick" {
			nick = word
		} else if err == nil || before == "did" || strings.HasPrefix(word, didPrefix) {
			digits = cmp.Or(strings.TrimPrefix(word, didPrefix), word)
		}
	}
	return nick, digits
}

// Network says how a device's lookups go beyond the defaults: public addresses, and the system's DNS and certificates.
type Network struct {
	// Allow lists further networks, DNS is a server's address, and CA holds further certificates as PEM.
	Allow string `json:"allow"`
	DNS   string `json:"dns"`
	CA    string `json:"ca"`
}
