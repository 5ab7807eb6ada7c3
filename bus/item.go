package bus

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/airdress/airdress/internal/protocol"
)

// Who vouches for an item.
const (
	// DeviceSigned items were signed by a device of the roster.
	DeviceSigned = "device-signed"
	// OperatorAttested items rest on the operator's word that a hosted assistant wrote them.
	OperatorAttested = "operator-attested"
)

// Item is a verified item as sessions see it.
type Item struct {
	ID    protocol.ID `json:"id"`
	Seq   uint64      `json:"seq"`
	Topic string      `json:"topic"`
	Kind  Kind        `json:"kind"`
	// FromSession and FromLabel are the writer's own words. FromDevice is the roster's.
	FromSession string          `json:"from_session"`
	FromLabel   string          `json:"from_label"`
	FromDevice  string          `json:"from_device"`
	ToSession   string          `json:"to_session,omitempty"`
	Content     string          `json:"content"`
	Data        json.RawMessage `json:"data,omitempty"`
	DataSchema  string          `json:"data_schema,omitempty"`
	InReplyTo   protocol.ID     `json:"in_reply_to,omitzero"`
	// Action is what an item other than a message did, and Name the claim or key that it did it to.
	Action   string    `json:"action,omitempty"`
	Name     string    `json:"name,omitempty"`
	Paths    []string  `json:"paths,omitempty"`
	Fence    string    `json:"fence,omitempty"`
	SentAt   time.Time `json:"sent_at"`
	SignedBy string    `json:"signed_by"`
	// FromOwner means that a phone signed it. A session's name, even "owner", means no such thing.
	FromOwner bool `json:"from_owner,omitempty"`
	// Card is the gate, suggestion, to-do or live conversation that its writer says it is about.
	Card uint64 `json:"card_id,omitempty"`

	// From and To are the sessions that wrote it and that it is for.
	From, To Address   `json:"-"`
	Also     []Address `json:"-"`
	// Root is the first item of its thread, which may be this one.
	Root protocol.ID `json:"-"`
	Hops int         `json:"hops,omitempty"`
	// Mentions is the session names that a message writes as @name.
	Mentions []string `json:"-"`
}

// Claimed is the action of an item that took a claim.
const Claimed = "claimed"

var actions = map[protocol.Verb]string{
	protocol.Claim: Claimed, protocol.Release: "released", protocol.Handoff: "handed off",
	protocol.Put: "put", protocol.Delete: "deleted", protocol.SetPolicy: "set",
}

// Show returns a verified payload as an item. It reports false for bookkeeping, such as a renewal.
// Only the fields that belong to the item's kind are taken from the payload.
func Show(h *protocol.Header, seq uint64, at protocol.Time, p *Payload, deviceLabel string) (Item, bool) {
	it := Item{
		ID: ItemID(h.Log, seq, h.ID), Seq: seq, Topic: p.Topic, Kind: p.Kind, Fence: p.Fence, SentAt: at.UTC(), SignedBy: DeviceSigned,
		From: Address{Device: h.Device, Name: p.From}, FromSession: p.From, FromLabel: p.Label, FromDevice: deviceLabel,
	}
	if it.Root = it.ID; h.Attested() {
		it.SignedBy, it.FromDevice = OperatorAttested, "hosted assistant"
	}
	if h.Act != nil {
		it.Action = actions[h.Act.Verb]
	}
	switch p.Kind {
	case KindMessage, KindAck:
		it.Content, it.To, it.Hops = p.Content, p.To, p.Hops
		if p.Parent != (protocol.ID{}) {
			it.InReplyTo, it.Root = p.Parent, p.Root
		}
		if p.Kind == KindAck {
			it.Action = p.AckState
		} else {
			it.Data, it.DataSchema, it.Mentions = p.Data, p.DataSchema, Mentions(p.Content)
		}
	case KindHandoff:
		it.Content, it.To, it.Name = p.Content, p.To, p.Name
	case KindState:
		it.Name = p.Name
	case KindClaim:
		it.Name, it.Paths = p.Name, p.Place.Paths
	case KindPolicy:
		it.Content = strings.Join(append([]string{DescribePolicy(h.Act.Policy)}, Warnings(p.Topic, h.Act.Policy)...), "; ")
	}
	switch p.Topic {
	case Direct:
		it.Also, it.Card = p.Also, CardOf(it.Root)
	case Board:
		it.Kind, it.Action, it.Name, it.Content, it.Also, it.Card = KindTeam, "", "", p.Content, p.Also, cmp.Or(CardOf(p.Root), seq)
		return it, p.Data != nil && p.Content != ""
	}
	if it.Topic == Direct || it.Kind == KindHandoff {
		it.ToSession = it.To.Name
	}
	return it, it.Kind == KindMessage || it.Action != ""
}

// Chars returns about how much text the item holds.
func (it *Item) Chars() int {
	return len(it.Topic) + len(it.FromSession) + len(it.FromLabel) + len(it.FromDevice) + len(it.Content) + len(it.Data) + len(it.DataSchema) +
		len(it.Name) + len(strings.Join(it.Paths, `","`))
}

// Session is a session that is on the bus now.
type Session struct {
	ID     protocol.ID `json:"id"`
	Name   string      `json:"name"`
	Label  string      `json:"label"`
	Device string      `json:"device"`
	Topics []string    `json:"topics"`
	You    bool        `json:"you"`
}

// Claim is a live claim.
type Claim struct {
	Topic         string    `json:"topic"`
	Name          string    `json:"name"`
	HolderSession string    `json:"holder_session"`
	HolderLabel   string    `json:"holder_label"`
	HolderDevice  string    `json:"holder_device"`
	Token         uint64    `json:"token"`
	ExpiresAt     time.Time `json:"expires_at"`
	Paths         []string  `json:"paths,omitempty"`
	// Yours means that the asking session holds it.
	Yours bool `json:"yours"`

	Lease *Lease `json:"-"`
	Place Place  `json:"-"`
}

// Chars returns about how much text the claim holds.
func (c *Claim) Chars() int {
	return len(c.Topic) + len(c.Name) + len(c.HolderSession) + len(c.HolderLabel) + len(c.HolderDevice) + len(strings.Join(c.Paths, `","`)) + 60
}

// Entry is a key of a topic's state. An absent key has version 0.
type Entry struct {
	Key       string    `json:"key"`
	Version   uint64    `json:"version"`
	Writer    string    `json:"writer,omitempty"`
	WrittenAt time.Time `json:"written_at,omitzero"`
}

// Answer makes p a reply to an item, or an ack of it, in its topic and its thread.
func (p *Payload) Answer(parent *Item, now time.Time) {
	p.Topic, p.Parent, p.Root, p.To = parent.Topic, parent.ID, parent.Root, parent.From
	if parent.Topic == Board { // which holds no messages
		p.Topic, p.Root = Direct, CardRoot(parent.Card)
	}
	if now.Sub(parent.SentAt) < ChainPause {
		p.Hops = NextHop(parent.Hops)
	}
}
