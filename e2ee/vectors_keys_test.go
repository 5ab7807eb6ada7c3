package e2ee

import (
	"bytes"
	"crypto/ed25519"
	"encoding/binary"
	"testing"

	"github.com/airdress/airdress/e2ee/internal/ciphersuite"
	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/e2ee/internal/schedule"
	"github.com/airdress/airdress/e2ee/internal/tree"
	"github.com/airdress/airdress/e2ee/internal/wire"
)

type derivationVector struct {
	Label                       string
	Secret, Context, Value, Out hexBytes
	Generation                  uint32
	Length                      int
}

func checkCryptoBasics(t *testing.T, v struct {
	withSuite
	RefHash, ExpandWithLabel, DeriveSecret, DeriveTreeSecret derivationVector
	SignWithLabel, EncryptWithLabel                          struct {
		Label                                     string
		Priv, Pub, Content, Signature             hexBytes
		Context, Plaintext, KEMOutput, Ciphertext hexBytes
	}
},
) {
	suite := v.suite()
	d := v.RefHash
	sameBytes(t, "RefHash", suite.RefHash(d.Label, d.Value), d.Out)
	d = v.ExpandWithLabel
	sameBytes(t, "ExpandWithLabel", suite.ExpandWithLabel(d.Secret, d.Label, d.Context, d.Length), d.Out)
	d = v.DeriveSecret
	sameBytes(t, "DeriveSecret", suite.DeriveSecret(d.Secret, d.Label), d.Out)
	d = v.DeriveTreeSecret
	generation := binary.BigEndian.AppendUint32(nil, d.Generation)
	sameBytes(t, "DeriveTreeSecret", suite.ExpandWithLabel(d.Secret, d.Label, generation, d.Length), d.Out)

	s := v.SignWithLabel
	same(t, "VerifyWithLabel", ciphersuite.Verify(s.Pub, s.Label, s.Content, s.Signature), true)
	sameBytes(t, "SignWithLabel", ciphersuite.Sign(ed25519.NewKeyFromSeed(s.Priv), s.Label, s.Content), s.Signature)

	e := v.EncryptWithLabel
	for _, sealed := range []wire.HPKECiphertext{
		{KEMOutput: e.KEMOutput, Ciphertext: e.Ciphertext},
		must(suite.Encrypt(e.Pub, e.Label, e.Context, e.Plaintext)),
	} {
		sameBytes(t, "DecryptWithLabel", must(suite.Decrypt(e.Priv, e.Label, e.Context, sealed)), e.Plaintext)
	}
}

func checkKeySchedule(t *testing.T, v struct {
	withSuite
	GroupID, InitialInitSecret hexBytes
	Epochs                     []struct {
		TreeHash, CommitSecret, PSKSecret, ConfirmedTranscriptHash, GroupContext hexBytes
		JoinerSecret, WelcomeSecret, InitSecret, SenderDataSecret                hexBytes
		EncryptionSecret, ExporterSecret, EpochAuthenticator, ConfirmationKey    hexBytes
		MembershipKey, ResumptionPSK, ExternalSecret, ExternalPub                hexBytes
		Exporter                                                                 derivationVector
	}
},
) {
	suite, initSecret := v.suite(), v.InitialInitSecret
	for n, e := range v.Epochs {
		context := &wire.GroupContext{
			Suite: suite.ID, GroupID: v.GroupID, Epoch: uint64(n),
			TreeHash: e.TreeHash, ConfirmedTranscriptHash: e.ConfirmedTranscriptHash,
		}
		sameBytes(t, "group context", codec.Encode(context), e.GroupContext)
		joiner := schedule.Joiner{Suite: suite, PSKSecret: e.PSKSecret}
		joiner.Secret = schedule.JoinerSecret(suite, initSecret, e.CommitSecret, context)
		sameBytes(t, "joiner secret", joiner.Secret, e.JoinerSecret)
		same(t, "welcome key", joiner.WelcomeKey(), suite.MessageKey(e.WelcomeSecret, nil))

		external := suite.DeriveSecret(joiner.EpochSecret(context), "external")
		sameBytes(t, "external secret", external, e.ExternalSecret)
		_, externalPub := suite.DeriveKeyPair(external)
		sameBytes(t, "external key", externalPub, e.ExternalPub)

		got := schedule.Derive(suite, joiner.EpochSecret(context))
		same(t, "secrets", got, schedule.Secrets{
			SenderData: e.SenderDataSecret, Encryption: e.EncryptionSecret, Confirmation: e.ConfirmationKey,
			Lasting: schedule.Lasting{
				Exporter: e.ExporterSecret, Membership: e.MembershipKey, Resumption: e.ResumptionPSK,
				Authenticator: e.EpochAuthenticator, Init: e.InitSecret,
			},
		})
		sameBytes(t, "export", got.Export(suite, e.Exporter.Label, e.Exporter.Context, e.Exporter.Length), e.Exporter.Secret)
		initSecret = got.Init
	}
}

type pskVector struct{ PSKID, PSK, PSKNonce hexBytes }

func checkPSKSecret(t *testing.T, v struct {
	withSuite
	PSKs      []pskVector
	PSKSecret hexBytes
},
) {
	var ids []wire.PreSharedKeyID
	for _, psk := range v.PSKs {
		ids = append(ids, wire.PreSharedKeyID{Type: wire.PSKExternal, ID: psk.PSKID, Nonce: psk.PSKNonce})
	}
	refs := references{psk: knownPSKs(v.PSKs, nil)}
	sameBytes(t, "PSK secret", must(refs.pskSecret(v.suite(), ids)), v.PSKSecret)
}

func knownPSKs(external []pskVector, resumption map[uint64][]byte) func(*wire.PreSharedKeyID) []byte {
	return func(id *wire.PreSharedKeyID) []byte {
		if id.Type == wire.PSKResumption {
			return resumption[id.Epoch]
		}
		for _, psk := range external {
			if bytes.Equal(psk.PSKID, id.ID) {
				return psk.PSK
			}
		}
		return nil
	}
}

func checkTranscriptHashes(t *testing.T, v struct {
	withSuite
	ConfirmationKey, AuthenticatedContent, InterimTranscriptHashBefore hexBytes
	ConfirmedTranscriptHashAfter, InterimTranscriptHashAfter           hexBytes
},
) {
	suite, commit := v.suite(), decode[wire.Content](t, v.AuthenticatedContent)
	confirmed := schedule.ConfirmedTranscriptHash(suite, v.InterimTranscriptHashBefore, commit)
	sameBytes(t, "confirmed hash", confirmed, v.ConfirmedTranscriptHashAfter)
	sameBytes(t, "confirmation tag", suite.MAC(v.ConfirmationKey, confirmed), commit.ConfirmationTag)
	interim := schedule.InterimTranscriptHash(suite, confirmed, commit.ConfirmationTag)
	sameBytes(t, "interim hash", interim, v.InterimTranscriptHashAfter)
}

const handshakeRatchet = "handshake"

func checkSecretTree(t *testing.T, v struct {
	withSuite
	EncryptionSecret hexBytes
	SenderData       struct{ SenderDataSecret, Ciphertext, Key, Nonce hexBytes }
	Leaves           [][]struct {
		Generation                                                     uint32
		ApplicationKey, ApplicationNonce, HandshakeKey, HandshakeNonce hexBytes
	}
},
) {
	f := &framer{suite: v.suite(), senderDataSecret: v.SenderData.SenderDataSecret}
	same(t, "sender data key", f.senderDataKey(&wire.PrivateMessage{Ciphertext: v.SenderData.Ciphertext}),
		ciphersuite.MessageKey{Key: v.SenderData.Key, Nonce: v.SenderData.Nonce})

	expect := func(key, nonce []byte) func(ciphersuite.MessageKey) error {
		return func(got ciphersuite.MessageKey) error {
			same(t, "message key", got, ciphersuite.MessageKey{Key: key, Nonce: nonce})
			return nil
		}
	}
	root := tree.RootIndex(uint32(len(v.Leaves)))
	application := schedule.NewSecretTree(f.suite, schedule.Application, root, bytes.Clone(v.EncryptionSecret))
	handshake := schedule.NewSecretTree(f.suite, handshakeRatchet, root, v.EncryptionSecret)
	for leaf, generations := range v.Leaves {
		for _, g := range generations {
			ok(t, application.Use(uint32(leaf), g.Generation, expect(g.ApplicationKey, g.ApplicationNonce)))
			ok(t, handshake.Use(uint32(leaf), g.Generation, expect(g.HandshakeKey, g.HandshakeNonce)))
		}
	}
}
