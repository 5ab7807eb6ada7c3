package e2ee

import (
	"bytes"
	"crypto/ed25519"
	"fmt"
	"math"

	"github.com/airdress/airdress/e2ee/internal/ciphersuite"
	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/e2ee/internal/tree"
	"github.com/airdress/airdress/e2ee/internal/wire"
	"github.com/airdress/airdress/internal/secret"
)

// Identity is a credential and the private key that signs for it.
type Identity struct{ hidden[signer] }

type signer struct {
	credential []byte
	key        ed25519.PrivateKey
}

// NewIdentity returns the identity with a basic credential (§5.3) and the
// Ed25519 key that has the given seed.
func NewIdentity(credential []byte, seed secret.Key) Identity {
	if seed.IsZero() {
		return Identity{}
	}
	return Identity{hide(&signer{bytes.Clone(credential), ed25519.NewKeyFromSeed(seed.Reveal())})}
}

func (id Identity) signer() (*signer, error) {
	if id.reveal == nil {
		return nil, fmt.Errorf("%w: the identity has no key", ErrMismatch)
	}
	return id.reveal(), nil
}

// signerFor returns the signer if the identity is that member's.
func (id Identity) signerFor(m Member) (*signer, error) {
	s, err := id.signer()
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(m.Credential, s.credential) || !m.SignatureKey.Equal(s.publicKey()) {
		return nil, fmt.Errorf("%w: the identity is another member's", ErrMismatch)
	}
	return s, nil
}

func (s *signer) publicKey() ed25519.PublicKey { return ed25519.PublicKey(s.key[ed25519.SeedSize:]) }

// newLeaf returns a leaf node that is bound to no group yet, and its private key.
func (s *signer) newLeaf(suite *ciphersuite.Suite) (node *wire.LeafNode, private []byte, err error) {
	private, public := suite.GenerateKeyPair()
	node = &wire.LeafNode{
		EncryptionKey: public,
		SignatureKey:  bytes.Clone(s.publicKey()),
		Credential:    s.credential,
		Capabilities: wire.Capabilities{
			Versions:    []uint16{wire.Version},
			Suites:      []uint16{suite.ID},
			Credentials: []uint16{wire.CredentialBasic},
		},
		Source:   wire.SourceKeyPackage,
		NotAfter: math.MaxUint64,
	}
	tree.SignLeaf(node, s.key, nil, 0)
	return node, private, tree.CheckLeaf(suite, node, nil, 0)
}

// Member is a participant in one epoch. In another, its leaf may be somebody else's.
type Member struct {
	Leaf         uint32
	Credential   []byte
	SignatureKey ed25519.PublicKey
}

// memberAt returns a Member that shares no memory with the tree.
func memberAt(leaf uint32, node *wire.LeafNode) Member {
	return Member{leaf, node.Credential, node.SignatureKey}.clone()
}

func membersOf(t *tree.Tree) []Member {
	var members []Member
	for leaf, node := range t.Leaves() {
		members = append(members, memberAt(leaf, node))
	}
	return members
}

func (m Member) clone() Member {
	return Member{m.Leaf, bytes.Clone(m.Credential), bytes.Clone(m.SignatureKey)}
}

func cloneMembers(members []Member) []Member {
	var clones []Member
	for _, m := range members {
		clones = append(clones, m.clone())
	}
	return clones
}

func codeMember(c *codec.Codec, m *Member) {
	codec.Uint(c, &m.Leaf)
	codec.Opaque(c, &m.Credential)
	codec.Opaque(c, (*[]byte)(&m.SignatureKey))
}

// CredentialCheck decides whether a credential vouches for a signature key
// (§5.3.1). It is called for every leaf on Join, and for every new or changed
// leaf, the committer's included, in Commit and Stage. A nil check refuses everybody.
type CredentialCheck func(Member) error

func (check CredentialCheck) all(members []Member) error {
	for _, m := range members {
		if check == nil {
			return fmt.Errorf("%w: there is no credential check", ErrCredential)
		}
		if err := check(m.clone()); err != nil {
			return fmt.Errorf("%w: leaf %d: %w", ErrCredential, m.Leaf, err)
		}
	}
	return nil
}
