package browser

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	. "github.com/airdress/airdress/internal/testnet"
)

// running starts a command. It returns a function that waits for a line and gives the pattern's last group, and one that stops it.
func running(t *testing.T, home string, words ...string) (line func(pattern string) string, stop func()) {
	command := commandAt(t, home, words...)
	lines := bufio.NewScanner(Must(command.StdoutPipe())(t))
	Check(t, command.Start())
	stop = sync.OnceFunc(func() {
		_ = command.Process.Signal(os.Interrupt)
		_ = command.Wait() // the test's end may have killed it
	})
	t.Cleanup(stop)
	return func(pattern string) string {
		t.Helper()
		for wanted := regexp.MustCompile(pattern); lines.Scan(); {
			if found := wanted.FindStringSubmatch(lines.Text()); found != nil {
				return found[len(found)-1]
			}
		}
		t.Fatalf("%v ended without %#q", words, pattern)
		return ""
	}, stop
}

func fetch(t *testing.T, address string) (string, http.Header) {
	response, err := http.Get(address)
	Check(t, err)
	defer response.Body.Close()
	return string(Must(io.ReadAll(response.Body))(t)), response.Header
}

func contains(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("%q is not in %q", part, text)
	}
}

func newHome(t *testing.T) string {
	home := Must(os.MkdirTemp("", "home"))(t) // short enough for a socket
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	return home
}

func TestTheBinaryThatMakeBuildsServesAndExportsTheApp(t *testing.T) {
	t.Parallel()
	p, home := launch(t), newHome(t)
	Must(site())(t)
	agent := filepath.Join(home, "airdress-agent")
	build := exec.Command("go", "build", "-tags", "urfave_cli_no_docs,phoneapp", "-ldflags=-s -w", "-o", agent, "../../cmd/airdress-agent")
	build.Stderr = t.Output()
	Check(t, build.Run())

	t.Run("up", func(t *testing.T) {
		p := &page{t: t, ctx: p.ctx}
		line, stop := running(t, home, agent, "up", "--yes", "--listen", "127.0.0.1:0")
		link := line(`http://\S+/signin#\S+`)
		address := Must(url.Parse(link))(t).Host
		p.visit(link)
		p.tap("Pair")
		Check(t, commandAt(t, home, agent, "phone", "approve", p.text(".spelled")).Run())
		p.tap("I have my recovery code, in case I lose this phone", "Retire the terminal phone", "Devices")
		p.see("Revoked")
		stop()

		// From then on it is the app that approves this machine.
		Check(t, os.RemoveAll(filepath.Join(home, ".local/state/airdress/agent")))
		line, _ = running(t, home, agent, "up", "--yes", "--listen", address)
		code := line(`on your phone.*: (\S+)`)
		p.tap("Requests")
		Equal(t, strings.Join(strings.Fields(p.text(".spelled")), "-"), code)
		p.tap("Approve")
		line("The phone's app is at http://" + address)
	})

	t.Run("up behind a proxy", func(t *testing.T) {
		line, _ := running(t, newHome(t), agent, "up", "--yes", "--listen", "127.0.0.1:0", "--public-url", "https://never-dialled.invalid")
		line("█")
		Equal(t, line(`(\S+)/signin#`), "https://never-dialled.invalid")
	})

	t.Run("web", func(t *testing.T) {
		line, _ := running(t, home, agent, "phone", "web", "--listen", "127.0.0.1:0")
		body, header := fetch(t, line(`http://[\d.:]+`))
		contains(t, body, "default-src 'none'")
		contains(t, header.Get("Content-Security-Policy"), "frame-ancestors 'none'")
	})

	t.Run("export", func(t *testing.T) {
		host := t.TempDir()
		for range 2 {
			Check(t, commandAt(t, home, agent, "phone", "web", "--export", filepath.Join(host, "app")).Run())
		}
		if commandAt(t, home, agent, "phone", "web", "--export", host).Run() == nil {
			t.Error("it exported among other files")
		}
		var packed bytes.Buffer
		files := os.DirFS(host)
		Check(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				packer := gzip.NewWriter(&packed)
				Must(packer.Write(Must(fs.ReadFile(files, name))(t)))(t)
				err = packer.Close()
			}
			return err
		}))
		if t.Logf("%d bytes compressed", packed.Len()); packed.Len() > 4_000_000 {
			t.Error("the app is larger than 4 MB")
		}
		// A host that sends no headers of ours, with the app below its root.
		server := httptest.NewServer(http.FileServerFS(files))
		defer server.Close()
		p := &page{t: t, ctx: p.ctx}
		p.visit(server.URL + "/app/")
		p.see("Your agents, in your pocket")
		await[bool](p, "the service worker", "() => Boolean(navigator.serviceWorker.controller)")
	})
}

func TestAPlainBinarySaysHowToGetTheAppAndAnOperatorNeverServesIt(t *testing.T) {
	t.Parallel()
	command := commandAt(t, newHome(t), "airdress-agent", "phone", "web")
	command.Stderr = nil
	said, err := command.CombinedOutput()
	Equal(t, err != nil, true)
	contains(t, string(said), "make install")

	n := New(t)
	body, _ := fetch(t, n.Relay.URL+"/signin")
	contains(t, body, "It has no pages")
	body, _ = fetch(t, n.Relay.URL+"/main.js")
	contains(t, body, "not found")
}
