package host

import (
	"context"
	"slices"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/replica"
	"github.com/airdress/airdress/bus/team"
	"github.com/airdress/airdress/chat/transcript"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/ipc"
)

// standpoint is what the views of a session share.
type standpoint struct {
	self   bus.Address
	topics []string
	// cards is those on the board, lately ended ones too.
	cards []*team.Card
	inbox team.Inbox
}

func (s *session) survey(ctx context.Context, wide bool) (v standpoint, err error) {
	if err := s.ready(ctx); err != nil {
		return v, err
	}
	if v.topics, err = s.mailTopics(ctx); err != nil {
		return v, err
	}
	r := s.host.bus
	board, err := r.Board()
	if err != nil {
		return v, err
	}
	v.self, v.cards = r.Address(s.name()), board.Cards("", true, s.host.device.OperatorNow().UTC())
	unread, err := r.Waiting(replica.Inbox{Session: s.name(), Topics: v.topics})
	var earlier []bus.Item
	if wide && err == nil {
		earlier, err = r.Lately(s.name(), append(slices.Clip(v.topics), bus.Direct))
	}
	v.inbox = team.Sum(v.self, unread, v.cards, wide, earlier)
	return v, err
}

func (s *session) inbox(ctx context.Context, want ipc.ReadInbox) (ipc.Digest, error) {
	v, err := s.survey(ctx, want.All)
	if err == nil && want.MarkRead {
		err = s.host.bus.MarkRead(s.name(), v.inbox.Listed...)
	}
	digest := ipc.Digest{Inbox: v.inbox}
	if err == nil {
		digest.AIRC, err = s.aircInbox(ctx, want.MarkRead)
	}
	return digest, err
}

func (s *session) context(ctx context.Context, _ ipc.None) (c ipc.Context, err error) {
	v, err := s.survey(ctx, false)
	if err != nil {
		return c, err
	}
	h := s.host
	status := h.Status(ctx)
	live := slices.DeleteFunc(v.cards, func(c *team.Card) bool { return c.Kind != team.Live || c.Ended() || !c.Involves(v.self) })
	c = ipc.Context{
		SessionName: s.name(), Airdress: status.Airdress, Device: status.Label, Standing: status.Standing,
		Conversations: []transcript.Conversation{}, Live: team.List(live).Cards, Counts: v.inbox.Counts,
	}
	if c.Profile, err = h.profile(ctx, ipc.None{}); err != nil {
		return c, err
	}
	if c.Topics, err = s.followed(v.topics); err != nil {
		return c, err
	}
	peers, err := s.sessions(ctx, ipc.Paging{Limit: new(paging.DefaultLimit)})
	if err != nil {
		return c, err
	}
	c.Peers, c.MorePeers = slices.DeleteFunc(peers.Sessions, func(peer bus.Session) bool { return peer.You }), peers.NextCursor != ""
	// An editor that was started without chat is told nothing of it.
	if status.Off.Require(protocol.AgentChat) == nil && (s.hello.PushChat || s.hello.Detached) {
		if c.Conversations, err = h.chat.Conversations(ctx); err != nil {
			return c, err
		}
	}
	c.Claims, err = h.bus.Held(s.writer(protocol.ID{}))
	return c, err
}

func (s *session) followed(topics []string) (followed []ipc.Followed, err error) {
	cursors, err := s.host.bus.Cursors(s.name())
	for i := 0; i < len(topics) && err == nil; i++ {
		topic := ipc.Followed{Name: topics[i], Cursor: cursors[topics[i]]}
		_, topic.LastSeq, err = s.host.bus.Policy(topic.Name)
		followed = append(followed, topic)
	}
	return followed, err
}

func (s *session) closeOut(ctx context.Context, want ipc.CloseOut) (sum ipc.Summary, err error) {
	if sum.SessionName, sum.Hours = s.name(), 24; want.Hours != nil {
		sum.Hours = *want.Hours
	}
	if sum.Hours <= 0 || sum.Hours > team.Afterlife.Hours() {
		return sum, fault.New(fault.Invalid, "hours is %v, and must be above 0 and at most %v", sum.Hours, team.Afterlife.Hours())
	}
	v, err := s.survey(ctx, false)
	if err != nil {
		return sum, err
	}
	h := s.host
	since := h.device.OperatorNow().UTC().Add(-time.Duration(sum.Hours * float64(time.Hour)))
	written, partial, err := h.bus.WrittenSince(s.name(), since)
	if err != nil {
		return sum, err
	}
	sum.Activity, sum.Counts = team.Tally(written), v.inbox.Counts
	sum.Activity.Partial = partial
	sum.Page = team.List(slices.DeleteFunc(v.cards, func(c *team.Card) bool { return !c.Involves(v.self) || c.Ended() && c.UpdatedAt.Before(since) }))
	sum.Claims, err = h.bus.Held(s.writer(protocol.ID{}))
	return sum, err
}
