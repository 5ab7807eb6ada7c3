//go:build phoneapp

package web

import (
	"embed"
	"io/fs"
)

//go:embed built/phone.bin built/wasm_exec.js
var built embed.FS

// Embedded returns the app that this binary was built with.
func Embedded() (*Site, error) {
	packed, err := fs.Sub(built, "built")
	if err != nil {
		return nil, err
	}
	return New(packed)
}
