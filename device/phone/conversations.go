package phone

import (
	"context"
	"slices"
	"strings"

	"github.com/airdress/airdress/internal/dryrun"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// FindConversation returns the conversation that a person means by its id, the start of one, or its title.
func (p *Phone) FindConversation(text string) (member.Conversation, error) {
	text = protocol.CleanLabel(text)
	found := slices.DeleteFunc(p.Conversations(), func(c member.Conversation) bool {
		return !protocol.Abbreviates(text, c.ID) && !strings.EqualFold(c.Title, text)
	})
	const hint = "`airdress-agent phone chat list` shows their ids and titles"
	switch len(found) {
	case 0:
		return member.Conversation{}, fault.New(fault.NotFound, "this phone has no conversation %.80q", text).WithHint(hint)
	case 1:
		return found[0], nil
	}
	return member.Conversation{}, fault.New(fault.Invalid, "%d conversations are called %q", len(found), text).WithHint("name it by id; " + hint)
}

// StartConversation makes a conversation that holds the owner's phones.
func (p *Phone) StartConversation(ctx context.Context, title string) (protocol.LogID, error) {
	id, err := p.Member.StartConversation(ctx, title)
	if err == nil && len(p.Roster().Phones(p.Now())) > 1 {
		if err := p.Tend(ctx); err != nil {
			p.Log().Warn("the other phones are not in the conversation yet", "error", err)
		}
	}
	return id, err
}

// Assign adds an agent to a conversation at once. It answers a waiting request for the same, if there is one.
func (p *Phone) Assign(ctx context.Context, conversation protocol.LogID, name string) (*roster.Device, error) {
	agent, err := p.Roster().FindAgent(name)
	if err != nil || p.InGroup(conversation, agent.ID) {
		return agent, err
	}
	request := roster.NewAssignment(conversation, agent.ID, p.Now())
	if _, err := member.Enact(ctx, p.Member, protocol.OpAsk, request); dryrun.Refusal(err) != nil {
		return nil, err
	} else if dryrun.On(ctx) {
		return agent, p.add(ctx, conversation, agent.ID, protocol.Code{})
	}
	return agent, p.add(ctx, conversation, agent.ID, protocol.RequestCode(p.Roster().Airdress(), request.Body))
}

// Unassign takes one agent, or all if name is empty, out of a conversation and replaces its keys.
func (p *Phone) Unassign(ctx context.Context, conversation member.Conversation, name string) (ended []protocol.ID, err error) {
	of := protocol.Selection{Conversation: conversation.ID}
	if name != "" {
		agent, err := p.Roster().FindAgent(name)
		if err != nil {
			return nil, err
		}
		of.Device = agent.ID
	}
	if dryrun.On(ctx) {
		return member.Enact(ctx, p.Member, protocol.OpUnassign, of)
	}
	if ended, err = p.Dismiss(conversation.ID, of.Device); err != nil {
		return nil, err
	}
	for _, device := range conversation.Members {
		if !p.Roster().IsPhone(device) && (name == "" || device == of.Device) {
			if err := p.Member.Unassign(ctx, conversation.ID, device); err != nil {
				return nil, err
			}
			ended = append(ended, device)
		}
	}
	p.rekey(ctx, conversation.ID)
	waiting, err := member.Enact(ctx, p.Member, protocol.OpUnassign, of)
	return append(ended, slices.DeleteFunc(waiting, func(device protocol.ID) bool { return slices.Contains(ended, device) })...), err
}
