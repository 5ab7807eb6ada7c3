// Package browser tests the web phone in headless Chromium, as its owner uses it: by the words on its screens.
package browser
