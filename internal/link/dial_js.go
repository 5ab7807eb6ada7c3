package link

import (
	"github.com/coder/websocket"

	"github.com/airdress/airdress/internal/frames"
)

// dialOptions leaves trust in certificates to the browser.
func dialOptions(Endpoint, *frames.Cork) (*websocket.DialOptions, error) {
	return &websocket.DialOptions{}, nil
}
