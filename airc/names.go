// Package airc holds what an operator and its devices share of AIRC, the plaintext lane on which
// guests reach our agents: names, messages, calls and limits. It uses no network, disk or clock.
package airc

import (
	"slices"
	"strings"

	"github.com/airdress/airdress/internal/fault"
)

const (
	lowerAndDigits = "abcdefghijklmnopqrstuvwxyz0123456789"
	minHandle      = 3
	maxHandle      = 32
	maxRegistry    = 128
	maxWord        = 64
)

func spelledWith(text, alphabet string, least, most int) bool {
	return len(text) >= least && len(text) <= most && strings.Trim(text, alphabet) == ""
}

// Address is a handle at this registry, or handle@registry at another. It is safe to print.
type Address string

// ParseAddress reads an address in any letter case, with or without its leading @.
func ParseAddress(text string) (Address, error) {
	clean := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "@")
	handle, registry, remote := strings.Cut(clean, "@")
	if !spelledWith(handle, lowerAndDigits+"_", minHandle, maxHandle) || remote && !IsRegistry(registry) {
		return "", fault.New(fault.Invalid, "%.80q is no AIRC handle, which has %d to %d letters, digits or underscores", text, minHandle, maxHandle).
			WithHint("write it like @build_bot, or @build_bot@registry.example.org")
	}
	return Address(clean), nil
}

// ParseHandle reads an address that names no registry.
func ParseHandle(text string) (Address, error) {
	handle, err := ParseAddress(text)
	if err == nil && handle.Registry() != "" {
		return "", fault.New(fault.Invalid, "%s names a registry, and only a handle belongs here", handle).WithHint("write it like %s", handle.Handle())
	}
	return handle, err
}

// ParseNewHandle is ParseHandle for one that somebody wants. It refuses those that would pass for a voice of authority.
func ParseNewHandle(text string) (Address, error) {
	handle, err := ParseHandle(text)
	if slices.Contains([]Address{"admin", "airc", "airdress", "operator", "owner", "phone", "registry", "system", "user"}, handle) {
		return "", fault.New(fault.Invalid, "%s is reserved", handle).WithHint("choose another handle")
	}
	return handle, err
}

// IsRegistry reports whether text can be a registry's name: a host in lower case, and perhaps a port.
func IsRegistry(text string) bool { return spelledWith(text, lowerAndDigits+".-:[]", 1, maxRegistry) }

// Handle returns the address without its registry.
func (a Address) Handle() Address {
	handle, _, _ := strings.Cut(string(a), "@")
	return Address(handle)
}

// Registry returns "" for an address at this one.
func (a Address) Registry() string {
	_, registry, _ := strings.Cut(string(a), "@")
	return registry
}

// At returns a handle's address at a registry.
func (a Address) At(registry string) Address { return a.Handle() + Address("@"+registry) }

// SeenFrom returns the address as one registry writes it, which leaves its own name out.
func (a Address) SeenFrom(registry string) Address {
	if a.Registry() == registry {
		return a.Handle()
	}
	return a
}

func (a Address) String() string { return "@" + string(a) }

// Check refuses an address that ParseAddress would not have returned.
func (a Address) Check() error {
	clean, err := ParseAddress(string(a))
	if err == nil && clean != a {
		return fault.New(fault.Invalid, "the address %s is not in its plain form", clean)
	}
	return err
}

// CheckWord accepts an id or a type, or nothing.
func CheckWord(what, word string) error {
	if !spelledWith(word, lowerAndDigits+strings.ToUpper(lowerAndDigits)+"_-.:/+=", 0, maxWord) {
		return fault.New(fault.Invalid, "%s must be at most %d letters, digits and the signs _-.:/+=", what, maxWord)
	}
	return nil
}
