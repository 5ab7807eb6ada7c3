package testnet

import (
	"bytes"
	"slices"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
)

// Restrict keeps a topic to the agents that have these labels, on the phone.
func (n *Net) Restrict(topic string, agents ...string) {
	n.T.Helper()
	Must(n.Phone.Restrict(n.Ctx(), topic, agents))(n.T)
}

// TopicKeys tries the device's keys on all that the phone's roster hands out of a restricted topic's, and returns what that opens.
func (p *Probe) TopicKeys(log protocol.LogID) (keys []secret.Key) {
	for k := p.net.Phone.Roster().Keying(log); k != nil; k = k.Before {
		if p.Roster().Device(k.Phone) == nil {
			continue // it was cut off before that phone came, and is in no later entry
		}
		for _, wrapped := range k.Keys {
			raw, _ := p.Pairing(k.Phone).Derive(protocol.LabelPrefix+"topic key", nil).Open(wrapped, log[:])
			if key, err := secret.FromBytes(raw); err == nil {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// OpensRestricted is Opens for a device that also has some keys of a restricted topic.
func (p *Probe) OpensRestricted(log protocol.LogID, keys []secret.Key, texts ...string) []string {
	p.net.T.Helper()
	var plain []byte
	for _, record := range p.net.Records(log) {
		for _, key := range keys {
			opened, _ := p.BusKeys().Restricted(record.Header.Epoch, key).Open(record.Header, record.Item.Body)
			plain = append(plain, opened...)
		}
	}
	common := p.Opens(log, texts...)
	return slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return !bytes.Contains(plain, []byte(text)) && !slices.Contains(common, text) })
}
