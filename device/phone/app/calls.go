package app

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/fault"
)

// patience bounds a call.
const patience = 30 * time.Second

// none is the arguments or the result of a call that has none.
type none struct{}

// calls is the table of what a page may ask. Each file adds its own with onApp or onPhone.
// Only the WebAssembly program links this package, so filling it slows no command's start.
var calls = map[string]func(context.Context, *App, []byte) (any, error){}

// onApp adds a call that works with or without a phone. Its arguments and result travel as JSON.
func onApp[A, R any](name string, run func(*App, context.Context, A) (R, error)) none {
	calls[name] = func(ctx context.Context, a *App, encoded []byte) (any, error) {
		var arguments A
		decoder := json.NewDecoder(bytes.NewReader(encoded))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&arguments); err != nil {
			return nil, fault.New(fault.Invalid, "the arguments of %s are malformed: %v", name, err)
		}
		return run(a, ctx, arguments)
	}
	return none{}
}

// onPhone adds a call that needs a phone.
func onPhone[A, R any](name string, run func(context.Context, *phone.Phone, A) (R, error)) none {
	return onApp(name, func(a *App, ctx context.Context, arguments A) (result R, err error) {
		p := a.current()
		if p == nil {
			return result, errNoPhone()
		}
		return run(ctx, p, arguments)
	})
}

func errNoPhone() error {
	return fault.New(fault.NotApproved, "this browser is not a phone yet").WithHint("pair it first")
}

// Call runs a call, and returns {"result": …} or {"error": {code, message, hint}}.
func (a *App) Call(name string, arguments []byte) []byte {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var result any
	var err error = fault.New(fault.VersionMismatch, "the app has no call %q", name).WithHint("reload the page")
	if run, known := calls[name]; known {
		result, err = run(ctx, a, arguments)
	}
	var answer []byte
	if err == nil {
		answer, err = json.Marshal(map[string]any{"result": result})
	}
	if err != nil {
		answer, _ = json.Marshal(map[string]any{"error": explain(err)}) // three strings
	}
	return answer
}

// explain returns a fault as the page shows it, or nil. Hints that are meant for a terminal are replaced.
func explain(err error) *fault.Error {
	if err == nil {
		return nil
	}
	switch why := fault.From(err); why.Code {
	case fault.Unreachable:
		return fault.New(why.Code, "the operator cannot be reached").WithHint("check this device's connection, and that the operator is running")
	case fault.OutcomeUnknown:
		return why.WithHint("try again; it will not be done twice")
	case fault.CounterStale, fault.Internal:
		return why.WithHint("reload the page")
	case fault.Refused, fault.Declined, fault.AnswerConflict, fault.FencingStale, fault.KeyMissing, fault.Invalid, fault.TooLarge, fault.NotAssigned, fault.NoSessionNamed:
		if why.Hint == fault.New(why.Code, "").Hint || strings.HasPrefix(why.Hint, "`airdress doctor`") {
			return why.WithHint("")
		}
		return why
	default:
		return why
	}
}
