package contacts

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/outbound"
	"github.com/airdress/airdress/internal/protocol"
)

const lookupTimeout = 15 * time.Second

// resolver turns a handle into a verified profile.
type resolver struct{ *outbound.Client }

// found is what a handle's domain says of it.
type found struct {
	*contact.Profile
	relay    string
	lastSeen protocol.Time
	proof    contact.Proof
}

func newResolver(network contact.Network) (resolver, error) {
	guard, networksErr := outbound.ParseGuard(network.Allow)
	dns, dnsErr := outbound.ParseDNS(network.DNS)
	roots, rootsErr := outbound.RootsWith(network.CA)
	guard.DNS = dns
	return resolver{outbound.New(guard, roots)}, cmp.Or(networksErr, dnsErr, rootsErr)
}

// resolve checks the listing and the TXT record. If they disagree, it returns what was listed with the error.
func (r resolver) resolve(ctx context.Context, handle contact.Handle, now protocol.Time) (*found, error) {
	defer r.Close()
	answer, err := r.Do(ctx, http.MethodGet, "https://"+handle.Domain()+contact.ListingPath+"?handle="+handle.Nick(), nil, nil)
	switch {
	case fault.Is(err, fault.Refused):
		return nil, fault.From(err).WithHint("if %s is meant to be there, allow it with `airdress contacts network --allow`", handle.Host())
	case fault.Is(err, fault.Unreachable):
		return nil, fault.New(fault.Unreachable, "%.300s", protocol.CleanLabel(protocol.Printable(err.Error()))).
			WithHint("check the handle; `airdress contacts network` sets a private CA or DNS server")
	case err != nil:
		return nil, err
	case answer.Status == http.StatusNotFound:
		return nil, fault.New(fault.NotFound, "nobody has the handle %s", handle).WithHint("check its spelling, or ask for an invite link")
	case answer.Status != http.StatusOK:
		return nil, fault.New(fault.Unreachable, "%s answered with HTTP status %d", handle.Domain(), answer.Status).
			WithHint("try again later; a redirect is never followed")
	}
	listing, profile, err := contact.OpenListing(answer.Body, handle, now)
	if err != nil {
		return nil, err
	}
	records, err := r.records(ctx, handle.RecordName())
	if err != nil {
		return nil, err
	}
	f := &found{Profile: profile, relay: listing.RelayURL, lastSeen: max(0, protocol.At(listing.LastSeen))}
	f.proof, err = handle.Judge(records, profile.DID)
	return f, err
}

// records takes only the DNS's own word that there is none. A failure could hide one that disagrees.
func (r resolver) records(ctx context.Context, name string) ([]string, error) {
	if name == "" {
		return nil, nil
	}
	records, err := r.DNS.LookupTXT(ctx, name+".")
	if failure, ok := errors.AsType[*net.DNSError](err); err == nil || ok && failure.IsNotFound {
		return records, nil
	}
	return nil, fault.New(fault.Unreachable, "the TXT record at %s cannot be read", name).WithHint("try again once the domain's DNS answers")
}
