// Package vault seals a device's state, row by row, into any ordered key-value store.
package vault

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
)

// Format is the version of the rows' layout.
const Format = 1

// Durability is what a commit guarantees when it returns.
type Durability int

// Each level includes those before it.
const (
	// Deferred commits are seen by every later read. A crash may undo the newest, whole and in order.
	Deferred Durability = iota - 1
	// Atomic commits survive the process, and only a power cut may do that.
	Atomic
	// Durable commits are on disk.
	Durable
	// Erasing commits leave no trace in the store's files of what they replaced or deleted.
	Erasing
)

// Row is a key and its sealed value. In a commit, a nil Value deletes the key.
type Row struct{ Key, Value []byte }

// Store keeps rows. It must be safe for concurrent use.
type Store interface {
	// Scan returns up to limit rows with from <= key < until, in order of key.
	Scan(from, until []byte, limit int) ([]Row, error)
	// Commit applies all the changes or none.
	Commit(changes []Row, durability Durability) error
}

// Table is the first byte of a row's key. Keys are not sealed, so they hold only ids and keyed hashes.
type Table byte

// The tables, in one place so that no two share a letter.
const (
	formatTable Table = 'f'

	Identity    Table = 'i' // the device's seed and run
	Profiles    Table = 'P' // device: what it said of itself when it joined
	Alerts      Table = 'a' // what failed verification
	Codes       Table = 'R' // period, code: the hash of the request that a phone first saw with it
	Chains      Table = 'c' // log: its head
	Records     Table = 'r' // log, last position: a run of records
	Groups      Table = 'g' // log: its membership
	Epochs      Table = 'e' // log: its MLS tree and secrets
	Ratchets    Table = 'x' // log: its MLS ratchets
	Pending     Table = 'p' // hash: our commit, not yet accepted
	KeyPackages Table = 'k' // reference: a key package's private keys
	Said        Table = 'o' // item: our chat message, not yet in its log
	BusKeys     Table = 'b' // the naming key and every epoch's key
	Topics      Table = 't' // log: a topic's name
	Directory   Table = 'd' // session: its last announcement
	Mailboxes   Table = 'm' // session: what it has read on the bus
	Ledgers     Table = 'l' // log: a recent snapshot of a topic
	Bases       Table = 's' // log: the snapshot from which a pruned topic starts
	Kept        Table = 'v' // log, position: a pruned record that claims or state still refer to
	Threads     Table = 'h' // log, first item, position: a reply
	Addressed   Table = 'n' // session, time, log, position: an unread item that concerns it
	Withheld    Table = 'W' // log: the first record of a restricted topic that the device could not read
	Left        Table = 'D' // session: the default topics that it has left
	ChatCursors Table = 'u' // session: what it has read of chat
	AIRC        Table = 'A' // the device's AIRC handle, and what its owner has consented to
	AIRCMail    Table = 'M' // position: a guest's message
	AIRCCursors Table = 'U' // session: what it has read of those
	Public      Table = 'S' // the device's handle, profile and invites
	Contacts    Table = 'C' // DID: a contact, with its MLS group
	Letters     Table = 'L' // line, number: our letter, not yet with the operator
	Talk        Table = 'T' // conversation, position: a message to or from a contact
	TalkIDs     Table = 'I' // conversation, message: the digest of one that we sent
)

// Key returns the key of a row of the table.
func (t Table) Key(id []byte) []byte { return append([]byte{byte(t)}, id...) }

// KeyAt returns the key of a row that has a position, so that rows sort by it.
func (t Table) KeyAt(id []byte, position uint64) []byte {
	return binary.BigEndian.AppendUint64(t.Key(id), position)
}

// Vault is a Store whose values are sealed, each bound to its key.
type Vault struct {
	store Store
	key   secret.Key
}

// Open opens the vault of one airdress under a state folder's secret, and marks a new one with its Format.
func Open(store Store, folderSecret secret.Key, airdress protocol.Hash) (*Vault, error) {
	v := &Vault{store: store, key: folderSecret.Derive(protocol.LabelPrefix+"vault", airdress[:])}
	format, found, err := Get[int](v, formatTable.Key(nil))
	switch {
	case err != nil:
		return nil, err
	case !found:
		b := v.Batch()
		b.Put(formatTable.Key(nil), Format)
		return v, b.Commit()
	case format != Format:
		return nil, fault.New(fault.VersionMismatch, "the vault has format %d, and this release reads format %d", format, Format).
			WithHint("run the newer airdress-agent that wrote it")
	}
	return v, nil
}

func open[T any](v *Vault, row Row) (value T, err error) {
	plain, err := v.key.Open(row.Value, row.Key)
	if err != nil {
		return value, fault.New(fault.KeyMissing, "the vault is damaged, or this is not the key that sealed it")
	}
	if value, err = protocol.Decode[T](plain); err != nil {
		return value, fmt.Errorf("vault row %x: %w", row.Key, err)
	}
	return value, nil
}

// after returns the least key that sorts after key.
func after(key []byte) []byte { return append(bytes.Clone(key), 0) }

// Get returns one committed row's value.
func Get[T any](v *Vault, key []byte) (value T, found bool, err error) {
	rows, err := v.store.Scan(key, after(key), 1)
	if len(rows) == 0 {
		return value, false, err
	}
	value, err = open[T](v, rows[0])
	return value, err == nil, err
}

// Range calls each for the committed rows with from <= key < until, in order,
// until it returns false. It passes the key without its table. The larger the rows, the fewer it fetches at once.
func Range[T any](v *Vault, from, until []byte, each func(id []byte, value T) bool) error {
	const mostRows, mostBytes = 64, 1 << 20
	for limit := 2; ; {
		rows, err := v.store.Scan(from, until, limit)
		if err != nil {
			return err
		}
		largest := 1
		for _, row := range rows {
			largest = max(largest, len(row.Value))
			value, err := open[T](v, row)
			if err != nil || !each(row.Key[1:], value) {
				return err
			}
		}
		if len(rows) < limit {
			return nil
		}
		from, limit = after(rows[limit-1].Key), min(2*limit, mostRows, 1+mostBytes/largest)
	}
}

// Under calls each for the committed rows whose key starts with prefix, which must not be all 0xff.
func Under[T any](v *Vault, prefix []byte, each func(id []byte, value T) bool) error {
	until := bytes.Clone(prefix)
	for until[len(until)-1] == 0xff {
		until = until[:len(until)-1]
	}
	until[len(until)-1]++
	return Range(v, prefix, until, each)
}

// Each calls each for every committed row of a table.
func Each[T any](v *Vault, table Table, each func(id []byte, value T)) error {
	return Under(v, table.Key(nil), func(id []byte, value T) bool {
		each(id, value)
		return true
	})
}

// Batch is changes that are committed together. It is not safe for concurrent use.
type Batch struct {
	vault      *Vault
	changes    []Row
	durability Durability
}

// Batch starts an Atomic batch.
func (v *Vault) Batch() *Batch { return &Batch{vault: v} }

// Put sets a row.
func (b *Batch) Put(key []byte, value any) {
	b.changes = append(b.changes, Row{Key: key, Value: b.vault.key.Seal(protocol.Encode(value), key)})
}

// Delete removes a row, if it exists.
func (b *Batch) Delete(key []byte) { b.changes = append(b.changes, Row{Key: key}) }

// DeferredBatch starts a Deferred batch, for what can be fetched again.
func (v *Vault) DeferredBatch() *Batch { return &Batch{vault: v, durability: Deferred} }

// Require raises the batch's durability.
func (b *Batch) Require(durability Durability) { b.durability = max(b.durability, durability) }

// Commit stores the changes, in order.
func (b *Batch) Commit() error {
	if len(b.changes) == 0 {
		return nil
	}
	return b.vault.store.Commit(b.changes, b.durability)
}
