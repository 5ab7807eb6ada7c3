package browser

import (
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/airdress/airdress/device/phone/web"
	. "github.com/airdress/airdress/internal/testnet"
)

func TestTheAppIsFetchedOnceForEachRelease(t *testing.T) {
	t.Parallel()
	p := launch(t)
	var served atomic.Pointer[web.Site]
	var fetches atomic.Int64
	var garbled atomic.Bool
	served.Store(Must(site())(t))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/sw.js" {
			fetches.Add(1)
		}
		if garbled.Load() && r.URL.Path == "/dom.js" {
			_, _ = w.Write([]byte("a proxy's own page"))
			return
		}
		served.Load().ServeHTTP(w, r)
	}))
	defer server.Close()
	p.visit(server.URL)
	p.see("Your agents, in your pocket")
	await[bool](p, "the service worker", "() => Boolean(navigator.serviceWorker.controller)")
	fetches.Store(0)
	p.reload()
	p.see("Your agents, in your pocket")
	Equal(t, fetches.Load(), 0)

	garbled.Store(true)
	served.Store(Must(web.New(fstest.MapFS{
		"phone.bin":    {Data: Must(os.ReadFile(built + "/phone.bin"))(t)},
		"wasm_exec.js": {Data: append(Must(os.ReadFile(built+"/wasm_exec.js"))(t), "// the next release"...)},
	}))(t))
	Equal(t, await[string](p, "a release with a wrong file", `async () => {
		const { installing } = await (await navigator.serviceWorker.ready).update();
		return installing && new Promise((ended) => installing.onstatechange = () => ended(installing.state));
	}`), "redundant")
	garbled.Store(false)
	await[bool](p, "the look for a release", "async () => Boolean(await (await navigator.serviceWorker.ready).update())")
	p.see("A new version is ready.")
	await[bool](p, "it alone in the cache", `async () => (await caches.keys()).length === 1 && (await (await fetch("wasm_exec.js")).text()).endsWith("next release")`)
}
