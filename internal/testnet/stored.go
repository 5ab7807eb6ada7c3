package testnet

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/query"
	"github.com/airdress/airdress/internal/sqlitefile"
	"github.com/airdress/airdress/internal/testnet/testpostgres"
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
	db := n.OpenStore()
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

// OperatorHolds reports whether the operator's data contains the text.
func (n *Net) OperatorHolds(text string) bool {
	n.T.Helper()
	if n.Database != "" {
		return testpostgres.Holds(n.T, n.Database, text)
	}
	return FilesHold(n.T, n.DataDir, text)
}

// Rows counts the rows of one of the operator's tables.
func (n *Net) Rows(table string) int {
	n.T.Helper()
	count := "SELECT count(*) FROM " + table
	if n.Database != "" {
		return int(testpostgres.Run(n.T, n.Database, count)[0][0].(int64))
	}
	db := Must(sqlitefile.Open(filepath.Join(n.DataDir, "operator.db")))(n.T)
	defer db.Close()
	return Must(query.Value[int](sqlitefile.On(db), count))(n.T)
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
