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

// Records returns all that the operator's database holds of one of the first airdress's logs.
func (n *Net) Records(log protocol.LogID) (all []Stored) {
	t := n.T
	t.Helper()
	db := Must(store.Open(n.Ctx(), n.DataDir))(t)
	defer func() { Check(t, db.Close()) }()
	head := Must(db.Log(Must(db.Airdress(n.Root.Airdress()))(t).Key, log))(t)
	Check(t, db.Records(head.Row, 0, head.Seq, func(records [][]byte) error {
		for _, encoded := range records {
			record := Must(protocol.Decode[protocol.Record](encoded))(t)
			all = append(all, Stored{Record: record, Header: Must(record.Item.Open())(t)})
		}
		return nil
	}))
	return all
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
