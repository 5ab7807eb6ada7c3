// Package refusal holds the errors of package e2ee, which documents them, so
// that its internal packages can return them.
package refusal

import (
	"errors"
	"fmt"
)

// The kinds of refusal that arise below package e2ee.
var (
	ErrMalformed   = errors.New("malformed MLS data")
	ErrInvalid     = errors.New("invalid MLS data")
	ErrUnsupported = errors.New("unsupported MLS feature")
	ErrLimit       = errors.New("beyond a limit")
	ErrConsumed    = errors.New("the message's key was already used or has been dropped")
	ErrTooFarAhead = errors.New("the message skips too many of its sender's keys")
)

// Malformed returns ErrMalformed with a reason.
func Malformed(format string, args ...any) error { return because(ErrMalformed, format, args...) }

// Invalid returns ErrInvalid with a reason.
func Invalid(format string, args ...any) error { return because(ErrInvalid, format, args...) }

// Unsupported returns ErrUnsupported with the feature's name.
func Unsupported(format string, args ...any) error { return because(ErrUnsupported, format, args...) }

// Limit returns ErrLimit with a reason.
func Limit(format string, args ...any) error { return because(ErrLimit, format, args...) }

func because(kind error, format string, args ...any) error {
	return fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...))
}
