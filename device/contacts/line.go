package contacts

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/e2ee"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
	"github.com/airdress/airdress/internal/vault"
)

// The letters of a line, once each side's phone has consented:
//
//	knocker  a knock: its key package, and a commitment to its share
//	other    a Welcome; a note with its share
//	knocker  a note with its share. Both now have the six digits
//	each     a note that says Ready, once any comparison of digits is done
//
// Then come notes and commits. Two operators cannot order commits, so the sides take turns: only
// the one that did not make the last may make the next. A letter that is missing or fails a check ends the line.

const suite = e2ee.SuiteHybrid

// The first byte of any letter but the first.
const (
	noteLetter byte = 1 + iota
	commitLetter
)

// line is this side's state of a line.
type line struct {
	ID protocol.ID `cbor:"1,keyasint"`
	// Consent is the request that a phone approved, at Opened.
	Consent protocol.Code `cbor:"2,keyasint"`
	Opened  protocol.Time `cbor:"3,keyasint"`
	Knocker bool          `cbor:"4,keyasint,omitempty"`
	// Sealed and Posted number our last letter, and the last that the operator has. Heard is the peer's last.
	Sealed  uint64 `cbor:"5,keyasint,omitempty"`
	Posted  uint64 `cbor:"6,keyasint,omitempty"`
	Heard   uint64 `cbor:"7,keyasint,omitempty"`
	Stalled bool   `cbor:"8,keyasint,omitempty"`

	// KeyPackage holds the knocker's private keys until the Welcome. Epoch and Ratchets are the group.
	KeyPackage []byte `cbor:"9,keyasint,omitempty"`
	Epoch      []byte `cbor:"10,keyasint,omitempty"`
	Ratchets   []byte `cbor:"11,keyasint,omitempty"`
	// OurTurn means that the peer made the last commit, at Committed. Used means that a message has passed since.
	OurTurn   bool          `cbor:"12,keyasint,omitempty"`
	Committed protocol.Time `cbor:"13,keyasint,omitempty"`
	Used      bool          `cbor:"14,keyasint,omitempty"`

	Share      secret.Key    `cbor:"15,keyasint"`
	Commitment protocol.Hash `cbor:"16,keyasint,omitzero"`
	Digits     string        `cbor:"17,keyasint,omitempty"`
	// Compare means that either side wants the digits compared, and Compared that our phone has confirmed them.
	Compare   bool `cbor:"18,keyasint,omitempty"`
	Compared  bool `cbor:"19,keyasint,omitempty"`
	PeerReady bool `cbor:"20,keyasint,omitempty"`
	Told      told `cbor:"21,keyasint"`
	// Home is our operator's address, as the peer has it.
	Home string `cbor:"22,keyasint"`
}

// told is what our notes have said so far.
type told struct {
	_                     struct{} `cbor:",toarray"`
	Share, Compare, Ready bool
	Profile               protocol.Time
}

// note is the plaintext of an MLS message.
type note struct {
	Profile []byte     `cbor:"1,keyasint,omitempty"`
	Share   secret.Key `cbor:"2,keyasint,omitzero"`
	Compare bool       `cbor:"3,keyasint,omitempty"`
	Ready   bool       `cbor:"4,keyasint,omitempty"`
	Text    *text      `cbor:"5,keyasint,omitempty"`
	// At comes with Share. It voids the sender's earlier knocks, one of which may have crossed ours.
	At protocol.Time `cbor:"6,keyasint,omitempty"`
}

func (l *line) comparing() bool { return l.Digits != "" && l.Compare && !l.Compared }

// undelivered reports whether messages may still be waiting on this side.
func (l *line) undelivered() bool { return l.PeerReady && (l.Posted < l.Sealed || l.Stalled) }

// awaitsWelcome reports whether we have knocked, and have heard nothing.
func (l *line) awaitsWelcome() bool { return l != nil && l.KeyPackage != nil }

// place is a letter's authenticated data, so that no operator can renumber it.
func (l *line) place(seq uint64) []byte {
	return protocol.Statement("letter", binary.BigEndian.AppendUint64(l.ID[:], seq))
}

func (l *line) groupID() []byte { return protocol.Statement("contact group", l.ID[:]) }

func (l *line) save(g *e2ee.Group) { l.Epoch, l.Ratchets = g.SaveEpoch(), g.SaveRatchets() }

func (e *edit) group() (*e2ee.Group, error) {
	return e2ee.Restore(e.member.ContactIdentity(), e.Line.Epoch, e.Line.Ratchets)
}

// pinned accepts the keys of the two DIDs, and no other.
func (e *edit) pinned(leaf e2ee.Member) error {
	did := contact.DIDOf(leaf.SignatureKey)
	if did != e.DID && did != e.member.DID() || string(leaf.Credential) != did.String() {
		return errors.New("its key is not the pinned one")
	}
	return nil
}

// enclose adds the next letter to those that wait for the operator.
func (e *edit) enclose(body ...[]byte) {
	e.Line.Sealed++
	e.batch.Put(vault.Letters.KeyAt(e.Line.ID[:], e.Line.Sealed), bytes.Join(body, nil))
}

// posted drops the letters that the operator has, up to a number.
func (e *edit) posted(through uint64) {
	for l := e.Line; l.Posted < min(through, l.Sealed); {
		l.Posted++
		e.batch.Delete(vault.Letters.KeyAt(l.ID[:], l.Posted))
	}
}

// end erases the line and its keys, if there is one. The next round hangs it up.
func (e *edit) end(why string) {
	if l := e.Line; l != nil {
		if l.undelivered() {
			why += "; the last of what was said here has not arrived"
		}
		e.posted(l.Sealed)
		e.Line, e.Stopped, e.Why = nil, false, why
	}
}

// breakOff is end for a reason that no honest party gives, so it raises an alert too.
func (e *edit) breakOff(why string) {
	e.member.Raise(fmt.Sprintf("the conversation with the contact %s has ended: %s", e.DID, why))
	e.end(why)
}

// open starts the line that a phone consented to: by answering the peer's knock, or with ours.
func (e *edit) open(consent protocol.Code, o *offer) error {
	e.end("")
	e.Offer, e.Lasting, e.Relay, e.Why = nil, true, o.Relay, ""
	if o.Invited && e.Proof == "" {
		e.Proof = contact.ByInvite
	}
	e.Line = &line{Consent: consent, Opened: e.now, Share: secret.New(), Compare: o.Compare || e.MustCompare, Home: e.self.Relay}
	if o.Knock == nil {
		return e.knock(o.Invite)
	}
	if err := e.welcome(o.Knock); err != nil {
		e.end("its knock held no key package that can be used")
	}
	return nil
}

func (e *edit) knock(invite secret.Key) error {
	keyPackage, err := e2ee.NewKeyPackage(suite, e.member.ContactIdentity())
	if err != nil {
		return err
	}
	l := e.Line
	l.ID, l.Knocker, l.KeyPackage = protocol.RandomID(), true, keyPackage.Save()
	knock := &contact.Knock{
		Line: l.ID, To: e.DID, At: e.now, Profile: e.self.Profile, Relay: e.self.Relay, KeyPackage: keyPackage.Public(), Commitment: contact.Commitment(l.Share),
	}
	if !invite.IsZero() {
		knock.Invite, knock.InviteProof = contact.InviteID(invite), contact.InviteProof(invite, l.ID, e.member.DID())
	}
	e.enclose(e.member.SignKnock(knock))
	return nil
}

func (e *edit) welcome(knock *contact.Knock) error {
	l := e.Line
	l.ID, l.Heard, l.Commitment, l.Committed = knock.Line, 1, knock.Commitment, e.now
	g, err := e2ee.Create(suite, e.member.ContactIdentity(), l.groupID())
	if err != nil {
		return err
	}
	staged, _, welcome, err := g.Commit(e2ee.Change{Add: [][]byte{knock.KeyPackage}}, e.pinned)
	if err == nil {
		err = g.Apply(staged)
	}
	if err == nil {
		l.save(g)
		e.enclose(welcome)
	}
	return err
}

// join enters a group that the pinned key made for this line. As no key is in a group twice, it holds the two sides alone.
func (e *edit) join(welcome []byte) error {
	l := e.Line
	keyPackage, err := e2ee.RestoreKeyPackage(l.KeyPackage)
	if err != nil {
		return err
	}
	g, inviter, err := e2ee.Join(e.member.ContactIdentity(), welcome, keyPackage, e.pinned)
	if err != nil {
		return err
	}
	if contact.DIDOf(inviter.SignatureKey) != e.DID || !bytes.Equal(g.ID(), l.groupID()) || len(g.Members()) != 2 {
		return errors.New("it is for another group")
	}
	l.KeyPackage, l.OurTurn, l.Committed = nil, true, e.now
	l.save(g)
	return nil
}

// say encrypts a note as the next letter.
func (e *edit) say(n note) error {
	g, err := e.group()
	if err != nil {
		return err
	}
	body, err := g.Protect(protocol.EncodePadded(n), e.Line.place(e.Line.Sealed+1))
	if err == nil {
		e.Line.save(g)
		e.enclose([]byte{noteLetter}, body)
	}
	return err
}

// toTell returns what our notes should have said by now. The knocker shows its share only once it has the other's.
func (p *peer) toTell(own *self) told {
	l := p.Line
	if l.awaitsWelcome() || l.Knocker && l.Digits == "" {
		return l.Told
	}
	due := told{Share: true, Compare: l.Compare, Ready: l.Told.Ready || l.Digits != "" && !l.comparing() && !p.Stopped, Profile: l.Told.Profile}
	if !p.Stopped && l.Sealed-l.Posted < contact.MaxUnposted {
		due.Profile = own.SignedAt
	}
	return due
}

// refreshDue reports whether we should replace our keys. Each side takes every other turn, so it does once in KeyLife.
func (p *peer) refreshDue(now protocol.Time) bool {
	return p.state() == contact.Active && p.Line.OurTurn && p.Line.Used && now.Sub(p.Line.Committed) > protocol.KeyLife/2
}

// advance sends the note and the commit that are due, if any.
func (e *edit) advance() error {
	l := e.Line
	if due := e.toTell(e.self); due != l.Told {
		n := note{Compare: due.Compare, Ready: due.Ready}
		if !l.Told.Share {
			n.Share, n.At = l.Share, e.now
		}
		if due.Profile != l.Told.Profile {
			n.Profile = e.self.Profile
		}
		l.Told = due
		if err := e.say(n); err != nil {
			return err
		}
	}
	if !e.refreshDue(e.now) {
		return nil
	}
	g, err := e.group()
	if err != nil {
		return err
	}
	staged, commit, _, err := g.Commit(e2ee.Change{AuthenticatedData: l.place(l.Sealed + 1)}, e.pinned)
	if err == nil {
		err = g.Apply(staged)
	}
	if err == nil {
		l.OurTurn, l.Committed, l.Used = false, e.now, false
		l.save(g)
		e.enclose([]byte{commitLetter}, commit)
	}
	return err
}

// hear takes the peer's letters, and ends the line at the first that is missing or fails.
func (e *edit) hear(letters []contact.Letter) {
	for _, letter := range letters {
		switch l := e.Line; {
		case l == nil || letter.Seq <= l.Heard:
		case letter.Seq != l.Heard+1:
			e.breakOff(fmt.Sprintf("its letter %d was lost on the way", l.Heard+1))
		default:
			if err := e.hearOne(letter); err != nil {
				e.member.Log().Warn("a contact's letter was refused", "contact", e.DID, "error", err)
				e.breakOff(fmt.Sprintf("its letter %d did not verify, so an operator changed it or the agent is at fault", letter.Seq))
			} else {
				l.Heard, e.LastSeen = letter.Seq, e.now
			}
		}
	}
}

func (e *edit) hearOne(letter contact.Letter) error {
	l := e.Line
	if l.awaitsWelcome() {
		return e.join(letter.Body)
	}
	g, err := e.group()
	switch {
	case err != nil:
	case bytes.HasPrefix(letter.Body, []byte{noteLetter}):
		err = e.hearNote(g, letter)
	case bytes.HasPrefix(letter.Body, []byte{commitLetter}):
		err = e.hearCommit(g, letter)
	default:
		err = errors.New("it is of an unknown kind")
	}
	if err == nil {
		l.save(g)
	}
	return err
}

func (e *edit) hearCommit(g *e2ee.Group, letter contact.Letter) error {
	l := e.Line
	staged, err := g.Stage(letter.Body[1:], e.pinned)
	if err != nil {
		return err
	}
	if l.OurTurn || !l.PeerReady || !bytes.Equal(staged.AuthenticatedData(), l.place(letter.Seq)) || len(staged.Added())+len(staged.Removed()) > 0 {
		return errors.New("the commit is out of turn, or changes who is in the group")
	}
	l.OurTurn, l.Committed = true, e.now
	return g.Apply(staged)
}

func (e *edit) hearNote(g *e2ee.Group, letter contact.Letter) error {
	l := e.Line
	message, err := g.Unprotect(letter.Body[1:])
	if err != nil {
		return err
	}
	n, err := protocol.DecodePadded[note](message.Plaintext)
	if err != nil || !bytes.Equal(message.AuthenticatedData, l.place(letter.Seq)) {
		return errors.New("the note is malformed, or was sent under another number")
	}
	if l.Digits == "" {
		if l.Digits, err = l.digits(g, n.Share); err != nil {
			return err
		}
	}
	if n.Profile != nil {
		profile, err := contact.OpenProfile(n.Profile)
		if err != nil || profile.DID != e.DID {
			return errors.New("the profile is malformed, or another's")
		}
		e.learn(profile)
	}
	l.Compare, l.PeerReady, e.KnockedAt = l.Compare || n.Compare, l.PeerReady || n.Ready, max(e.KnockedAt, n.At)
	if n.Text == nil {
		return nil
	}
	if !l.Told.Ready || !l.PeerReady || protocol.CheckContent("", n.Text.Text) != nil {
		return errors.New("the message is malformed, or came before both sides were ready")
	}
	e.keep(*n.Text, false)
	return nil
}

// digits takes the share in the peer's first note.
func (l *line) digits(g *e2ee.Group, theirs secret.Key) (string, error) {
	session, err := secret.FromBytes(g.Export(protocol.LabelPrefix+"contact sas", nil, secret.Size))
	switch {
	case err != nil || theirs.IsZero():
		return "", errors.New("the first note holds no share")
	case l.Knocker:
		return contact.Digits(session, l.Share, theirs), nil
	case contact.Commitment(theirs) != l.Commitment:
		return "", errors.New("the share is not the one that the knock committed to")
	}
	return contact.Digits(session, theirs, l.Share), nil
}
