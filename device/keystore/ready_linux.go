package keystore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/godbus/dbus/v5"

	"github.com/airdress/airdress/internal/fault"
)

const busVariable = "DBUS_SESSION_BUS_ADDRESS"

// Names from the Secret Service API.
const (
	secretsName     = "org.freedesktop.secrets"
	secretsPath     = dbus.ObjectPath("/org/freedesktop/secrets")
	loginCollection = secretsPath + "/collection/login"
	noCollection    = dbus.ObjectPath("/")
)

// keyringReady tells a keyring that is absent, locked or failing from one that
// will answer. go-keyring cannot: it would launch a bus where there is none,
// and wait on an unlock dialog that nobody may see.
func keyringReady(ctx context.Context) error {
	bus, err := connectBus(ctx, fmt.Sprintf("/run/user/%d/bus", os.Getuid()))
	if err != nil {
		return err
	}
	defer bus.Close()

	collection, err := findCollection(bus)
	if refusal, ok := errors.AsType[dbus.Error](err); ok && refusal.Name == "org.freedesktop.DBus.Error.ServiceUnknown" {
		return fault.New(fault.KeyringAbsent, "this machine has no keyring service")
	}
	if err != nil {
		return keyringFault(err)
	}
	if collection == noCollection {
		return fault.New(fault.KeyringUnavailable, "the keyring service has no default keyring").
			WithHint("make one in your desktop's password settings, or keep the key in a file with --keystore file")
	}
	var locked bool
	if err := bus.Object(secretsName, collection).StoreProperty("org.freedesktop.Secret.Collection.Locked", &locked); err != nil {
		return keyringFault(err)
	}
	if locked {
		return fault.New(fault.KeyringLocked, "the OS keyring is locked")
	}
	return nil
}

// connectBus connects to the session bus, at usualSocket if an editor stripped
// the variable. It then sets the variable, which is where go-keyring looks.
func connectBus(ctx context.Context, usualSocket string) (*dbus.Conn, error) {
	address := os.Getenv(busVariable)
	if address == "" || strings.HasPrefix(address, "autolaunch:") {
		address = "unix:path=" + dbus.EscapeBusAddressValue(usualSocket)
	}
	bus, err := dbus.Connect(address, dbus.WithContext(ctx))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.KeyringAbsent, "this machine has no session bus, and so no keyring service")
	}
	if err != nil {
		return nil, fault.New(fault.KeyringUnavailable, "the session bus that leads to the OS keyring failed: %v", err).
			WithHint("check %s, or keep the key in a file with --keystore file", busVariable)
	}
	if err := os.Setenv(busVariable, address); err != nil {
		return nil, errors.Join(err, bus.Close())
	}
	return bus, nil
}

// findCollection returns the collection that go-keyring uses: login, or else the default.
func findCollection(bus *dbus.Conn) (dbus.ObjectPath, error) {
	service := bus.Object(secretsName, secretsPath)
	var all []dbus.ObjectPath
	if err := service.StoreProperty("org.freedesktop.Secret.Service.Collections", &all); err != nil {
		return "", err
	}
	if slices.Contains(all, loginCollection) {
		return loginCollection, nil
	}
	var collection dbus.ObjectPath
	err := service.Call("org.freedesktop.Secret.Service.ReadAlias", 0, "default").Store(&collection)
	return collection, err
}
