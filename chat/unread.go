package chat

import (
	"maps"
	"slices"

	"github.com/airdress/airdress/chat/transcript"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/vault"
)

// Cursors holds the last position that a reader has passed in each conversation.
type Cursors map[protocol.LogID]uint64

func (c *Chat) cursorsKey(reader string) []byte {
	id := c.member.Tag("chat reader", reader)
	return vault.ChatCursors.Key(id[:])
}

// unread returns a page of other devices' messages beyond both a reader's cursors and from, and where it ends.
func (c *Chat) unread(reader string, from Cursors, room *paging.Page) (page transcript.Page, before, after Cursors, err error) {
	page.Messages = []transcript.Message{}
	before, _, err = vault.Get[Cursors](c.member.Vault(), c.cursorsKey(reader))
	after = Cursors{}
	maps.Copy(after, before)
	for _, heads := range c.heads() {
		for id, head := range heads {
			if start := max(before[id], from[id]); err == nil && !page.More && start < head {
				after[id], err = c.fill(&page, room, id, start, false)
			}
		}
	}
	slices.SortStableFunc(page.Messages, func(a, b transcript.Message) int { return a.At.Compare(b.At) })
	return page, before, after, err
}

// TakeUnread returns a page of what other devices said, and counts just that page as read by this reader.
func (c *Chat) TakeUnread(reader string, room *paging.Page) (transcript.Page, error) {
	c.reading.Lock()
	defer c.reading.Unlock()
	page, before, after, err := c.unread(reader, nil, room)
	if err != nil || maps.Equal(before, after) {
		return page, err
	}
	return page, c.saveCursors(reader, after)
}

// MarkRead counts a conversation as read by a reader from one position up to another, if it had read up to the first.
func (c *Chat) MarkRead(reader string, conversation protocol.LogID, from, to uint64) error {
	c.reading.Lock()
	defer c.reading.Unlock()
	cursors, _, err := vault.Get[Cursors](c.member.Vault(), c.cursorsKey(reader))
	if read := cursors[conversation]; err != nil || read < from || read >= to {
		return err
	}
	after := Cursors{}
	maps.Copy(after, cursors)
	after[conversation] = to
	return c.saveCursors(reader, after)
}

func (c *Chat) saveCursors(reader string, cursors Cursors) error {
	delete(c.counts, reader)
	b := c.member.Vault().Batch()
	b.Put(c.cursorsKey(reader), cursors)
	return b.Commit()
}

// Unread counts a reader's unread messages, up to a page of them.
func (c *Chat) Unread(reader string) (int, error) {
	c.reading.Lock()
	defer c.reading.Unlock()
	if count, known := c.counts[reader]; known {
		return count, nil
	}
	page, before, after, err := c.unread(reader, nil, paging.Full())
	if err == nil && len(page.Messages)+len(page.Unverified) == 0 && !maps.Equal(before, after) {
		err = c.saveCursors(reader, after) // only this device's own messages lie between
	}
	if err == nil {
		c.counts[reader] = len(page.Messages)
	}
	return len(page.Messages), err
}

// PeekUnread returns a page of a reader's unread messages beyond some positions, and marks nothing.
func (c *Chat) PeekUnread(reader string, from Cursors) (transcript.Page, error) {
	page, _, _, err := c.unread(reader, from, paging.Full())
	return page, err
}
