package testnet

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"errors"
	"maps"
	"slices"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/e2ee"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
	"github.com/airdress/airdress/internal/vault"
)

// AnyLeaf is the credential check of a device that follows no rules.
func AnyLeaf(e2ee.Member) error { return nil }

// identityField reads one field of the vault's identity row.
func identityField[T any](p *Probe, field int) T {
	row, _, err := vault.Get[map[int]protocol.Raw](p.Vault(), vault.Identity.Key(nil))
	Check(p.net.T, err)
	return Must(protocol.Decode[T](row[field]))(p.net.T)
}

func (p *Probe) signingSeed() secret.Key {
	const seedField = 3
	return identityField[secret.Key](p, seedField).Derive(protocol.LabelPrefix+"device signing", nil)
}

// Identity returns an MLS identity that claims to be this device, and signs with seed.
func (p *Probe) Identity(seed secret.Key) e2ee.Identity {
	return e2ee.NewIdentity(protocol.Encode(struct {
		Root   protocol.Hash `cbor:"1,keyasint"`
		Device protocol.ID   `cbor:"2,keyasint"`
	}{p.Roster().Airdress(), p.ID()}), seed)
}

// Group returns a copy of the MLS state that the vault holds of a log, or nil.
func (p *Probe) Group(log protocol.LogID) *e2ee.Group {
	t := p.net.T
	t.Helper()
	epoch, found, epochErr := vault.Get[[]byte](p.Vault(), vault.Epochs.Key(log[:]))
	ratchets, _, err := vault.Get[[]byte](p.Vault(), vault.Ratchets.Key(log[:]))
	if Check(t, errors.Join(epochErr, err)); !found {
		return nil
	}
	return Must(e2ee.Restore(p.Identity(p.signingSeed()), epoch, ratchets))(t)
}

// SigningKey returns the device's own key.
func (p *Probe) SigningKey() ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(p.signingSeed().Reveal())
}

// Sign signs any body as this device, past the member's own checks. It fills in
// what h leaves out, from the phone's roster and the operator's logs.
func (p *Probe) Sign(h protocol.Header, body func(*protocol.Header) []byte) protocol.Item {
	const runField, beyondHonest = 4, 1 << 30
	p.forged++
	h.Airdress, h.Device, h.Roster = p.Roster().Airdress(), p.ID(), p.net.Phone.Roster().Head()
	h.ID, h.Counter = cmp.Or(h.ID, protocol.NewID(p.Now())), protocol.RunCounter(identityField[uint64](p, runField))+beyondHonest+p.forged
	for _, record := range p.net.Records(protocol.GroupLog(h.Log)) {
		if record.Header.Kind == protocol.KindCommit {
			h.Epoch = record.Header.NextEpoch()
		}
	}
	if h.Log.Kind() == protocol.TopicKind {
		h.Digest = cmp.Or(h.Digest, h.ID)
		if records := p.net.Records(h.Log); len(records) > 0 && h.Seen.Seq == 0 && !h.Again {
			last := records[len(records)-1].Record
			h.Seen = protocol.Head{Seq: last.Seq, Hash: protocol.RecordHash(protocol.Encode(last))}
		}
	}
	content := body(&h)
	return protocol.Sign(p.SigningKey(), protocol.Unsigned{Header: h, Body: content})[0]
}

// Forge asks the operator to append what Sign returns. In that log, the device's honest writes then fail until its next run.
func (p *Probe) Forge(h protocol.Header, body func(*protocol.Header) []byte) error {
	items := []protocol.Item{p.Sign(h, body)}
	verdicts, err := member.Call(p.net.Ctx(), p.Member, protocol.OpAppend, items)
	if err == nil && verdicts[0].Fault != nil {
		return verdicts[0].Fault
	}
	return err
}

// Body is the body of a forged item that does not depend on its header.
func Body(content []byte) func(*protocol.Header) []byte {
	return func(*protocol.Header) []byte { return content }
}

// Opens hands the device every record that the operator stores of a topic or a
// conversation and of its group, and returns those of the texts that the keys in
// its vault can then decrypt. It follows every commit and tries every Welcome.
func (p *Probe) Opens(log protocol.LogID, texts ...string) []string {
	t := p.net.T
	t.Helper()
	var plain []byte
	keys, state := slices.Collect(maps.Values(p.BusKeys().Epochs)), p.Group(protocol.GroupLog(log))
	for _, record := range p.net.Records(protocol.GroupLog(log)) {
		if record.Header.Kind == protocol.KindCommit {
			state = p.follow(state, Must(protocol.Decode[protocol.Commit](record.Item.Body))(t))
		}
		if state == nil {
			continue
		}
		keys = append(keys, Must(secret.FromBytes(state.Export(protocol.LabelPrefix+"bus items", nil, secret.Size)))(t))
		if message, err := state.Unprotect(record.Item.Body); err == nil {
			plain = append(plain, message.Plaintext...)
		}
	}
	for _, record := range p.net.Records(log) {
		for _, key := range keys {
			opened, _ := bus.Keys{Epochs: map[protocol.Epoch]secret.Key{record.Header.Epoch: key}}.Open(record.Header, record.Item.Body)
			plain = append(plain, opened...)
		}
	}
	return slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return !bytes.Contains(plain, []byte(text)) })
}

// follow returns the newest state that the device can reach by a commit. If it is removed, it keeps the old one.
func (p *Probe) follow(state *e2ee.Group, commit protocol.Commit) *e2ee.Group {
	t := p.net.T
	if state != nil {
		if staged, err := state.Stage(commit.Message, AnyLeaf); err == nil && !staged.RemovesSelf() {
			Check(t, state.Apply(staged))
		}
	}
	self := p.Identity(p.signingSeed())
	Check(t, vault.Each(p.Vault(), vault.KeyPackages, func(ref []byte, saved []byte) {
		if !bytes.Contains(commit.Welcome, ref) {
			return
		}
		if joined, _, err := e2ee.Join(self, commit.Welcome, Must(e2ee.RestoreKeyPackage(saved))(t), AnyLeaf); err == nil {
			state = joined
		}
	}))
	return state
}
