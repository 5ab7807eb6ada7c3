// Package fault is the one error shape that people and scripts see: a code, a
// sentence and the next step. The same code names the same fault in the CLI,
// on the socket, in MCP and on the wire.
package fault

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// Error is a fault with a name.
type Error struct {
	Code    Code   `json:"code"    cbor:"1,keyasint"`
	Message string `json:"message" cbor:"2,keyasint"`
	Hint    string `json:"hint"    cbor:"3,keyasint,omitempty"`
}

// New returns a fault with its code's usual hint. The message is one sentence,
// in lower case and without a full stop, as Go errors are.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...), Hint: codes[code].hint}
}

// WithHint returns a copy of e whose next step is the one given.
func (e *Error) WithHint(format string, args ...any) *Error {
	return &Error{Code: e.Code, Message: e.Message, Hint: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// From returns the fault in err's chain. A passed deadline is Unreachable, and
// any other error is Internal.
func From(err error) *Error {
	if named, ok := errors.AsType[*Error](err); ok {
		return named
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return New(Unreachable, "no answer came in time")
	}
	return New(Internal, "%v", err)
}

// Is reports whether err's chain holds a fault with one of the codes.
func Is(err error, among ...Code) bool {
	named, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(among, named.Code)
}
