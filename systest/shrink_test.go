package systest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airdress/airdress/internal/sqlitefile"
	. "github.com/airdress/airdress/internal/testnet"
)

// folderSize returns the bytes of the files directly in a folder.
func folderSize(t *testing.T, dir string) (size int64) {
	for _, entry := range Must(os.ReadDir(dir))(t) {
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}

func TestRetentionGivesSpaceBackToTheDisk(t *testing.T) {
	t.Parallel()
	const posts, each, empty = 400, 16_000, 2 << 20
	n := NewOn(t, "")
	studio := n.Device("studio")
	api := studio.Editor("api", "work")
	put(api, "kept", "first")
	for range posts {
		Must(api.Post("work", strings.Repeat("x", each)))(t)
	}
	Equal(t, len(api.History("work")) > 0, true)
	folders := []string{n.DataDir, studio.Folder.Dir}
	for _, dir := range folders {
		Equal(t, folderSize(t, dir) > posts*each, true)
	}

	// A reader, such as a backup, only delays it.
	db := Must(sqlitefile.Open(filepath.Join(n.DataDir, "operator.db")))(t)
	defer db.Close()
	reading := Must(db.BeginTx(n.Ctx(), nil))(t)
	Check(t, reading.QueryRow(`SELECT count(*) FROM runs`).Scan(new(int)))
	awaitPruning(n, "work", 73)
	Eventually(t, "the free pages to go", func() bool {
		var size int
		Check(t, db.QueryRow(`SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`).Scan(&size))
		return size < empty
	})
	Check(t, reading.Rollback())
	for _, dir := range folders {
		Eventually(t, dir+" to shrink", func() bool { return folderSize(t, dir) < empty })
	}
	n.RestartOperator()
	studio.Restart()
	Must(api.Post("work", "new"))(t)
	Same(t, api.History("work"), "new")
	Same(t, stateOf(api), `kept="first"`)
}
