package systest

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/testneed"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

// shellOn runs shell commands in a folder, as the machine's user, and returns their output.
func shellOn(t *testing.T, m *Machine, dir, commands string, needs ...string) string {
	t.Helper()
	for _, program := range needs {
		if _, err := exec.LookPath(program); err != nil {
			testneed.Missing(t, "%s is not installed", program)
		}
	}
	sh := exec.Command("sh", "-ec", commands)
	sh.Dir, sh.Env = dir, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + m.Home, "AIRDRESS_MCP_NO_HOST_SPAWN=1", "GORACE=atexit_sleep_ms=0", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.org",
	}
	output, err := sh.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	return string(output)
}

const repositories = `
repository() {
	git init -q $1; mkdir -p $1/src/db "$1/app/[id]"; echo $1 > $1/src/db/schema.sql
	git -C $1 add .; git -C $1 commit -qm first; git -C $1 commit -qm second --allow-empty
}
repository main; repository unrelated
`

func TestPathClaimsExcludeEachOtherInEveryCheckoutOfARepository(t *testing.T) {
	t.Parallel()
	n, dir := New(t), t.TempDir()
	studio := n.Device("studio")
	api, web := studio.Editor("api"), n.Device("laptop").Editor("web")
	shellOn(t, studio, dir, repositories+`
		git -C main remote add origin git@Example.org:team/app.git
		git -C main worktree add -q ../worktree
		git clone -q main clone
		git clone -q --depth 1 "file://$PWD/main" shallow
		git clone -q --depth 1 "file://$PWD/main" ci; git -C ci remote set-url origin https://job:secret@example.org/team/app
		ln -s main link`, "git")
	claim := func(name string, paths ...string) Args {
		for i := range paths {
			paths[i] = dir + "/" + paths[i]
		}
		return Args{"topic": "work", "name": name, "paths": paths}
	}
	api.Take(claim("database", "main/src/db/**/*.sql", "main/app/[id]"))
	Same(t, Do(web, ipc.BusClaims, Args{"topic": "work"}).Claims[0].Paths, "app/[id]", "src/db")

	for path, collides := range map[string]bool{
		"worktree/src/db/schema.sql": true, "clone/src/db/new.sql": true, "shallow/src/db": true, "ci/src": true, "link/src/db": true,
		"clone": true, "clone/*.md": true, "clone/SRC/DB/": true, "clone/docs/../src/db": true,
		"clone/src/db2": false, "clone/src/api/*.go": false, "clone/docs/src/db": false, "clone/app/home": false, "unrelated/src/db": false,
	} {
		grant := Do(web, ipc.BusClaim, claim("other", path))
		if grant.Granted == collides || (grant.ConflictsWith == "database") != collides {
			t.Errorf("%s: %+v", path, grant)
		}
		if grant.Granted {
			Do(web, ipc.BusRelease, Args{"topic": "work", "name": "other"})
		}
	}
	web.Take(claim("other", "clone/src").With(Args{"topic": "elsewhere"}))
	Refused(t, Failure(Call(web, ipc.BusClaim, claim("both", "main/a", "unrelated/a"))), fault.Invalid)
}

func TestCheckNamesTheClaimOnAPathOrAStagedFile(t *testing.T) {
	t.Parallel()
	n, dir := New(t), t.TempDir()
	studio := n.Device("studio")
	shellOn(t, studio, dir, repositories+"git -C main worktree add -q ../worktree", "git")
	studio.Editor("api").Take(Args{"topic": "work", "name": "database", "paths": []string{dir + "/main/src/db"}})
	output := shellOn(t, studio, dir+"/worktree/src", `
		check() { airdress bus check "$@" && echo status=0 || echo status=$?; }
		check db/schema.sql
		check db/schema.sql --session-name api
		check api.go ../../unrelated/src/db
		echo > api.go; ln -s ../../unrelated/src link; git clone -q ../../unrelated module; git add . 2>/dev/null
		check --staged
		git mv db/schema.sql moved.sql
		check --staged`)
	Same(t, regexp.MustCompile(`status=\d`).FindAllString(output, -1), "status=6", "status=0", "status=0", "status=0", "status=6")
	Equal(t, strings.Count(output, `session api on "studio" holds the claim "database"`), 2)
}

func TestTheSocketsDocumentedClientWorks(t *testing.T) {
	t.Parallel()
	studio, dir := New(t).Device("studio"), t.TempDir()
	web := studio.Editor("web")
	client := regexp.MustCompile("(?s)```python\n(.*?)```").FindSubmatch(Must(os.ReadFile("../docs/socket.md"))(t))[1]
	Equal(t, strings.Count(string(client), "\n"), 10)
	Check(t, os.WriteFile(filepath.Join(dir, "client.py"), client, 0o600))
	output := shellOn(t, studio, dir, "python3 client.py "+studio.Host.Socket, "python3")
	Equal(t, strings.Contains(output, "'granted': True"), true)
	Same(t, web.History("builds"), "the build is green")
	Eventually(t, "the claim to end with the connection", func() bool { return web.Holders("builds") == nil })
}
