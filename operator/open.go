package operator

import (
	"errors"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/protocol"
)

// noteVisibility follows the policy that has just been placed at the end of a log.
func (s *space) noteVisibility(log *openLog, policy protocol.Policy) error {
	if !policy.Open {
		return s.q.SealTopic(s.Key, log.ID)
	}
	return s.q.OpenTopic(s.Key, log.ID, log.Chain.Head.Seq, log.added[len(log.added)-1])
}

func (c call) openTopics(protocol.None) ([]protocol.OpenTopic, error) {
	if err := c.Off.Require(protocol.AgentBus); err != nil {
		return nil, err
	}
	return c.q.OpenTopics(c.Key)
}

var errPageFull = errors.New("the page is full")

// readOpen looks at about a frame's worth of what earlier transactions stored.
func (c call) readOpen(want protocol.ReadOpen) (page protocol.OpenPage, err error) {
	if err := c.Off.Require(protocol.AgentBus); err != nil {
		return page, err
	}
	opened, err := c.q.OpenedAt(c.Key, want.Log)
	if err != nil {
		return page, err
	} else if opened == 0 {
		return page, bus.ErrSealed
	}
	log, err := c.log(want.Log)
	if err != nil {
		return page, err
	}
	page.Through = max(want.After, opened-1, log.Pruned)
	err = c.q.Records(log.Row, page.Through, log.Seq, func(records [][]byte) error {
		for _, encoded := range records {
			page.Through++
			record, err := protocol.Decode[protocol.Record](encoded)
			if err != nil {
				return err
			}
			if h, err := record.Item.Open(); err == nil && h.Kind == protocol.KindOpen {
				page.Records = append(page.Records, encoded)
			}
		}
		return errPageFull
	})
	if errors.Is(err, errPageFull) {
		err = nil
	}
	return page, err
}
