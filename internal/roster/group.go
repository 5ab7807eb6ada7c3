package roster

import (
	"slices"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// Group is the membership of an MLS group, as its log's headers declare it. The
// operator keeps one to decide; members keep one to check the operator, and
// hold each commit's content to its header.
type Group struct {
	Epoch   protocol.Epoch `cbor:"1,keyasint"`
	Members []protocol.ID  `cbor:"2,keyasint,omitempty"`
	// Leaving is the members that are unassigned but still hold this epoch's keys.
	Leaving []protocol.ID `cbor:"3,keyasint,omitempty"`
	// Rejoining is the devices that have asked in this epoch to be added again.
	Rejoining []protocol.ID `cbor:"4,keyasint,omitempty"`
}

// Committed returns the group that a commit's header declares.
func Committed(h *protocol.Header) Group { return Group{Epoch: h.NextEpoch(), Members: h.Members} }

// Holds reports whether the device is a member and not unassigned.
func (g Group) Holds(device protocol.ID) bool {
	return slices.Contains(g.Members, device) && !slices.Contains(g.Leaving, device)
}

// Outgoing returns the members that must be removed before anything more is
// encrypted, by the roster's entries up to asOf.
func (g Group) Outgoing(r *Roster, asOf uint64, at protocol.Time) (outgoing []protocol.ID) {
	for _, id := range g.Members {
		if slices.Contains(g.Leaving, id) || !r.StandingAsOf(asOf, id, at).Good() {
			outgoing = append(outgoing, id)
		}
	}
	return outgoing
}

// Next returns the group after an item, or why the item is not allowed. The
// item's author must have been checked with Roster.Author.
func (g Group) Next(r *Roster, h *protocol.Header, at protocol.Time) (Group, error) {
	founding := len(g.Members) == 0 && h.Kind == protocol.KindCommit
	outsider := (h.Kind == protocol.KindRejoin || h.Restarts()) && h.Log == protocol.BusGroupLog && len(g.Members) > 0
	switch {
	case (founding || h.Restarts()) && !r.IsPhone(h.Device):
		return g, fault.New(fault.Refused, "only a phone starts a group")
	case !founding && !h.Attested() && !outsider && !g.Holds(h.Device):
		return g, NotMember(h.Log)
	case h.Epoch != g.Epoch:
		return g, fault.New(fault.EpochStale, "the group has moved to another epoch")
	}

	switch h.Kind {
	case protocol.KindCommit:
		if err := g.checkCommit(r, h, at); err != nil {
			return g, err
		}
		return Committed(h), nil
	case protocol.KindUnassign:
		if !h.Attested() && !r.IsPhone(h.Device) || r.IsPhone(h.Subject) || !g.Holds(h.Subject) {
			return g, fault.New(fault.Refused, "only a phone or a sign-in unassigns, and only an agent that is assigned")
		}
		g.Leaving = append(slices.Clip(g.Leaving), h.Subject)
	case protocol.KindRejoin:
		if slices.Contains(g.Rejoining, h.Device) {
			return g, fault.New(fault.Refused, "the device has asked already to be added again")
		}
		g.Rejoining = append(slices.Clip(g.Rejoining), h.Device)
	case protocol.KindOpen:
	default:
		if len(g.Outgoing(r, h.Roster.Seq, at)) > 0 {
			return g, fault.New(fault.EpochStale, "a device that no longer belongs still holds the group's keys")
		}
	}
	return g, nil
}

// NotMember returns the fault for using a log whose group the device is not in.
func NotMember(log protocol.LogID) error {
	if log.Kind() == protocol.ConversationKind {
		return fault.New(fault.NotAssigned, "this device is not assigned to conversation %s", log)
	}
	return fault.New(fault.PendingAdd, "this device is waiting to be added to the bus").
		WithHint("any phone command, or any other running host, adds it")
}

func (g Group) checkCommit(r *Roster, h *protocol.Header, at protocol.Time) error {
	after, added := setOf(h.Members), setOf(h.Added)
	before, phone := setOf(g.Members), r.IsPhone(h.Device)
	if len(after) != len(h.Members) || len(added) != len(h.Added) || !after[h.Device] || added[h.Device] {
		return refuse("a commit's list of members is malformed")
	}
	for _, id := range h.Members {
		stays := !added[id] && id != h.Device
		switch {
		case stays && !before[id]:
			return refuse("a commit lists a member that it does not add")
		case stays && slices.Contains(g.Leaving, id), !r.StandingAsOf(h.Roster.Seq, id, at).Good():
			return fault.New(fault.EpochStale, "a commit keeps a device that no longer belongs")
		}
	}
	for _, id := range h.Added {
		switch {
		case !after[id]:
			return refuse("a commit adds a device that it does not list")
		case !MayAdd(r, h.Log, h.Device, id):
			return fault.New(fault.Refused, "only a phone adds an agent to a conversation")
		}
	}
	if phone {
		return nil
	}
	// An agent takes out only those who must go, allowing for its clock, or who asked to come back in.
	outgoing := setOf(g.Outgoing(r, h.Roster.Seq, at.Add(protocol.MaxClockSkew)))
	for _, id := range g.Members {
		replaced := added[id] && slices.Contains(g.Rejoining, id)
		if (added[id] || !after[id]) && !outgoing[id] && !replaced {
			return fault.New(fault.Refused, "an agent may not remove a device that belongs")
		}
	}
	return nil
}

// MayAdd reports whether a member may add a device in good standing to a group.
func MayAdd(r *Roster, log protocol.LogID, member, device protocol.ID) bool {
	return log == protocol.BusGroupLog || r.IsPhone(member) || r.IsPhone(device)
}

func setOf(ids []protocol.ID) map[protocol.ID]bool {
	set := make(map[protocol.ID]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}
