package browser

import (
	"context"
	"net/http"
	"testing"

	"github.com/chromedp/cdproto/backgroundservice"
	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/serviceworker"
	"github.com/chromedp/chromedp"

	. "github.com/airdress/airdress/internal/testnet"
)

// ownPushService stands in for the browser's subscribing, which would reach its maker's servers.
const ownPushService = `(endpoint) => {
	let held = null;
	PushManager.prototype.getSubscription = async () => held;
	PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
		await crypto.subtle.importKey("raw", applicationServerKey, { name: "ECDSA", namedCurve: "P-256" }, false, ["verify"]);
		return held = { endpoint, unsubscribe: async () => (held = null, true) };
	};
	return true;
}`

// workerID returns the browser's id for the app's service worker.
func (p *page) workerID() serviceworker.RegistrationID {
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	updates := chromedp.Events(ctx, serviceworker.WorkerRegistrationUpdated)
	Must(chromedp.Call(ctx, serviceworker.Enable, struct{}{}))(p.t)
	for update, err := range updates {
		Check(p.t, err)
		for _, registration := range update.Registrations {
			if registration.ScopeURL == p.server.URL+"/" {
				return registration.RegistrationID
			}
		}
	}
	return ""
}

// notificationOf delivers one push, and returns the body of the notification that it brings. It does not poll
// getNotifications, which in Chromium unlists for good one that is stored but not yet on the screen.
func (p *page) notificationOf(delivery serviceworker.DeliverPushMessageParams) string {
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	const service = backgroundservice.ServiceNameNotifications
	events := chromedp.Events(ctx, backgroundservice.BackgroundServiceEventReceived)
	Must(chromedp.Call(ctx, backgroundservice.StartObserving, backgroundservice.StartObservingParams{Service: service}))(p.t)
	Must(chromedp.Call(ctx, backgroundservice.SetRecording, backgroundservice.SetRecordingParams{Service: service, ShouldRecord: true}))(p.t)
	Must(chromedp.Call(ctx, serviceworker.DeliverPushMessage, delivery))(p.t)
	for event, err := range events {
		Check(p.t, err)
		for _, fact := range event.BackgroundServiceEvent.EventMetadata {
			if fact.Key == "Body" {
				return fact.Value
			}
		}
	}
	return ""
}

func TestAPushBecomesANotification(t *testing.T) {
	t.Parallel()
	n := New(t)
	service := n.PushService()
	p := paired(t, n)
	// Only now, so that the app's first look at its subscription is over, and nothing subscribes but through the stand-in.
	await[bool](p, "the stand-in", ownPushService, service.URL+"/pocket")
	Must(chromedp.Call(p.ctx, browser.SetPermission, browser.SetPermissionParams{
		Permission: &browser.PermissionDescriptor{Name: "notifications"}, Setting: browser.PermissionSettingGranted, Origin: p.server.URL,
	}))(t)
	stored := func() string {
		db := n.OpenStore()
		defer db.Close()
		return Must(db.PushEndpoint(Must(db.Airdress(n.Root.Airdress()))(t).Key, Must(n.Phone.Roster().Find("pocket"))(t).ID))(t)
	}
	p.tap("Devices", "pocket", "Turn on notifications")
	p.see("On, for requests")
	n.SignedIn("studio").Ask()
	push := service.Next()
	push.Answer(http.StatusCreated)
	Equal(t, push.Path, "/pocket")
	// It is off before the page is left, since the next one has no stand-in.
	p.tap("Turn off notifications")
	p.see("Turn on notifications")
	Equal(t, stored(), "")

	// With the app closed, the browser is handed the push as its service would hand it over.
	p.visit(p.server.URL + "/elsewhere")
	delivery := serviceworker.DeliverPushMessageParams{Origin: p.server.URL, RegistrationID: p.workerID()}
	const shown = "(await (await navigator.serviceWorker.ready).getNotifications())"
	Equal(t, p.notificationOf(delivery), "A request or a message is waiting.")

	// A tap on it leads to the request, and the open app takes it away.
	p.visit(p.server.URL + "/?woken")
	p.see("Asks to join")
	await[bool](p, "the notification to go", "async () => "+shown+".length === 0")
}

func TestARemovedPhoneGetsNoMoreNotifications(t *testing.T) {
	t.Parallel()
	p := paired(t, New(t))
	p.tap("Devices", "pocket")
	p.see("Turn on notifications")
	await[bool](p, "a subscription", `() => {
		PushManager.prototype.subscribe = () => Promise.reject(new Error("not in this test"));
		PushManager.prototype.getSubscription = async () => ({ endpoint: "", unsubscribe: async () => window.unsubscribed = true });
		return true;
	}`)
	p.tap("Remove phone", "Remove")
	await[bool](p, "its end", "() => window.unsubscribed")
}
