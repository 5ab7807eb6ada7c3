package systest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/airdress/airdress/internal/testnet"
)

const module = "github.com/airdress/airdress/"

// layers runs from top to bottom. A package belongs to the longest entry that
// matches it, and may import its own layer and those below. "x/..." matches x
// and all under it; any other entry matches one package.
var layers = [][]string{
	{"systest/...", "internal/testnet/...", "internal/testkeyring", "internal/testneed"},
	{"cmd/..."},
	{"internal/cli/...", "internal/tools/..."},
	{"internal/editors", "internal/hook", "internal/seat", "internal/checkout", "internal/service", "internal/userfile", "internal/cli/shell"},
	{"device/...", "operator/..."},
	{"ipc"},
	{"bus/replica/...", "bus/open", "chat/..."},
	{"internal/member/...", "internal/vault"},
	{"internal/link", "internal/profile"},
	{"internal/frames", "internal/outbound", "internal/sqlitefile", "internal/statefile"},
	pure,
}

// pure is the bottom layer: records and rules, with no network, disk or clock.
var pure = []string{
	"e2ee/...", "bus", "contact", "airc", "bus/team", "chat/transcript", "internal/roster", "internal/protocol", "internal/fault", "internal/paging", "internal/query", "internal/secret",
	"internal/leak", "internal/dryrun",
}

// apart lists what a package must not link, directly or through others.
var apart = []struct {
	from   string
	others []string
}{
	{"cmd/airdress", []string{"e2ee/...", "device/...", "internal/member/...", "github.com/zalando/go-keyring/...", "github.com/godbus/dbus/..."}},
	{"cmd/airdress-agent", []string{"github.com/jackc/..."}},
	{"device/...", []string{"operator/..."}},
	{"operator/...", []string{"device/...", "e2ee/...", "internal/member/..."}},
}

func matches(pattern, path string) bool {
	prefix, open := strings.CutSuffix(pattern, "/...")
	return path == prefix || open && strings.HasPrefix(path, prefix+"/")
}

func matchesAny(patterns []string, path string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, path) })
}

// layerOf returns -1 for a package that is in none.
func layerOf(path string) int {
	layer, longest := -1, 0
	for i, patterns := range layers {
		for _, pattern := range patterns {
			if length := len(strings.TrimSuffix(pattern, "/...")); matches(pattern, path) && length > longest {
				layer, longest = i, length
			}
		}
	}
	return layer
}

type goPackage struct {
	ImportPath, Dir        string
	GoFiles, Imports, Deps []string
}

// packages lists the module's packages for each system that it is released for.
func packages(t *testing.T) (all []goPackage) {
	// Go's test cache notices what a test opens, but not what `go list` does.
	Check(t, filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if path != ".." && strings.HasPrefix(entry.Name(), ".") && entry.IsDir() {
			return filepath.SkipDir
		}
		return err
	}))
	for _, system := range []string{"linux", "darwin"} {
		list := exec.Command("go", "list", "-json=ImportPath,Dir,GoFiles,Imports,Deps", "../...")
		list.Env, list.Stderr = append(os.Environ(), "GOOS="+system, "CGO_ENABLED=0"), t.Output()
		for decoder := json.NewDecoder(bytes.NewReader(Must(list.Output())(t))); decoder.More(); {
			var p goPackage
			Check(t, decoder.Decode(&p))
			all = append(all, p)
		}
	}
	return all
}

func TestImportsPointDown(t *testing.T) {
	t.Parallel()
	faults, applied := map[string]bool{}, map[string]bool{}
	report := func(format string, args ...any) { faults[fmt.Sprintf(format, args...)] = true }
	for _, p := range packages(t) {
		path := strings.TrimPrefix(p.ImportPath, module)
		if layerOf(path) < 0 {
			report("%s is in no layer: add it to layers in systest/layers_test.go, above all that it imports", path)
			continue
		}
		for _, imported := range p.Imports {
			if own, ours := strings.CutPrefix(imported, module); ours && layerOf(own) >= 0 && layerOf(own) < layerOf(path) {
				report("%s imports %s, which is in a layer above it", path, own)
			}
		}
		for _, rule := range apart {
			for _, linked := range p.Deps {
				if linked = strings.TrimPrefix(linked, module); matches(rule.from, path) {
					if applied[rule.from] = true; matchesAny(rule.others, linked) {
						report("%s must not link %s", path, linked)
					}
				}
			}
		}
		if matchesAny(pure, path) {
			for _, use := range impurities(t, p) {
				report("%s must use no network, disk or clock, but uses %s", path, use)
			}
		}
	}
	for _, message := range slices.Sorted(maps.Keys(faults)) {
		t.Error(message)
	}
	for _, rule := range apart {
		if !applied[rule.from] {
			t.Errorf("the rule for %s matches no package", rule.from)
		}
	}
}

var impureCall = regexp.MustCompile(`\b(time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewT\w+)|net\.(Dial|Listen|Lookup|Resolve)\w*)\b`)

func impurities(t *testing.T, p goPackage) (uses []string) {
	for _, imported := range p.Imports {
		if matchesAny([]string{"os/...", "syscall", "net/http/...", "database/...", "golang.org/x/sys/..."}, imported) {
			uses = append(uses, imported)
		}
	}
	for _, name := range p.GoFiles {
		uses = append(uses, impureCall.FindAllString(string(Must(os.ReadFile(filepath.Join(p.Dir, name)))(t)), -1)...)
	}
	return uses
}
