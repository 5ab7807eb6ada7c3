package e2ee

import (
	"errors"
	"fmt"
	"log/slog"
)

const redaction = "[secret]"

// hidden is the only field of each exported type that holds secrets. It keeps
// them behind a func because fmt walks unexported fields, and some verbs follow
// pointers, without calling any method.
type hidden[T any] struct{ reveal func() *T }

func hide[T any](v *T) hidden[T] { return hidden[T]{func() *T { return v }} }

// Format redacts the value under every verb.
func (hidden[T]) Format(f fmt.State, _ rune) { _, _ = f.Write([]byte(redaction)) }

// LogValue redacts the value in slog.
func (hidden[T]) LogValue() slog.Value { return slog.StringValue(redaction) }

// MarshalText refuses, and with it encoding/json does.
func (hidden[T]) MarshalText() ([]byte, error) {
	return nil, errors.New("MLS secrets are never written as text")
}
