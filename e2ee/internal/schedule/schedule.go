// Package schedule derives an epoch's secrets (RFC 9420 §8) and, from those,
// the keys of its messages (§9).
package schedule

import (
	"github.com/airdress/airdress/e2ee/internal/ciphersuite"
	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/e2ee/internal/wire"
)

// Joiner is the stage of the key schedule at which new members enter it (§8).
type Joiner struct {
	Suite     *ciphersuite.Suite
	Secret    []byte
	PSKSecret []byte
}

// JoinerSecret mixes a commit's secret into the init secret of the epoch that it ends.
func JoinerSecret(suite *ciphersuite.Suite, initSecret, commitSecret []byte, context *wire.GroupContext) []byte {
	return mix(suite, initSecret, commitSecret, "joiner", codec.Encode(context))
}

// WelcomeKey returns the key that protects the GroupInfo in a Welcome (§12.4.3.1).
func (j Joiner) WelcomeKey() ciphersuite.MessageKey {
	secret := mix(j.Suite, j.Secret, j.PSKSecret, "welcome", nil)
	defer clear(secret)
	return j.Suite.MessageKey(secret, nil)
}

// EpochSecret returns the secret of the epoch with the given context.
func (j Joiner) EpochSecret(context *wire.GroupContext) []byte {
	return mix(j.Suite, j.Secret, j.PSKSecret, "epoch", codec.Encode(context))
}

// Wipe overwrites the secrets.
func (j Joiner) Wipe() {
	clear(j.Secret)
	clear(j.PSKSecret)
}

// mix is KDF.Extract followed by ExpandWithLabel.
func mix(suite *ciphersuite.Suite, salt, secret []byte, label string, context []byte) []byte {
	extracted := suite.Extract(salt, secret)
	defer clear(extracted)
	return suite.ExpandWithLabel(extracted, label, context, suite.SecretSize())
}

// Secrets are derived from an epoch secret (§8, Table 4).
type Secrets struct {
	Lasting
	SenderData, Encryption, Confirmation []byte
}

// Lasting are the secrets kept until an epoch ends. None leads to its message keys.
type Lasting struct {
	Exporter, Membership, Resumption, Authenticator, Init []byte
}

// Derive consumes an epoch secret.
func Derive(suite *ciphersuite.Suite, epochSecret []byte) Secrets {
	defer clear(epochSecret)
	derive := func(label string) []byte { return suite.DeriveSecret(epochSecret, label) }
	return Secrets{
		SenderData:   derive("sender data"),
		Encryption:   derive("encryption"),
		Confirmation: derive("confirm"),
		Lasting: Lasting{
			Exporter:      derive("exporter"),
			Membership:    derive("membership"),
			Resumption:    derive("resumption"),
			Authenticator: derive("authentication"),
			Init:          derive("init"),
		},
	}
}

// Code codes the secrets for storage.
func (l *Lasting) Code(c *codec.Codec, suite *ciphersuite.Suite) {
	for _, secret := range []*[]byte{&l.Exporter, &l.Membership, &l.Resumption, &l.Authenticator, &l.Init} {
		suite.CodeSecret(c, secret)
	}
}

// Wipe overwrites the secrets.
func (l *Lasting) Wipe() {
	for _, secret := range [][]byte{l.Exporter, l.Membership, l.Resumption, l.Authenticator, l.Init} {
		clear(secret)
	}
}

// Export is MLS-Exporter (§8.5).
func (l *Lasting) Export(suite *ciphersuite.Suite, label string, context []byte, length int) []byte {
	secret := suite.DeriveSecret(l.Exporter, label)
	defer clear(secret)
	return suite.ExpandWithLabel(secret, "exported", suite.Hash(context), length)
}

// PSK is a pre-shared key with the name that a commit gave it.
type PSK struct {
	ID     wire.PreSharedKeyID
	Secret []byte
}

// PSKSecret chains pre-shared keys into one secret (§8.4).
func PSKSecret(suite *ciphersuite.Suite, psks []PSK) []byte {
	secret := suite.ZeroSecret()
	for i, psk := range psks {
		label := codec.Encode(codec.Func(func(c *codec.Codec) {
			psk.ID.Code(c)
			codec.Uint(c, new(uint16(i)))
			codec.Uint(c, new(uint16(len(psks))))
		}))
		secret = suite.Extract(mix(suite, suite.ZeroSecret(), psk.Secret, "derived psk", label), secret)
	}
	return secret
}

// ConfirmedTranscriptHash extends the transcript with a signed commit (§8.2).
func ConfirmedTranscriptHash(suite *ciphersuite.Suite, interim []byte, commit *wire.Content) []byte {
	return suite.Hash(interim, commit.TranscriptInput())
}

// InterimTranscriptHash extends the transcript with that commit's confirmation tag (§8.2).
func InterimTranscriptHash(suite *ciphersuite.Suite, confirmed, confirmationTag []byte) []byte {
	return suite.Hash(confirmed, codec.AppendLength(nil, len(confirmationTag)), confirmationTag)
}
