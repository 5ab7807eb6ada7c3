package e2ee

import (
	"github.com/airdress/airdress/e2ee/internal/ciphersuite"
	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/e2ee/internal/refusal"
	"github.com/airdress/airdress/e2ee/internal/schedule"
	"github.com/airdress/airdress/e2ee/internal/wire"
)

// references is what a commit or a Welcome may name without carrying it. The
// exported API supplies none, and so refuses those that need any; the working
// group's test vectors supply all three.
type references struct {
	proposals map[string]proposal               // by ProposalRef, authenticated in this epoch
	psk       func(*wire.PreSharedKeyID) []byte // nil for an unknown key
	tree      []byte                            // for a Welcome without one
}

// resolve returns a commit's proposals (§12.4).
func (r references) resolve(commit *wire.Content) ([]proposal, error) {
	var proposals []proposal
	for _, entry := range commit.Commit.Proposals {
		p := proposal{entry.Proposal, commit.Sender}
		if entry.Proposal == nil {
			p = r.proposals[string(entry.Reference)]
		}
		if p.Proposal == nil {
			return nil, refusal.Unsupported("a proposal sent outside its commit")
		}
		proposals = append(proposals, p)
	}
	return proposals, nil
}

// pskSecret validates a list of pre-shared keys (§12.1.4, §12.2) and chains them.
func (r references) pskSecret(suite *ciphersuite.Suite, ids []wire.PreSharedKeyID) ([]byte, error) {
	var psks []schedule.PSK
	seen := map[string]bool{}
	for _, id := range ids {
		name := string(codec.Encode(&id))
		switch {
		case len(id.Nonce) != suite.SecretSize():
			return nil, refusal.Invalid("a pre-shared key's nonce has %d bytes", len(id.Nonce))
		case seen[name]:
			return nil, refusal.Invalid("a pre-shared key is named twice")
		case id.Type == wire.PSKResumption && id.Usage != wire.UsageApplication:
			return nil, refusal.Unsupported("reinitializing or branching a group")
		case r.psk == nil || r.psk(&id) == nil:
			return nil, refusal.Unsupported("a pre-shared key")
		}
		seen[name] = true
		psks = append(psks, schedule.PSK{ID: id, Secret: r.psk(&id)})
	}
	return schedule.PSKSecret(suite, psks), nil
}
