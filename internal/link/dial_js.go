package link

import "github.com/coder/websocket"

// dialOptions leaves trust in certificates to the browser.
func dialOptions(Endpoint, *cork) (*websocket.DialOptions, error) {
	return &websocket.DialOptions{}, nil
}
