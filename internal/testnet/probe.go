package testnet

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/replica"
	"github.com/airdress/airdress/chat"
	"github.com/airdress/airdress/chat/transcript"
	"github.com/airdress/airdress/device"
	"github.com/airdress/airdress/device/vaultfile"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
	"github.com/airdress/airdress/internal/vault"
)

// Probe is a machine's device without its host, so that a test can fail its
// disk, use its keys as the product would not, and choose when it connects.
type Probe struct {
	*member.Member
	Bus  *replica.Replica
	Chat *chat.Chat
	Disk *Disk

	net     *Net
	lock    *device.Lock
	closing sync.Once
	forged  uint64
}

// Disk is a vault's file, whose commits a test can intercept.
type Disk struct {
	*vaultfile.File
	// Intercept, if set before the probe starts, runs in place of each commit.
	Intercept func(changes []vault.Row, durability vault.Durability) error
}

// Commit implements vault.Store.
func (d *Disk) Commit(changes []vault.Row, durability vault.Durability) error {
	if d.Intercept != nil {
		return d.Intercept(changes, durability)
	}
	return d.File.Commit(changes, durability)
}

// Probe stops the host and opens its vault. The probe is offline until Online.
func (m *Machine) Probe() *Probe {
	n, t := m.Net, m.Net.T
	t.Helper()
	m.Stop()
	lock, how := m.Lock()
	file := Must(vaultfile.Open(n.Ctx(), filepath.Join(m.Folder.Dir, m.Profile.Key()+".vault")))(t)
	p := &Probe{Disk: &Disk{File: file}, net: n, lock: lock}
	endpoint := m.Profile.With(m.Folder.Override)
	p.Member = Must(member.Open(member.Config{
		Vault: Must(vault.Open(p.Disk, how.Secret, m.Profile.Airdress))(t), Resident: true, Now: m.Folder.Now, Log: m.Folder.Log,
		Locate: func() (link.Endpoint, secret.Key) { return endpoint, m.Profile.Token },
	}))(t)
	t.Cleanup(p.Close)
	p.Bus, p.Chat = Must(replica.Attach(p.Member, nil))(t), chat.Attach(p.Member, nil)
	return p
}

// Online connects, and returns once the probe has caught up.
func (p *Probe) Online() *Probe {
	p.net.T.Helper()
	p.Start()
	Must(p.Sync(p.net.Ctx()))(p.net.T)
	return p
}

// Close disconnects, and gives the vault back to the machine.
func (p *Probe) Close() {
	p.closing.Do(func() {
		p.Member.Close()
		Check(p.net.T, p.Disk.Close())
		p.lock.Release()
	})
}

// Topic catches up, and returns all of a topic.
func (p *Probe) Topic(name string) bus.Page {
	p.net.T.Helper()
	Check(p.net.T, p.Bus.Sync(p.net.Ctx()))
	return Must(p.Bus.Read("probe", name, 0, paging.Unlimited()))(p.net.T)
}

// Transcript catches up, and returns all of a conversation.
func (p *Probe) Transcript(conversation protocol.LogID) transcript.Page {
	p.net.T.Helper()
	Check(p.net.T, p.Chat.Sync(p.net.Ctx()))
	return Must(p.Chat.Last(conversation, 0))(p.net.T)
}

// Post posts to a topic as the session "probe".
func (p *Probe) Post(topic, content string) (replica.Written, error) {
	return p.Bus.Post(p.net.Ctx(), replica.Writer{Name: "probe", Label: "probe"}, bus.Payload{Kind: bus.KindMessage, Topic: topic, Content: content})
}

// Alerted ends the test unless the device comes to hold an alert with these words.
func (p *Probe) Alerted(words string) {
	p.net.T.Helper()
	err := p.Await(p.net.Ctx(), func() (bool, error) {
		return slices.ContainsFunc(p.Alerts(), func(a member.Alert) bool { return strings.Contains(a.Message, words) }), nil
	})
	if err != nil {
		p.net.T.Fatalf("no alert says %q: %v", words, p.Alerts())
	}
}
