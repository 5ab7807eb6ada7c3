package testnet

import (
	"bytes"
	"io/fs"
	"os"
	"testing"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/operator/store"
)

// Stored is a record from the operator's database, with its header.
type Stored struct {
	protocol.Record
	Header *protocol.Header
}

// stored calls look with the operator's database, and the head of one of the first airdress's logs.
func (n *Net) stored(log protocol.LogID, look func(*store.Store, store.LogHead) error) {
	t := n.T
	t.Helper()
	db := Must(store.Open(n.Ctx(), n.DataDir))(t)
	defer func() { Check(t, db.Close()) }()
	Check(t, look(db, Must(db.Log(Must(db.Airdress(n.Root.Airdress()))(t).Key, log))(t).LogHead))
}

// Records returns all that the operator's database holds of a log, from its base on.
func (n *Net) Records(log protocol.LogID) (all []Stored) {
	t := n.T
	t.Helper()
	n.stored(log, func(db *store.Store, head store.LogHead) error {
		return db.Records(head.Row, head.Pruned, head.Seq, func(records [][]byte) error {
			for _, encoded := range records {
				record := Must(protocol.Decode[protocol.Record](encoded))(t)
				all = append(all, Stored{Record: record, Header: Must(record.Item.Open())(t)})
			}
			return nil
		})
	})
	return all
}

// Pruned returns the position up to which the operator has deleted a log.
func (n *Net) Pruned(log protocol.LogID) (through uint64) {
	n.T.Helper()
	n.stored(log, func(_ *store.Store, head store.LogHead) error {
		through = head.Pruned
		return nil
	})
	return through
}

// FilesHold reports whether any file under a folder contains the text.
func FilesHold(t testing.TB, dir, text string) (found bool) {
	t.Helper()
	files := os.DirFS(dir)
	Check(t, fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := fs.ReadFile(files, path)
		found = found || bytes.Contains(content, []byte(text))
		return err
	}))
	return found
}
