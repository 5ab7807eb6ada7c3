// Keeps one whole release of the app, so that it opens at once and offline, and shows pushes.

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
// Other apps may share the origin, and so its caches.
const prefix = `airdress ${worker.registration.scope} `;
const cacheName = prefix + RELEASE.id;

worker.addEventListener("install", (event) => {
  // A stale file, or a proxy's own page, would stay until the next release. The page has no hash, because some hosts rewrite it.
  const requests = Object.entries({ "./": "", ...RELEASE.files }).map(([name, integrity]) => new Request(name, { cache: "no-cache", integrity }));
  event.waitUntil(caches.open(cacheName).then((cache) => cache.addAll(requests)).then(() => worker.skipWaiting()));
});

worker.addEventListener("activate", (event) => {
  event.waitUntil((async () => {
    for (const name of await caches.keys()) {
      if (name.startsWith(prefix) && name !== cacheName) await caches.delete(name);
    }
    await worker.clients.claim();
  })());
});

worker.addEventListener("fetch", (event) => {
  const name = event.request.url.split(/[?#]/)[0].slice(worker.registration.scope.length);
  const file = ["", "index.html", "setup", "signin"].includes(name) ? "./" : Object.hasOwn(RELEASE.files, name) && name;
  if (file && event.request.method === "GET" && event.request.url.startsWith(worker.registration.scope)) {
    event.respondWith(caches.match(file, { cacheName }).then((kept) => kept ?? fetch(event.request)));
  }
});

async function appWindow() {
  const windows = await worker.clients.matchAll({ type: "window", includeUncontrolled: true });
  return windows.find(({ url }) => url.split(/[?#]/)[0].replace(/index\.html$/, "") === worker.registration.scope);
}

// Whatever a push holds is ignored, since the operator sends it. Safari ends a subscription
// whose pushes show nothing, so one that finds the app in use is shown silently and taken away.
worker.addEventListener("push", (event) => {
  event.waitUntil((async () => {
    const open = await appWindow();
    const inUse = Boolean(open?.focused && open.visibilityState === "visible");
    const options = { body: "A request or a message is waiting.", icon: "icon-192.png", tag: "airdress", renotify: !inUse, silent: inUse };
    await worker.registration.showNotification("airdress", options);
    if (inUse) for (const shown of await worker.registration.getNotifications()) shown.close();
  })());
});

worker.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(appWindow().then((open) => {
    open?.postMessage("woken");
    return open?.focus() ?? worker.clients.openWindow("./?woken");
  }));
});
