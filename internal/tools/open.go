package tools

import (
	"context"
	"encoding/json"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/open"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/ipc"
)

// Guest runs the Open tools for a caller without a device: a sign-in, or a hosted assistant.
type Guest struct {
	Source open.Source
	// Self is what whoami says.
	Self ipc.Self
	// Attest appends a message on the operator's word. It is nil for a sign-in, which cannot write.
	Attest func(ctx context.Context, log protocol.LogID, idempotencyKey string, p bus.Payload) (protocol.ID, error)
}

var errNeedsDevice = fault.New(fault.NotApproved, "without an approved device, only the messages of open topics can be read, and nothing written")

type guestCall struct {
	*Guest
	ctx    context.Context
	topics open.Topics
}

func asGuest[P, R any](run func(guestCall, P) (R, error)) func(guestCall, json.RawMessage) (any, error) {
	return func(g guestCall, encoded json.RawMessage) (any, error) {
		params, err := ipc.Params[P](encoded)
		if err != nil {
			return nil, err
		}
		if write, ok := any(params).(interface{ IsDry() bool }); ok && write.IsDry() {
			return ipc.Rehearse(g.ctx, func(ctx context.Context) (R, error) { return run(guestCall{g.Guest, ctx, g.topics}, params) })
		}
		return run(g, params)
	}
}

var guestCalls = map[string]func(guestCall, json.RawMessage) (any, error){
	string(ipc.BusTopics): asGuest(guestCall.listTopics), string(ipc.BusTopicPolicy): asGuest(guestCall.policy),
	string(ipc.BusRead): asGuest(guestCall.read), string(ipc.BusThread): asGuest(guestCall.thread),
	string(ipc.BusPost): asGuest(guestCall.post), string(ipc.BusReply): asGuest(guestCall.reply), string(ipc.BusAck): asGuest(guestCall.ack),
}

// Call runs a tool.
func (g *Guest) Call(ctx context.Context, tool *Tool, arguments Arguments) (json.RawMessage, error) {
	if tool.Name == string(ipc.Whoami) {
		return ipc.Marshal(g.Self)
	}
	if !tool.Open || tool.Writes && g.Attest == nil {
		return nil, errNeedsDevice
	}
	topics, err := open.List(ctx, g.Source)
	if err != nil {
		return nil, err
	}
	delete(arguments, paramAirdress)
	result, err := guestCalls[tool.Name](guestCall{g, ctx, topics}, encode(arguments))
	if err != nil {
		return nil, err
	}
	return ipc.Marshal(result)
}

func (g guestCall) listTopics(want ipc.Paging) (page ipc.Topics, _ error) {
	page.Topics, page.PolicyWarnings = []bus.Topic{}, []string{}
	g.topics, page.NextCursor = paging.BySize(paging.OfList(), g.topics, want.Cursor, func(t **open.Topic) (string, int) { return (*t).Name, len((*t).Name) })
	for _, t := range g.topics {
		page.Add(t.Name, t.Policy, t.LastSeq)
	}
	return page, nil
}

func (g guestCall) policy(want ipc.SetPolicy) (ipc.Policy, error) {
	if change, _ := want.Change(); change != (protocol.PolicyChange{}) {
		return ipc.Policy{}, errNeedsDevice
	}
	t, err := g.topics.Named(want.Topic)
	if err != nil {
		return ipc.Policy{}, err
	}
	return ipc.Policy{Topic: bus.ShowTopic(t.Name, t.Policy, t.LastSeq), PolicyWarnings: bus.Warnings(t.Name, t.Policy)}, nil
}

func (g guestCall) read(want ipc.Read) (*bus.Page, error) {
	if want.Topic == "" {
		return nil, fault.New(fault.NotApproved, "without an approved device nothing is kept as unread, so name an open topic").
			WithHint("bus_topics lists them; `airdress-agent device join` makes a machine a device")
	}
	room, err := paging.New(want.Limit)
	if err != nil {
		return nil, err
	}
	t, err := g.topics.Named(want.Topic)
	if err != nil {
		return nil, err
	}
	page, add := bus.NewPage(room)
	page.NextAfterSeq, err = t.Scan(g.ctx, want.AfterSeq, add)
	return page, err
}

func (g guestCall) thread(want ipc.Thread) (*bus.Page, error) {
	t, one, err := g.topics.Find(g.ctx, want.MessageID)
	if err != nil {
		return nil, err
	}
	page, add := bus.NewPage(paging.Full())
	page.NextAfterSeq, err = t.Scan(g.ctx, max(want.AfterSeq, bus.SeqOf(one.Root)-1), func(item *bus.Item, _ *bus.Refusal) bool {
		return item == nil || item.Root != one.Root || add(item, nil)
	})
	return page, err
}

func (g guestCall) post(post ipc.Post) (ipc.Posted, error) {
	if post.Topic == "" || post.ToSession != "" {
		return ipc.Posted{}, fault.New(fault.Invalid, "a hosted assistant posts only to a topic that is open").WithHint("bus_topics lists them")
	}
	t, err := g.topics.Named(post.Topic)
	if err != nil {
		return ipc.Posted{}, err
	}
	p, err := post.Payload()
	return g.attest(t, post.Once, p, err)
}

func (g guestCall) reply(reply ipc.Reply) (ipc.Posted, error) {
	p, err := reply.Payload()
	return g.answer(reply.MessageID, reply.Once, p, err)
}

func (g guestCall) ack(ack ipc.Ack) (ipc.Posted, error) {
	p, err := ack.Payload()
	return g.answer(ack.MessageID, ack.Once, p, err)
}

func (g guestCall) answer(id protocol.ID, once ipc.Once, p bus.Payload, flaw error) (ipc.Posted, error) {
	t, parent, err := g.topics.Find(g.ctx, id)
	if err != nil {
		return ipc.Posted{}, err
	}
	p.Answer(&parent, time.Now())
	return g.attest(t, once, p, flaw)
}

// attest writes p, unless making it met a flaw.
func (g guestCall) attest(t *open.Topic, once ipc.Once, p bus.Payload, flaw error) (ipc.Posted, error) {
	if flaw != nil {
		return ipc.Posted{}, flaw
	}
	if p.Topic = t.Name; p.Fence != "" {
		return ipc.Posted{}, fault.New(fault.FencingStale, "a hosted assistant holds no claim").WithHint("leave fence out")
	}
	// The owner's word on secrets is sealed, so a hosted assistant is always held to the check.
	if err := p.CheckSecrets(); err != nil {
		return ipc.Posted{}, err
	}
	id, err := g.Attest(g.ctx, t.Log, once.IdempotencyKey, p)
	return ipc.Posted{ID: id, Seq: bus.SeqOf(id), Topic: t.Name}, err
}
