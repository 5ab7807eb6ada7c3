package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/airdress/airdress/internal/protocol"
)

//go:embed page
var page embed.FS

// policy lets the app run its own files and dial an operator, which may be anywhere, and nothing else.
const policy = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; img-src 'self'; manifest-src 'self'; " +
	"worker-src 'self'; connect-src 'self' wss: ws://127.0.0.1:* ws://localhost:*; base-uri 'none'; form-action 'none'; " +
	"require-trusted-types-for 'script'; trusted-types workers"

// headers go with every file. The page repeats the policy, for a host that sends none.
var headers = [][2]string{
	{"Content-Security-Policy", policy + "; frame-ancestors 'none'"},
	{"Cross-Origin-Opener-Policy", "same-origin"},
	{"Cross-Origin-Resource-Policy", "same-origin"},
	{"Referrer-Policy", "no-referrer"},
	{"X-Content-Type-Options", "nosniff"},
	{"Cache-Control", "no-cache"},
}

// mediaTypes does not ask the system, whose table may be wrong.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8",
	".json": "application/manifest+json", ".svg": "image/svg+xml", ".png": "image/png", ".bin": "application/octet-stream",
}

const index, serviceWorker, releaseLine = "index.html", "sw.js", "const RELEASE = "

// Site is the app's files.
type Site struct {
	files map[string][]byte
	// release is a hash of them all.
	release string
}

// New joins the page with what the pack command built.
func New(packed fs.FS) (*Site, error) {
	s := &Site{files: map[string][]byte{}}
	err := fs.WalkDir(page, "page", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			s.files[strings.TrimPrefix(name, "page/")], err = page.ReadFile(name)
		}
		return err
	})
	for _, name := range []string{"phone.bin", "wasm_exec.js"} {
		content, unread := fs.ReadFile(packed, name)
		s.files[name], err = content, errors.Join(err, unread)
	}
	if err != nil {
		return nil, err
	}
	s.files[index] = bytes.Replace(s.files[index], []byte("{policy}"), []byte(policy), 1)

	sum, cached := sha256.New(), map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		digest := sha256.Sum256(s.files[name])
		fmt.Fprintf(sum, "%x %s\n", digest, name)
		if name != index && name != serviceWorker {
			cached[name] = "sha256-" + base64.StdEncoding.EncodeToString(digest[:])
		}
	}
	s.release = hex.EncodeToString(sum.Sum(nil))
	// A browser looks for a new release by comparing this one file.
	listing, err := json.Marshal(map[string]any{"id": s.release, "files": cached})
	s.files[serviceWorker] = fmt.Appendf(nil, "%s%s;\n%s", releaseLine, listing, s.files[serviceWorker])
	return s, err
}

// ServeHTTP serves the files, and the page also where a link leads.
func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.URL.Path, "/")
	if name == "" || name == string(protocol.ForSetup) || name == string(protocol.ForSignIn) {
		name = index
	}
	content, found := s.files[name]
	if !found {
		http.NotFound(w, r)
		return
	}
	for _, header := range headers {
		w.Header().Set(header[0], header[1])
	}
	w.Header().Set("Content-Type", mediaTypes[path.Ext(name)])
	w.Header().Set("ETag", `"`+s.release+`"`)
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}

// Export writes the files into a folder for a static host, with the headers in the form that Netlify and Cloudflare Pages read.
// It replaces an earlier export, and nobody else's files.
//
//nolint:gosec // a web server must be able to read them
func (s *Site) Export(folder string) error {
	earlier, _ := os.ReadFile(filepath.Join(folder, serviceWorker)) // without one it is no export
	present, _ := os.ReadDir(folder)                                // writing reports what is wrong with it
	if !bytes.HasPrefix(earlier, []byte(releaseLine)) && slices.ContainsFunc(present, func(file fs.DirEntry) bool { return file.Name()[0] != '.' }) {
		return fmt.Errorf("%s holds other files", folder)
	}
	files, rules := maps.Clone(s.files), "/*\n"
	for _, header := range headers {
		rules += "  " + header[0] + ": " + header[1] + "\n"
	}
	files["_headers"] = []byte(rules)
	for name, content := range files {
		to := filepath.Join(folder, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(to, content, 0o644); err != nil {
			return err
		}
	}
	return nil
}
