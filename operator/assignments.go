package operator

import (
	"slices"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/operator/store"
)

func (s *space) conversation(id protocol.LogID) (*openLog, error) {
	log, err := s.log(id)
	if err == nil && (id.Kind() != protocol.ConversationKind || log.Row == 0) {
		return nil, fault.New(fault.NotFound, "there is no conversation %s", id).
			WithHint("`airdress-agent phone chat list` shows their ids")
	}
	return log, err
}

func (s *space) checkAssignable(request *roster.Request, asker protocol.ID) error {
	if err := s.Off.Require(protocol.AgentChat); err != nil {
		return err
	}
	find := s.conversation
	if asker == request.Device && s.Incarnation > 0 {
		find = s.log // it may be newer than the backup, and a phone is about to start it again
	}
	log, err := find(request.Conversation)
	if err == nil && log.Group.Holds(request.Device) {
		return fault.New(fault.Refused, "%q holds that conversation already", request.Card.Label).
			WithHint("see `airdress chat assignments %s`", request.Conversation)
	}
	return err
}

// reseat makes a conversation's seats follow the change that the item at seq made to its group.
func (s *space) reseat(h *protocol.Header, seq uint64, before, after roster.Group) error {
	if h.Log.Kind() != protocol.ConversationKind {
		return nil
	}
	for _, device := range before.Members {
		if before.Holds(device) && !after.Holds(device) {
			if err := s.q.CloseSeat(s.Key, h.Log, device, seq); err != nil {
				return err
			}
		}
	}
	for _, device := range after.Members {
		if after.Holds(device) && !before.Holds(device) {
			if err := s.q.OpenSeat(s.Key, store.Seat{Conversation: h.Log, Device: device, Assignment: h.Answers, First: seq}); err != nil {
				return err
			}
		}
	}
	return nil
}

func selectsAssignment(of protocol.Selection) func(store.Request) bool {
	return func(r store.Request) bool {
		return r.Kind == roster.Assignment &&
			(of.Conversation == protocol.LogID{} || of.Conversation == r.Log) &&
			(of.Device == protocol.ID{} || of.Device == r.Device)
	}
}

func (c call) assignments(of protocol.Selection) (all []protocol.Assignment, err error) {
	if of.Conversation != (protocol.LogID{}) {
		if _, err := c.conversation(of.Conversation); err != nil {
			return nil, err
		}
	}
	seats, err := c.q.Seats(c.Key, of)
	if err != nil {
		return nil, err
	}
	for _, seat := range seats {
		state := protocol.Ended
		if seat.Last == store.Unending && c.access().standing(seat.Device, c.now).Good() {
			state = protocol.Active
		}
		if !c.roster.IsPhone(seat.Device) {
			all = append(all, protocol.Assignment{ID: seat.Assignment, Conversation: seat.Conversation, Device: seat.Device, State: state})
		}
	}
	open, err := c.q.OpenRequests(c.Key, c.now)
	for _, r := range open {
		if selectsAssignment(of)(r) {
			all = append(all, protocol.Assignment{ID: r.Code, Conversation: r.Log, Device: r.Device, State: protocol.PendingAdd})
		}
	}
	return all, err
}

// unassign withdraws the assignments that still wait, and records the end of
// the others in the conversation's log, where its members see it.
func (c call) unassign(of protocol.Selection) (ended []protocol.ID, err error) {
	log, err := c.conversation(of.Conversation)
	if err != nil {
		return nil, err
	}
	for _, device := range c.roster.Devices() {
		meant := device.Role == roster.Agent && (of.Device == protocol.ID{} || of.Device == device.ID)
		if meant && c.roster.Standing(device.ID, c.now) == roster.Suspended && slices.Contains(device.Interrupted(), log.ID) {
			return nil, fault.New(fault.Refused, "%q is suspended, and resuming it would put it back in the conversation", device.Label).
				WithHint("revoke it, or resume it first; name any other agent to unassign that one")
		}
	}
	if c.trial {
		return nil, nil
	}
	waiting, err := c.withdrawAll(selectsAssignment(of))
	if err != nil {
		return nil, err
	}
	for _, request := range waiting {
		ended = append(ended, request.Device)
	}
	for _, device := range slices.Clone(log.Group.Members) {
		if c.roster.IsPhone(device) || !log.Group.Holds(device) || (of.Device != protocol.ID{} && of.Device != device) {
			continue
		}
		attested := protocol.Unsigned{Header: protocol.Header{
			Airdress: c.Root, Log: log.ID, ID: protocol.NewID(c.now), Kind: protocol.KindUnassign,
			Epoch: log.Group.Epoch, Roster: c.roster.Head(), Subject: device,
		}}
		if _, err := c.append(&attested.Header, attested.Item()); err != nil {
			return nil, err
		}
		ended = append(ended, device)
	}
	return ended, nil
}
