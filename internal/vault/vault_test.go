package vault_test

import (
	"bytes"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/airdress/airdress/device/vaultfile"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/testnet/seeded"
	"github.com/airdress/airdress/internal/vault"
)

func TestMain(m *testing.M) { seeded.Main(m) }

var airdress = protocol.Hash{1}

func open(t *testing.T) (*vault.Vault, *vaultfile.File, secret.Key) {
	file, key := Must(vaultfile.Open(t.Context(), filepath.Join(t.TempDir(), "vault")))(t), secret.New()
	t.Cleanup(func() { Check(t, file.Close()) })
	return Must(vault.Open(file, key, airdress))(t), file, key
}

func put(t *testing.T, v *vault.Vault, key []byte, value any) {
	b := v.Batch()
	b.Put(key, value)
	Check(t, b.Commit())
}

func TestATableBehavesAsAnOrderedMap(t *testing.T) {
	t.Parallel()
	v, _, _ := open(t)
	const table = vault.Records
	put(t, v, (table - 1).Key([]byte{0xff}), -1)
	put(t, v, (table + 1).Key(nil), -1)
	model, ids := map[string]int{}, rapid.SliceOfN(rapid.SampledFrom([]byte{0, 1, 'a', 0xfe, 0xff}), 0, 4)
	rapid.Check(t, func(r *rapid.T) {
		b := v.Batch()
		for value, id := range rapid.SliceOf(ids).Draw(r, "puts") {
			b.Put(table.Key(id), value)
			model[string(id)] = value
		}
		gone := ids.Draw(r, "delete")
		b.Delete(table.Key(gone))
		delete(model, string(gone))
		Check(t, b.Commit())

		var order []string
		Check(t, vault.Each(v, table, func(id []byte, value int) {
			order = append(order, string(id))
			Equal(t, value, model[string(id)])
		}))
		Same(t, order, slices.Sorted(maps.Keys(model))...)
		if _, found, err := vault.Get[int](v, table.Key(gone)); found || err != nil {
			r.Fatalf("a deleted row is found: %v", err)
		}
	})
}

// metered is a store that notes the most bytes that one scan has returned.
type metered struct {
	vault.Store
	most int
}

func (m *metered) Scan(from, until []byte, limit int) ([]vault.Row, error) {
	rows, err := m.Store.Scan(from, until, limit)
	size := 0
	for _, row := range rows {
		size += len(row.Value)
	}
	m.most = max(m.most, size)
	return rows, err
}

func TestLargeRowsAreFetchedAFewAtATime(t *testing.T) {
	t.Parallel()
	_, file, key := open(t)
	store := &metered{Store: file}
	v := Must(vault.Open(store, key, airdress))(t)
	const rows = 24
	b := v.Batch()
	for i := range uint64(rows) {
		b.Put(vault.Records.KeyAt(nil, i), make([]byte, protocol.FrameTarget))
	}
	Check(t, b.Commit())
	seen := 0
	Check(t, vault.Each(v, vault.Records, func([]byte, []byte) { seen++ }))
	Equal(t, seen, rows)
	Equal(t, store.most < 5*protocol.FrameTarget, true)
}

func TestARowOpensOnlyInItsPlaceAndUnderItsKey(t *testing.T) {
	t.Parallel()
	v, file, key := open(t)
	here, there := vault.Topics.Key([]byte("here")), vault.Topics.Key([]byte("there"))
	put(t, v, here, "release plans")
	sealed := Must(file.Scan(here, there, 1))(t)[0].Value
	Equal(t, bytes.Contains(sealed, []byte("release plans")), false)

	Check(t, file.Commit([]vault.Row{{Key: there, Value: sealed}}, vault.Atomic))
	_, _, err := vault.Get[string](v, there)
	Refused(t, err, fault.KeyMissing)
	Refused(t, Failure(vault.Open(file, secret.New(), airdress)), fault.KeyMissing)
	Refused(t, Failure(vault.Open(file, key, protocol.Hash{2})), fault.KeyMissing)

	value, _, err := vault.Get[string](Must(vault.Open(file, key, airdress))(t), here)
	Check(t, err)
	Equal(t, value, "release plans")
}

func TestANewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	v, file, key := open(t)
	onlyRow := Must(file.Scan([]byte{0}, []byte{0xff}, 1))(t)[0]
	put(t, v, onlyRow.Key, vault.Format+1)
	Refused(t, Failure(vault.Open(file, key, airdress)), fault.VersionMismatch)
}
