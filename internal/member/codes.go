package member

import (
	"encoding/binary"
	"fmt"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/vault"
)

// A code is too long for anybody to match another's request. But whoever makes up both requests
// can give them one code in about 2^40 tries, and an operator could then show a harmless one
// and serve its twin for the approval. So a phone holds each code to the first request that had it.

// codeKey starts with the number of a period of RequestLife, so that codes are forgotten in order.
func codeKey(period uint64, code []byte) []byte {
	return append(vault.Codes.Key(binary.BigEndian.AppendUint64(nil, period)), code...)
}

// pinCodes leaves out each request whose code this phone has seen on another.
func (m *Member) pinCodes(requests []Request) (pinned []Request, err error) {
	if m.Card().Role != roster.Phone {
		return requests, nil
	}
	period := uint64(m.Now().UTC().Unix()) / uint64(protocol.RequestLife.Seconds())
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, q := range requests {
		switch first, err := pinCode(m.Vault(), period, q.Request); {
		case err != nil:
			return nil, err
		case first:
			pinned = append(pinned, q)
		default:
			m.raise(fmt.Sprintf("the operator has shown two requests with the code %s, and the second was refused", q.Code))
		}
	}
	return pinned, nil
}

// pinCode reports whether q is the first request with its code. If so, it is remembered until the next period has ended.
func pinCode(v *vault.Vault, period uint64, q *roster.Request) (first bool, err error) {
	key := codeKey(period, q.Code[:])
	if hash, found, err := vault.Get[protocol.Hash](v, key); err != nil || found {
		return hash == q.Hash, err
	}
	if hash, found, err := vault.Get[protocol.Hash](v, codeKey(period-1, q.Code[:])); err != nil || found && hash != q.Hash {
		return false, err
	}
	b := v.Batch()
	b.Put(key, q.Hash)
	err = vault.Range(v, codeKey(0, nil), codeKey(period-1, nil), func(id []byte, _ protocol.Hash) bool {
		b.Delete(vault.Codes.Key(id))
		return true
	})
	if err != nil {
		return false, err
	}
	return true, b.Commit()
}
