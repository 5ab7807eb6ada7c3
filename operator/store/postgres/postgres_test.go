package postgres_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/query"
	"github.com/airdress/airdress/internal/sqlitefile"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/testnet/testpostgres"
	"github.com/airdress/airdress/operator/store"
	"github.com/airdress/airdress/operator/store/postgres"
)

func open(t *testing.T, database string) *store.Store {
	db := Must(postgres.Open(t.Context(), database))(t)
	t.Cleanup(func() { Check(t, db.Close()) })
	return db
}

func refusal(t *testing.T, url string, code fault.Code, words string) {
	t.Helper()
	_, err := postgres.Open(t.Context(), url)
	Refused(t, err, code)
	if said := err.Error() + fault.From(err).Hint; !strings.Contains(said, words) || strings.Contains(said, "\n") || strings.Contains(said, "sesame") {
		t.Errorf("want one line with %q and without the password, got %q", words, said)
	}
}

func TestNoErrorShowsThePassword(t *testing.T) {
	t.Parallel()
	nowhere := "?host=" + t.TempDir()
	for _, url := range []string{
		"sesame", "host=/nowhere password=sesame", "mysql://u:sesame@db/x",
		"postgres://u:1/sesame@/x" + nowhere, "postgres://u:open@sesame@/x" + nowhere, "postgres://u:1?sesame@/x" + nowhere, "postgres://u:1#sesame@/x" + nowhere,
		"postgres://u:%sesame@/x" + nowhere, "postgres://u:sesame@/x" + nowhere + "&port=many", "postgres:///x" + nowhere + "&password=sesame&connect_timeout=soon",
	} {
		refusal(t, url, fault.Usage, "not a valid PostgreSQL URL")
	}
	refusal(t, " PostgreSQL://u:sesame@/x"+nowhere+"\r\n", fault.Unreachable, `cannot reach the database "x"`)
}

func TestOnACluster(t *testing.T) {
	t.Parallel()
	cluster := testpostgres.Start(t)
	for name, test := range map[string]func(*testing.T, string){
		"replicas start together":              replicasStartTogether,
		"a newer schema is refused":            newerSchemaIsRefused,
		"a copy has every table":               copyHasEveryTable,
		"any text can be asked for":            anyTextCanBeAskedFor,
		"a failed statement undoes the others": failedStatementUndoesTheOthers,
		"a batch's ids take one round trip":    idsTakeOneRoundTrip,
		"airdresses do not wait for others":    airdressesDoNotWaitForOthers,
	} {
		t.Run(name, func(t *testing.T) { test(t, cluster.NewDatabase(t)) })
	}

	database := cluster.NewDatabase(t)
	Refused(t, Failure(postgres.OpenExisting(t.Context(), database)), fault.NotFound)
	Same(t, testpostgres.Tables(t, database))
	refusal(t, strings.Replace(database, "/test_", "/typo_", 1), fault.Refused, "does not exist")
	refusal(t, database+"&default_transaction_read_only=on", fault.Unreachable, "read only")

	testpostgres.Run(t, database, `CREATE ROLE guest LOGIN PASSWORD 'other'`)
	testpostgres.Run(t, database, `CREATE ROLE crowded LOGIN CONNECTION LIMIT 0`)
	refusal(t, strings.Replace(database, "airdress@", "crowded@", 1), fault.Unreachable, "too many connections")
	cluster.Crash()
	refusal(t, database, fault.Unreachable, "cannot reach")
	Check(t, os.WriteFile(filepath.Join(cluster.Dir, "pg_hba.conf"), []byte("local all guest scram-sha-256\nlocal all all trust\n"), 0o600))
	cluster.Resume("fsync=off")
	refusal(t, database, fault.Refused, "fsync off")
	refusal(t, strings.Replace(database, "airdress@", "guest:sesame@", 1), fault.Refused, "password authentication failed")
}

func replicasStartTogether(t *testing.T, database string) {
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			db, err := postgres.Open(t.Context(), database)
			if err == nil {
				err = db.Close()
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
}

func newerSchemaIsRefused(t *testing.T, database string) {
	open(t, database)
	testpostgres.Run(t, database, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (99, TRUE)`)
	refusal(t, database, fault.VersionMismatch, "has schema 99")
}

// copyHasEveryTable fills whatever tables the schema has, so that it covers one that is added later.
func copyHasEveryTable(t *testing.T, database string) {
	dir, to := t.TempDir(), open(t, database)
	from := Must(store.Open(t.Context(), dir))(t)
	defer from.Close()
	file := Must(sqlitefile.Open(filepath.Join(dir, "operator.db")))(t)
	defer file.Close()
	sql := sqlitefile.On(file)

	want := map[string][]string{}
	tables := slices.DeleteFunc(testpostgres.Tables(t, database), func(name string) bool { return name == "goose_db_version" })
	Equal(t, len(tables) > 10, true)
	for _, table := range tables {
		kinds := Must(query.All(sql, func(kind *string) []any { return []any{kind} }, `SELECT type FROM pragma_table_info(?)`, table))(t)
		for row := range 2 {
			var values []any
			for column, kind := range kinds {
				values = append(values, map[string]any{
					"INTEGER": int64(1<<40 + 100*row + column), "BOOLEAN": row == 1,
					"TEXT": fmt.Sprint("tëxt ", row, column), "BLOB": []byte{0, 0xff, byte(column)}[:3*row],
				}[kind])
			}
			Check(t, sql.Exec(`INSERT INTO `+table+` VALUES (?`+strings.Repeat(", ?", len(values)-1)+`)`, values...))
			want[table] = append(want[table], fmt.Sprint(values))
		}
	}
	rows := Must(store.Copy(t.Context(), from, to))(t)
	for _, table := range tables {
		var got []string
		for _, values := range testpostgres.Run(t, database, `SELECT * FROM `+table+` ORDER BY 1`) {
			got = append(got, fmt.Sprint(values))
		}
		if table == "editions" {
			got = got[1:] // which notes the copy itself
		}
		Same(t, got, want[table]...)
		Equal(t, rows[table], 2)
	}

	// New rows are numbered after the old.
	Check(t, to.Update(func(q store.Queries) error { return q.AddKeyPackage(1, protocol.ID{}, []byte("new")) }))
	Equal(t, testpostgres.Run(t, database, `SELECT max(id) FROM key_packages`)[0][0].(int64), 1<<40+101)
}

func anyTextCanBeAskedFor(t *testing.T, database string) {
	Check(t, open(t, database).Update(func(q store.Queries) error { return Failure(q.RevokeAssistant(1, "a\x00b\xff")) }))
}

func failedStatementUndoesTheOthers(t *testing.T, database string) {
	db := open(t, database)
	for _, overlooked := range []bool{false, true} {
		err := db.Update(func(q store.Queries) error {
			Check(t, q.SetPublicURL("https://op.example.org"))
			for range 2 {
				Check(t, q.AddSetupLink(protocol.Hash{1}, false, 1))
			}
			if overlooked {
				Equal(t, Failure(q.PublicURL()) != nil, true)
			}
			return nil
		})
		Equal(t, err != nil, true)
		Equal(t, Must(db.PublicURL())(t), "")
	}
}

func airdressesDoNotWaitForOthers(t *testing.T, database string) {
	one, other := open(t, database), open(t, database)
	nothing := func(store.Queries) error { return nil }
	same := make(chan error, 1)
	Check(t, one.UpdateAirdresses([]protocol.Hash{{1}}, func(store.Queries) error {
		Check(t, other.UpdateAirdresses([]protocol.Hash{{2}}, nothing))
		go func() { same <- other.UpdateAirdresses([]protocol.Hash{{2}, {1}}, nothing) }()
		Eventually(t, "the same airdress to wait", func() bool {
			return len(testpostgres.Run(t, database, `SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted`)) == 1
		})
		return nil
	}))
	Check(t, <-same)
}

func idsTakeOneRoundTrip(t *testing.T, database string) {
	db := open(t, database)
	var headers []*protocol.Header
	for i := range 100 {
		headers = append(headers, &protocol.Header{ID: protocol.ID{byte(i % 50)}, Digest: protocol.ID{1}})
	}
	for round, wantNew := range []int{50, 0} {
		Check(t, db.UpdateAirdresses(nil, func(q store.Queries) error {
			Check(t, q.Foresee(1, headers))
			added := 0
			for i, h := range headers {
				if Must(q.Remember(1, h.ID, store.Accepted{Seq: uint64(100*round + i)}, 1))(t) {
					added++
				}
				Equal(t, Must(q.Recall(1, h.ID))(t).Seq, uint64(i%50))
			}
			Equal(t, added, wantNew)
			last := testpostgres.Run(t, database, `SELECT query FROM pg_stat_activity WHERE state = 'idle in transaction'`)[0][0].(string)
			Equal(t, strings.Contains(last, "item = ANY"), true)
			return nil
		}))
	}
}
