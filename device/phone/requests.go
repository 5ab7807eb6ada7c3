package phone

import (
	"context"
	"fmt"
	"time"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/dryrun"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// Request is a request as the owner sees it. Its code is computed here, from what was received.
type Request struct {
	Code     protocol.Code      `json:"code"`
	Kind     roster.RequestKind `json:"kind"`
	Label    string             `json:"label"`
	Harness  string             `json:"harness,omitempty"`
	DeviceID protocol.ID        `json:"device_id"`
	// Asks says in words what approving it would do.
	Asks         string         `json:"asks"`
	Conversation protocol.LogID `json:"conversation_id,omitzero"`
	Topic        string         `json:"topic,omitempty"`
	ExpiresAt    time.Time      `json:"expires_at"`
	// Prompt is a permission's, and Profile a join's or a renewal's.
	Prompt  *Prompt        `json:"prompt,omitempty"`
	Profile roster.Profile `json:"profile,omitzero"`
	// Handle is the one that is claimed, and Contact what is asked about another person's agent.
	Handle  contact.Handle `json:"handle,omitempty"`
	Contact *contact.Ask   `json:"contact,omitempty"`
	// AIRC is what is asked about a handle or a guest there.
	AIRC *airc.Ask `json:"airc,omitempty"`
	// Remark is what else the owner should know, and Obstacle why this phone will not approve it.
	Remark   string `json:"remark,omitempty"`
	Obstacle string `json:"obstacle,omitempty"`
}

func (p *Phone) describe(q member.Request) Request {
	shown := Request{
		Code: q.Code, Kind: q.Kind, Label: q.Card.Label, Harness: q.Card.Harness, DeviceID: q.Device,
		Conversation: q.Conversation, ExpiresAt: q.Expires.UTC(),
	}
	switch q.Kind {
	case roster.Join:
		shown.Asks = "to join for 30 days"
		p.describeApplication(q, &shown)
	case roster.PhoneJoin:
		shown.Asks = "to become a PHONE, which reads all chat and approves and revokes devices"
	case roster.Renewal:
		shown.Asks = "for 30 more days"
		p.describeApplication(q, &shown)
	case roster.Permission:
		p.describePrompt(q, &shown)
	case roster.Handle, roster.Contact:
		_ = describeSubject(q.Request, &shown) // which makes it an Obstacle
	case roster.AIRCHandle, roster.AIRCConsent, roster.AIRCGuest:
		_ = describeAIRC(q.Request, &shown) // likewise
	case roster.Assignment:
		shown.Asks = "to be in a conversation that this phone is not in"
		if conversation, known := p.Conversation(q.Conversation); known {
			shown.Asks = fmt.Sprintf("to be in the conversation %q", conversation.Title)
		}
	case roster.PolicyChange:
		shown.Asks = "to change a topic that this phone cannot name"
		if topic, err := p.TopicOf(q.Request); err == nil {
			shown.Topic, shown.Asks = topic, fmt.Sprintf("to set topic %s to %s", topic, bus.DescribeChange(q.Topic.Change))
		}
	}
	return shown
}

// OpenRequests returns the requests that wait for an answer, oldest first.
func (p *Phone) OpenRequests(ctx context.Context) ([]Request, error) {
	filed, err := p.Requests(ctx, protocol.Selection{})
	open := []Request{}
	for _, q := range filed {
		open = append(open, p.describe(q))
	}
	return open, err
}

// Describe returns the request that has a code.
func (p *Phone) Describe(ctx context.Context, code protocol.Code) (Request, error) {
	q, err := p.Request(ctx, code)
	if err != nil {
		return Request{}, err
	}
	return p.describe(q), nil
}

// Decline refuses a request. Declining it again changes nothing.
func (p *Phone) Decline(ctx context.Context, code protocol.Code) (Request, error) {
	q, err := p.Request(ctx, code)
	if err != nil {
		return Request{}, err
	}
	if q.Kind == roster.Permission {
		return p.describe(q), p.answerPrompt(ctx, q, false)
	}
	_, err = member.Enact(ctx, p.Member, protocol.OpDecline, code)
	return p.describe(q), err
}

// Approve grants a request, and returns once it has its whole effect. Approving
// it again finishes what an interrupted approval left undone.
func (p *Phone) Approve(ctx context.Context, code protocol.Code) (Request, error) {
	q, err := p.Request(ctx, code)
	if err != nil {
		return Request{}, err
	}
	switch open := q.State == protocol.Open; {
	case q.Kind == roster.Permission:
		err = p.answerPrompt(ctx, q, true)
	case !open && q.State != protocol.Approved:
		err = roster.Closed(code, q.State)
	case q.Kind.Admits(), q.Kind == roster.Renewal:
		if open {
			err = p.admit(ctx, q.Request)
		}
		if err == nil {
			err = p.addToBus(ctx, q)
		}
	case open && (q.Kind == roster.Handle || q.Kind == roster.Contact):
		err = p.consent(ctx, q.Request)
	case open && q.Kind.OfAIRC():
		err = p.approveAIRC(ctx, q.Request)
	case open:
		err = p.grant(ctx, q.Request)
	}
	return p.describe(q), err
}

// grant answers a request that one item in a group's or a topic's log grants.
func (p *Phone) grant(ctx context.Context, q *roster.Request) error {
	if err := p.Roster().Grantable(q, p.Now()); err != nil {
		return err
	}
	if q.Kind == roster.Assignment {
		return p.add(ctx, q.Conversation, q.Device, q.Code)
	}
	topic, err := p.TopicOf(q)
	if err == nil {
		err = p.Bus.Sync(ctx)
	}
	if err != nil {
		return err
	}
	return p.Bus.SetPolicy(ctx, p.writer(), topic, q.Topic.Change, q.Code)
}

func (p *Phone) addToBus(ctx context.Context, q member.Request) error {
	if !q.Kind.Admits() {
		return p.ensureOnBus(ctx, q.Device)
	}
	err := p.Commit(ctx, protocol.BusGroupLog, member.Change{Add: map[protocol.ID][]byte{q.Device: q.KeyPackage}})
	if err == nil && q.Kind == roster.PhoneJoin {
		err = p.Tend(ctx) // which adds it to the conversations
	}
	return err
}

// add puts a device in a group with one of the key packages that it left with the operator.
func (p *Phone) add(ctx context.Context, log protocol.LogID, device protocol.ID, answers protocol.Code) error {
	if !p.InGroup(log, p.ID()) {
		return fault.New(fault.Refused, "this phone is not in that conversation").WithHint("answer on a phone that is in it")
	}
	keyPackage, err := member.Enact(ctx, p.Member, protocol.OpTakeKeyPackage, device)
	if dryrun.Refusal(err) != nil {
		return err
	}
	return p.Commit(ctx, log, member.Change{Add: map[protocol.ID][]byte{device: keyPackage}, Answers: answers})
}
