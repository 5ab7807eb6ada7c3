package keystore

import "context"

// keyringReady has nothing to find out: every Mac has a keychain, and a call
// to a locked one says so.
func keyringReady(context.Context) error { return nil }
