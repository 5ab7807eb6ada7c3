package chat

import (
	"github.com/airdress/airdress/chat/transcript"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/vault"
)

// Between returns a conversation's messages after one position and up to another.
func (c *Chat) Between(conversation protocol.LogID, after, through uint64) (page transcript.Page, err error) {
	err = c.member.Read(conversation, after, func(e *member.Entry) bool {
		switch message, is := c.show(e); {
		case e.Seq > through:
		case is:
			page.Messages = append(page.Messages, message)
		case e.Problem != "":
			page.Unverified = append(page.Unverified, transcript.Refusal{Conversation: conversation, Seq: e.Seq, Problem: e.Problem})
		}
		return e.Seq < through
	})
	return page, err
}

// Cursors returns how far a reader has read.
func (c *Chat) Cursors(reader string) (Cursors, error) {
	cursors, _, err := vault.Get[Cursors](c.member.Vault(), c.cursorsKey(reader))
	return cursors, err
}
