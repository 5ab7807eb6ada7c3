package operator

import (
	"cmp"
	"slices"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/operator/store"
)

// append checks the signatures here, off the sequencer, and the preconditions in turn.
func (c *connection) append(items []protocol.Item) step {
	if len(items) > protocol.MaxBatch {
		return refuse(fault.New(fault.TooLarge, "one append takes at most %d items", protocol.MaxBatch))
	}
	headers, flaws := make([]*protocol.Header, len(items)), make([]error, len(items))
	for i := range items {
		if headers[i], flaws[i] = c.verify(&items[i]); flaws[i] == nil && c.firstCounter == 0 {
			c.firstCounter = headers[i].Counter
		}
	}
	firstCounter := c.firstCounter
	return c.inTurn(deviceOrRoot, func(in call) (any, error) {
		if err := in.pay(len(items)); err != nil {
			return nil, err
		}
		if err := in.q.Foresee(in.Key, headers); err != nil {
			return nil, err
		}
		verdicts := make([]protocol.Verdict, len(items))
		for i, err := range flaws {
			if err == nil {
				verdicts[i].Seq, err = in.appendAfter(firstCounter, headers[i], items[i])
			}
			if verdicts[i].Fault, err = refusal(err); err != nil {
				return nil, err
			}
		}
		return verdicts, nil
	})
}

func (c *connection) verify(item *protocol.Item) (*protocol.Header, error) {
	h, err := item.Open()
	if err != nil {
		return nil, err
	}
	if !c.caller.isDevice() || h.Airdress != c.caller.airdress || h.Device != c.caller.device || !h.Fits() {
		return nil, fault.New(fault.Unverified, "the item is not this device's, or does not belong in its log")
	}
	if err := protocol.CheckSize("the item", len(item.Header)+len(item.Body), h.Kind.MaxSize()); err != nil {
		return nil, err
	}
	return h, c.verifier.Verify(c.caller.key, item)
}

// appendAfter is append for a device's item. firstCounter is that of its connection's first.
func (s *space) appendAfter(firstCounter uint64, h *protocol.Header, item protocol.Item) (uint64, error) {
	log, err := s.log(h.Log)
	if err == nil && h.Log.Kind() == protocol.TopicKind {
		err = log.Chain.CheckSuccessor(h, firstCounter)
	}
	if err != nil {
		return 0, err
	}
	return s.append(h, item)
}

// append returns where the item stands in its log. A repeat of one that is remembered gets
// the first answer whatever has changed since; a refusal is not remembered.
func (s *space) append(h *protocol.Header, item protocol.Item) (uint64, error) {
	log, err := s.log(h.Log)
	if err != nil {
		return 0, err
	}
	effects, err := s.decide(log, h, item)
	refused, err := refusal(err)
	if err != nil {
		return 0, err
	}
	if refused == nil {
		seq, first := log.Chain.Head.Seq+1, true
		if h.Remembered() {
			if first, err = s.q.Remember(s.Key, h.ID, store.Accepted{Digest: h.Digest, Seq: seq}, s.now); err != nil {
				return 0, err
			}
		}
		if first {
			if err := s.place(log, h, item); err != nil {
				return 0, err
			}
			return seq, effects()
		}
	} else if !h.Remembered() {
		return 0, refused
	}
	switch earlier, err := s.q.Recall(s.Key, h.ID); {
	case err != nil:
		return 0, err
	case earlier == nil:
		return 0, refused
	case earlier.Digest != h.Digest:
		return 0, errOtherContent
	default:
		return earlier.Seq, nil
	}
}

// place puts an item at the end of its log.
func (s *space) place(log *openLog, h *protocol.Header, item protocol.Item) error {
	record := log.Chain.Next(item, s.now)
	if log.Row == 0 {
		if err := s.saveNew(log.Log); err != nil {
			return err
		}
	}
	s.extend(log, h, &record, protocol.Encode(record))
	return nil
}

func (s *space) extend(log *openLog, h *protocol.Header, record *protocol.Record, encoded []byte) {
	log.Chain.Advance(record, encoded)
	log.Chain.Count(h)
	log.added = append(log.added, encoded)
	log.Bytes, *s.stored = log.Bytes+int64(len(encoded)), *s.stored+int64(len(encoded))
}

// decide checks an item's preconditions and changes nothing. It returns what
// else must happen once the item is placed.
func (s *space) decide(log *openLog, h *protocol.Header, item protocol.Item) (effects func() error, err error) {
	if err := s.checkHold(h); err != nil {
		return nil, err
	}
	if h.Roster != s.roster.Head() {
		return nil, fault.New(fault.RosterStale, "the roster has changed")
	}
	if err := s.Off.Require(s.featuresFor(h)...); err != nil {
		return nil, err
	}
	if err := cmp.Or(log.Chain.Fresh(h), log.Chain.CheckRetry(h)); err != nil {
		return nil, err
	}
	if h.Kind == protocol.KindEntry {
		return s.decideEntry(h, &item)
	}
	if err := s.checkStorage(h, len(item.Body)); err != nil {
		return nil, err
	}
	if log.Row == 0 {
		if count, err := s.q.CountLogs(s.Key); err != nil {
			return nil, err
		} else if count >= protocol.MaxLogs {
			return nil, fault.New(fault.LimitReached, "the airdress has its limit of %d topics and conversations", protocol.MaxLogs)
		}
	}

	record := log.Chain.Next(item, s.now)
	if !h.Attested() {
		if _, err := s.roster.Author(h, &record); err != nil {
			return nil, err
		}
	}
	groupLog, err := s.log(protocol.GroupLog(h.Log))
	if err != nil {
		return nil, err
	}
	before := groupLog.Group
	after, err := before.Next(s.roster, h, record.At)
	if err != nil {
		return nil, err
	}
	grant, err := s.granting(h, func(r *store.Request) bool {
		assigns := r.Kind == roster.Assignment && h.Kind == protocol.KindCommit && slices.Contains(h.Added, r.Device)
		return r.Log == h.Log && (assigns || r.Kind == roster.PolicyChange && h.Does(protocol.SetPolicy))
	})
	if err != nil {
		return nil, err
	}
	apply := func() error {
		if groupLog.Group = after; h.Kind == protocol.KindChat {
			s.concernPhones(h.Device)
		}
		return s.reseat(h, record.Seq, before, after)
	}
	if h.Log.Kind() == protocol.TopicKind {
		if apply, err = s.decideInTopic(log, h, &record); err != nil {
			return nil, err
		}
	}
	return func() error {
		if err := apply(); err != nil {
			return err
		}
		return grant()
	}, nil
}

// featuresFor returns the switches that an item needs. Taking a device out never needs one.
func (s *space) featuresFor(h *protocol.Header) (features []protocol.Feature) {
	switch {
	case h.Log.Kind() == protocol.TopicKind:
		features = append(features, protocol.AgentBus)
	case h.Kind == protocol.KindChat, h.Log.Kind() == protocol.ConversationKind && (len(h.Added) > 0 || h.Epoch.Number == 0):
		features = append(features, protocol.AgentChat)
	case h.Kind != protocol.KindEntry || h.Answers == protocol.Code{}:
		return nil
	}
	if h.Kind == protocol.KindEntry || !s.roster.IsPhone(h.Device) && !h.Attested() {
		features = append(features, protocol.AgentDevices)
	}
	return features
}
