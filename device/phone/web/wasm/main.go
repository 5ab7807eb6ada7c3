//go:build js

// Command wasm is the phone in a browser. page/worker.js runs it, and gives it the global "host".
package main

import (
	"log/slog"
	"os"
	"syscall/js"

	"github.com/airdress/airdress/device/phone/app"
)

func main() {
	host := js.Global().Get("host")
	phone := app.Open(storage{host.Get("storage")}, slog.New(slog.NewTextHandler(os.Stderr, nil)), func() { host.Call("changed") })
	host.Call("ready", js.FuncOf(func(_ js.Value, args []js.Value) any {
		name, arguments, answer := args[0].String(), args[1].String(), args[2]
		// A callback that waited would stop the events that it waits for.
		go func() { answer.Invoke(string(phone.Call(name, []byte(arguments)))) }()
		return nil
	}))
	select {}
}
