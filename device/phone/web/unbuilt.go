//go:build !phoneapp

package web

import "github.com/airdress/airdress/internal/fault"

// Embedded says how to get a binary that has the app.
func Embedded() (*Site, error) {
	return nil, fault.New(fault.NotEnabled, "this airdress-agent was built without the phone's web app").
		WithHint("run `make install` in a checkout of airdress, which needs only Go and make")
}
