// Package testpostgres gives tests PostgreSQL: a cluster of their own, or a database in the one that runs the whole suite.
package testpostgres

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/airdress/airdress/internal/testneed"
)

// Server is the URL of a database whose user may create others.
type Server string

// Suite returns the server on which every test's operator is to run, or "" for SQLite.
func Suite() Server { return Server(os.Getenv("AIRDRESS_TEST_POSTGRES")) }

// NewDatabase returns the URL of an empty database, or "" if there is no server. It is deleted with its cluster.
func (s Server) NewDatabase(t testing.TB) string {
	t.Helper()
	if s == "" {
		return ""
	}
	address, err := url.Parse(string(s))
	check(t, err)
	name := "test_" + strings.ToLower(rand.Text())
	Run(t, string(s), `CREATE DATABASE `+name)
	address.Path = "/" + name
	return address.String()
}

// Run runs a statement in a database, and returns its rows.
func Run(t testing.TB, database, statement string, args ...any) [][]any {
	t.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, database)
	check(t, err)
	defer func() { _ = conn.Close(ctx) }()
	rows, _ := conn.Query(ctx, statement, args...) // CollectRows reports its error
	all, err := pgx.CollectRows(rows, pgx.CollectableRow.Values)
	check(t, err)
	return all
}

// Tables returns the names of a database's tables.
func Tables(t testing.TB, database string) (names []string) {
	t.Helper()
	for _, row := range Run(t, database, `SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1`) {
		names = append(names, row[0].(string))
	}
	return names
}

// Holds reports whether any value in a database contains the text.
func Holds(t testing.TB, database, text string) bool {
	t.Helper()
	for _, table := range Tables(t, database) {
		for _, row := range Run(t, database, `SELECT * FROM `+table) {
			for _, value := range row {
				blob, _ := value.([]byte)
				if words, _ := value.(string); strings.Contains(words+string(blob), text) {
					return true
				}
			}
		}
	}
	return false
}

// Cluster is a test's own PostgreSQL. It listens only on a socket in its folder.
type Cluster struct {
	Server
	// Dir is its data folder.
	Dir string

	t        testing.TB
	programs string
	owner    *syscall.Credential
}

// Start makes a cluster that ends with the test, and starts it.
func Start(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{t: t, programs: programs(t)}
	var err error
	c.Dir, err = os.MkdirTemp("", "pg") // not t.TempDir, whose long name would not fit a socket's path
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(c.Dir) })
	if os.Geteuid() == 0 { // as whom PostgreSQL will not run
		nobody, err := user.Lookup("nobody")
		check(t, err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		c.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		check(t, os.Chown(c.Dir, uid, gid))
	}
	c.Server = Server("postgres://airdress@/postgres?port=7432&host=" + c.Dir)
	c.run("initdb", "--no-sync", "--auth=trust", "--username=airdress", "--encoding=UTF8", "--locale=C")
	c.Resume()
	t.Cleanup(func() { _ = c.command("pg_ctl", "stop", "--mode=immediate").Run() }) // it may be stopped already
	return c
}

// programs returns the folder of PostgreSQL's server programs, which Debian keeps off the PATH.
func programs(t testing.TB) string {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if onPath, err := exec.LookPath("initdb"); err == nil {
		found = append(found, onPath)
	}
	if len(found) == 0 {
		testneed.Missing(t, "PostgreSQL's initdb is not installed")
	}
	initdb, err := filepath.EvalSymlinks(found[len(found)-1])
	check(t, err)
	return filepath.Dir(initdb)
}

// Resume starts a stopped cluster, with some settings as NAME=VALUE, and waits until it takes connections.
func (c *Cluster) Resume(settings ...string) {
	c.t.Helper()
	options := append([]string{"-p 7432 -c listen_addresses=", "unix_socket_directories=" + c.Dir, "max_connections=200"}, settings...)
	c.run("pg_ctl", "start", "--log", filepath.Join(c.Dir, "log"), "--options", strings.Join(options, " -c "))
}

// Crash ends the server with no checkpoint and no goodbye, so that it has to recover from its log.
func (c *Cluster) Crash() {
	c.t.Helper()
	c.run("pg_ctl", "stop", "--mode=immediate")
}

func (c *Cluster) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(c.programs, program), append(args, "--pgdata", c.Dir)...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}, &syscall.SysProcAttr{Credential: c.owner}
	return cmd
}

func (c *Cluster) run(program string, args ...string) {
	c.t.Helper()
	if output, err := c.command(program, args...).CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(c.Dir, "log"))
		c.t.Fatalf("%s: %v\n%s%s", program, err, output, log)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
