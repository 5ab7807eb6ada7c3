package tools

import (
	"bytes"
	"encoding/json"
)

// WasDry reports whether a result is an ipc.Rehearsed, and not the tool's own.
func WasDry(result json.RawMessage) bool { return bytes.HasPrefix(result, []byte(`{"dry_run":true`)) }
