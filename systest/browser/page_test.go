package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/airdress/airdress/device/phone/web"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/testneed"
	. "github.com/airdress/airdress/internal/testnet"
)

// patience allows for a browser's start on a busy machine.
const patience = 3 * Patience

const built = "../../device/phone/web/built"

// site builds the app once for all tests, where make does.
var site = sync.OnceValues(func() (*web.Site, error) {
	if output, err := exec.Command("go", "run", "../../device/phone/web/pack", built).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, output)
	}
	return web.New(os.DirFS(built))
})

// page is a tab of a phone's size. An error in its console, such as a breach of the policy, fails the test.
type page struct {
	t   testing.TB
	ctx context.Context
	// server serves the app, on another origin than any operator.
	server *httptest.Server
}

// launch starts a browser with an empty profile.
func launch(t testing.TB) *page {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		testneed.Missing(t, "chromium is not installed")
	}
	// chromedp's own options keep it off the network too, and leave out the sandbox only for root.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.WSURLReadTimeout(patience))
	allocator, cancel := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(cancel)
	return (&page{t: t, ctx: allocator}).newTab()
}

func (p *page) newTab() *page {
	p.t.Helper()
	ctx, cancel := chromedp.NewContext(p.ctx)
	tab := &page{t: p.t, ctx: ctx, server: p.server}
	Check(p.t, chromedp.Do(ctx, chromedp.EmulateViewport(390, 844, chromedp.EmulateScale(1))))
	var listening sync.WaitGroup
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range messages {
			away := message.Source == "network" || strings.HasPrefix(message.Text, "WebSocket connection to")
			if err == nil && !away && (message.Type == chromedp.ConsoleError || message.IsException()) {
				p.t.Errorf("the console says: %s", message.Text)
			}
		}
	})
	p.t.Cleanup(func() {
		cancel()
		listening.Wait()
	})
	return tab
}

// fresh returns the app in a browser that has never seen it.
func fresh(t testing.TB) *page {
	t.Helper()
	p := launch(t)
	p.server = httptest.NewServer(Must(site())(t))
	t.Cleanup(p.server.Close)
	p.visit(p.server.URL)
	return p
}

// ask pastes a sign-in link, and returns the code that the app then shows.
func (p *page) ask(link, label string) (code protocol.Code) {
	p.t.Helper()
	p.fill("Sign-in link or setup link", link)
	p.tap("Continue")
	p.fill("Name of this phone", label)
	p.tap("Pair")
	p.see("Waiting for approval")
	Check(p.t, code.UnmarshalText([]byte(p.text(".spelled"))))
	return code
}

// paired returns the app as a second phone beside n.Phone, called "pocket".
func paired(t testing.TB, n *Net) *page {
	t.Helper()
	p := fresh(t)
	code := p.ask(Must(n.Phone.Link(n.Ctx()))(t), "pocket")
	Must(n.Phone.Approve(n.Ctx(), code))(t)
	p.tap("Keep both")
	p.see("Chats")
	return p
}

func (p *page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	Check(p.t, chromedp.Do(ctx, steps...))
}

func (p *page) visit(url string) { p.t.Helper(); p.do(chromedp.Navigate(url)) }
func (p *page) reload()          { p.t.Helper(); p.do(chromedp.Reload()) }

// await calls a JavaScript function with the arguments until it returns something other than null or false.
func await[T any](p *page, what, function string, arguments ...any) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	expression := fmt.Sprintf("(async () => ({found: (await (%s)(...%s)) || null}))()", function, Must(json.Marshal(append([]any{}, arguments...)))(p.t))
	for {
		result, err := chromedp.Run(ctx, chromedp.Evaluate[struct {
			Found *T `json:"found"`
		}](expression, chromedp.EvalAwaitPromise))
		if err == nil && result.Found != nil {
			return *result.Found
		}
		select {
		case <-time.After(25 * time.Millisecond):
		case <-ctx.Done():
			shown, _ := chromedp.Run(p.ctx, chromedp.Evaluate[string]("document.body.innerText"))
			p.t.Fatalf("timed out waiting for %s (%v). The page shows:\n%s", what, err, shown)
		}
	}
}

// see waits until the page shows each text.
func (p *page) see(texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		await[bool](p, fmt.Sprintf("%q", text), "(text) => document.body.innerText.includes(text)", text)
	}
}

// gone waits until the page does not show a text.
func (p *page) gone(text string) {
	p.t.Helper()
	await[bool](p, fmt.Sprintf("%q to go", text), "(text) => !document.body.innerText.includes(text)", text)
}

// text waits for the first element that a selector matches, and returns what it shows.
func (p *page) text(selector string) string {
	p.t.Helper()
	return await[string](p, selector, "(selector) => document.querySelector(selector)?.innerText", selector)
}

// findControl returns the middle of the last control that has a name and that a finger would hit.
// A name is the control's label or its first line, and a tab's count does not belong to it.
// If the control moves before the click, the click does nothing and window.missed stays set.
const findControl = `(name) => {
	if (window.routed === undefined) addEventListener("hashchange", () => window.routed = location.hash);
	if ((window.routed ??= location.hash) !== location.hash) return null; // the last tap's screen is still to come
	const nameOf = (one) => one.ariaLabel?.replace(/, \d+ new$/, "") ?? (one.querySelector(".title") ?? one).innerText.trim().split("\n")[0];
	for (const one of [...document.querySelectorAll("a, button:enabled:not([aria-busy]), summary, label, textarea")].reverse()) {
		if (nameOf(one) !== name || !one.checkVisibility()) continue;
		if (document.getAnimations().some((moving) => moving.animationName === "rise" && moving.playState === "running")) return null;
		one.scrollIntoView({block: "nearest"});
		const box = one.getBoundingClientRect(), middle = [box.x + box.width / 2, box.y + box.height / 2];
		if (!one.contains(document.elementFromPoint(...middle))) continue;
		window.missed = true;
		window.aim?.abort();
		addEventListener("click", (event) => {
			if (window.missed = !one.contains(event.target)) event.preventDefault(), event.stopImmediatePropagation();
		}, {capture: true, once: true, signal: (window.aim = new AbortController()).signal});
		return middle;
	}
}`

// tap presses the controls that have these names, one after the other.
func (p *page) tap(names ...string) {
	p.t.Helper()
	for _, name := range names {
		for tries, outcome := 0, ""; outcome != "hit"; tries++ {
			if tries == 10 {
				p.t.Fatalf("the control called %q keeps moving", name)
			}
			at := await[[]float64](p, fmt.Sprintf("a control called %q", name), findControl, name)
			p.do(chromedp.MouseClickXY(at[0], at[1]))
			outcome = await[string](p, "the tap", `() => window.missed ? "missed" : "hit"`)
		}
	}
}

// fill replaces the text of the field that has a label.
func (p *page) fill(label, text string) {
	p.t.Helper()
	p.tap(label)
	await[bool](p, "the focus", "() => (document.activeElement.select(), true)")
	Must(chromedp.Call(p.ctx, input.InsertText, input.InsertTextParams{Text: text}))(p.t)
}

// shot saves the screen at both sizes, light and dark, if AIRDRESS_SHOTS names a folder.
func (p *page) shot(name string) {
	p.t.Helper()
	folder := os.Getenv("AIRDRESS_SHOTS")
	if folder == "" {
		return
	}
	for _, size := range [][2]int64{{1180, 760}, {390, 844}} {
		for _, scheme := range []string{"dark", "light"} {
			Must(chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
			}))(p.t)
			p.do(chromedp.EmulateViewport(size[0], size[1]), chromedp.Sleep(400*time.Millisecond))
			file := fmt.Sprintf("%s-%d-%s.png", strings.ReplaceAll(name, " ", "-"), size[0], scheme)
			Check(p.t, os.WriteFile(filepath.Join(folder, file), Must(chromedp.Run(p.ctx, chromedp.CaptureScreenshot()))(p.t), 0o600))
		}
	}
}
