package main

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/airdress/airdress/bench/internal/load"
	"github.com/airdress/airdress/bench/internal/rig"
	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/ipc"
)

const loopback = "127.0.0.1"

// person has an operator, a phone, and one device with a handle.
type person struct {
	*rig.World
	device  *rig.Machine
	session rig.Session
	handle  string
}

// contacts times two people's agents, each behind its own operator, after one has filled their conversation.
func contacts(ctx context.Context, s *scene) error {
	cert, key := filepath.Join(s.Home, "cert.pem"), filepath.Join(s.Home, "key.pem")
	if err := writeCertificate(cert, key); err != nil {
		return err
	}
	s.Env = append(slices.Clip(s.Env), "AIRDRESS_CA_FILE="+cert)
	we, err := newPerson(ctx, s.Rig, "ours", cert, key)
	if err != nil {
		return err
	}
	return rig.With(ctx, s.Config, func(ctx context.Context, second *rig.Rig) error {
		they, err := newPerson(ctx, second, "theirs", cert, key)
		if err != nil {
			return err
		}
		return s.converse(ctx, we, they)
	})
}

func (s *scene) converse(ctx context.Context, we, they person) error {
	var ours, theirs contact.Card
	if err := s.once("contacts add and both approvals, until both are active", viaCLI, func() (err error) {
		if err := approved(ctx, we.World, we.device, "contacts", "add", they.handle); err != nil {
			return err
		}
		if theirs, err = they.await(ctx, contact.Asking); err != nil {
			return err
		}
		if _, err := they.Phone(ctx, "approve", theirs.Code.String()); err != nil {
			return err
		}
		if ours, err = we.await(ctx, contact.Active); err == nil {
			theirs, err = they.await(ctx, contact.Active)
		}
		return err
	}); err != nil {
		return err
	}
	id := ours.Conversation.String()
	if err := s.fillChat(ctx, they.device, we.device, theirs.Conversation.String()); err != nil {
		return err
	}
	we.device.MCPFlags = []string{"--tools", "contacts"}
	if err := s.timeTools(ctx, rig.Pair{Writer: we.device, Reader: they.device}, chatWays, append(chatSteps(id, s.size),
		step{"contacts_list", "", fixed(rig.Fields{}), they.handle},
		step{"contacts_whois", "", fixed(rig.Fields{"who": they.handle}), they.handle},
	)); err != nil {
		return err
	}
	for _, line := range []string{"ls", "whois C", "send C hello", "read C --last 20", "read C"} {
		s.command(ctx, we.device, map[string]string{"C": they.handle}, "airdress contacts "+line)
	}
	s.command(ctx, we.Owner, nil, "airdress-agent phone contacts ls")
	editor, err := we.device.Editor(ctx, viaMCP, topic, nil)
	if err != nil {
		return err
	}
	s.delivery(ctx, they, viaSocket, sender(we.session, id))
	s.delivery(ctx, they, viaMCP, sender(editor.Call, id))
	s.delivery(ctx, they, viaCLI, func(ctx context.Context, body []byte) error {
		_, err := we.device.Output(ctx, rig.CLI, "contacts", "send", they.handle, string(body))
		return err
	})
	editor.Stop()
	s.notePeaks("so far")
	return s.restart(ctx, we.device)
}

// delivery times messages from the start of their sending to their push on the other person's socket.
func (s *scene) delivery(ctx context.Context, to person, via string, send load.Write) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var result load.Result
	ledger := load.NewLedger(1, bodySize)
	_, err := rig.Dial(ctx, to.device.Socket, "witness-"+via, topic, ledger.Arrived)
	if err == nil {
		result, err = load.New(ledger, send).OneByOne(ctx, load.Times(s.repeats-1))
	}
	s.note("a message's delivery", via, "ms", load.Millis(result.Delay), err)
}

func newPerson(ctx context.Context, r *rig.Rig, nick, cert, key string) (p person, err error) {
	if p.World, err = rig.NewWorld(ctx, r, "--tls-cert", cert, "--tls-key", key, "--outbound-allow", loopback, "--outbound-ca", cert); err != nil {
		return p, err
	}
	if p.device, err = p.Device(ctx, nick); err != nil {
		return p, err
	}
	if _, err = p.device.Output(ctx, rig.CLI, "contacts", "network", "--allow", loopback, "--ca", cert); err != nil {
		return p, err
	}
	if err = approved(ctx, p.World, p.device, "handle", "claim", nick); err != nil {
		return p, err
	}
	shown, err := p.device.Run(ctx, rig.CLI, "handle", "show")
	if p.handle = shown.Text("handle"); err == nil {
		p.session, err = rig.Dial(ctx, p.device.Socket, "person", topic, nil)
	}
	return p, err
}

// approved runs a command that asks the phone, and approves its request.
func approved(ctx context.Context, w *rig.World, m *rig.Machine, args ...string) error {
	asked, err := m.Run(ctx, rig.CLI, args...)
	if err == nil {
		_, err = w.Phone(ctx, "approve", asked.Text("code"))
	}
	return err
}

// await returns a person's one contact, once that is in a state.
func (p person) await(ctx context.Context, state contact.State) (card contact.Card, err error) {
	err = persist(ctx, rig.Patience, func() error {
		var list ipc.Contacts
		if err := p.session.Call(ctx, string(ipc.ContactsList), ipc.Paging{}, &list); err != nil {
			return err
		} else if len(list.Contacts) != 1 || list.Contacts[0].State != state || state == contact.Asking && list.Contacts[0].Code == (protocol.Code{}) {
			return fmt.Errorf("%s has no contact that is %s", p.handle, state)
		}
		card = list.Contacts[0]
		return nil
	})
	return card, err
}

// writeCertificate makes one for loopback that is its own authority.
func writeCertificate(certFile, keyFile string) error {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	template := &x509.Certificate{NotAfter: time.Now().AddDate(0, 0, 1), IPAddresses: []net.IP{net.ParseIP(loopback)}}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	return errors.Join(certErr, keyErr,
		os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600),
		os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
}
