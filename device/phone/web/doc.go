// Package web is the phone as an installable web app, and serves or exports its files.
//
// The page draws and nothing else. A worker runs the phone's Go code, and the page
// reaches it only by named calls with JSON arguments:
//
//	page/screens/*.js  one module a screen
//	page/phone.js      call(name, arguments), and the overview that all screens share
//	page/worker.js     the lock, and the Go runtime
//	page/storage.js    IndexedDB, and the key that cannot be exported
//	wasm               the glue
//	../app             the table of calls, over package phone
//
// To add to it:
//
//   - A call is `var _ = onPhone("name", func…)` in any file of package app. Logic that a terminal
//     phone could use belongs in package phone.
//   - A screen is a module that exports a Screen (see page/shell.js), listed in page/main.js. Its
//     views' refresh runs after every change. A view for the settings goes in screens/settings.js's sections.
//   - A kind of request shows with its Asks, and Approve and Decline. For more, add to kinds in screens/requests.js.
//   - Nodes come from h and the parts in page/dom.js and page/parts.js, which make text nodes of all
//     strings. The policy has no room for inline styles or markup.
//   - New files under page are embedded and cached unasked. `npm run check` here checks their types.
//   - Tests go in systest/browser, whose harness builds the app once. AIRDRESS_SHOTS=FOLDER saves what they see.
package web
