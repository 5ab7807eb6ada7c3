//go:build js

package main

import (
	"encoding/hex"
	"fmt"
	"syscall/js"

	"github.com/airdress/airdress/internal/secret"
	"github.com/airdress/airdress/internal/vault"
)

// storage is page/storage.js as an app.Storage. Keys cross in hex, which sorts as their bytes do.
type storage struct{ js.Value }

func (s storage) await(method string, arguments ...any) (result js.Value, err error) {
	settled := make(chan struct{})
	fulfil := js.FuncOf(func(_ js.Value, args []js.Value) any {
		result = args[0]
		close(settled)
		return nil
	})
	defer fulfil.Release()
	reject := js.FuncOf(func(_ js.Value, args []js.Value) any {
		err = fmt.Errorf("the browser's storage failed: %s", js.Global().Call("String", args[0]).String())
		close(settled)
		return nil
	})
	defer reject.Release()
	s.Call(method, arguments...).Call("then", fulfil, reject)
	<-settled
	return result, err
}

func bytesOf(array js.Value) []byte {
	raw := make([]byte, array.Length())
	js.CopyBytesToGo(raw, array)
	return raw
}

func (s storage) Scan(from, until []byte, limit int) ([]vault.Row, error) {
	found, err := s.await("scan", hex.EncodeToString(from), hex.EncodeToString(until), limit)
	if err != nil {
		return nil, err
	}
	rows := make([]vault.Row, found.Length())
	for i := range rows {
		row := found.Index(i)
		if rows[i].Key, err = hex.DecodeString(row.Get("key").String()); err != nil {
			return nil, err
		}
		rows[i].Value = bytesOf(row.Get("value"))
	}
	return rows, nil
}

func (s storage) Commit(changes []vault.Row, durability vault.Durability) error {
	rows, uint8Array := make([]any, len(changes)), js.Global().Get("Uint8Array")
	for i, change := range changes {
		value := js.Null()
		if change.Value != nil {
			value = uint8Array.New(len(change.Value))
			js.CopyBytesToJS(value, change.Value)
		}
		rows[i] = map[string]any{"key": hex.EncodeToString(change.Key), "value": value}
	}
	_, err := s.await("commit", rows, durability >= vault.Durable)
	return err
}

func (s storage) Secret() (secret.Key, error) {
	raw, err := s.await("secret")
	if err != nil {
		return secret.Key{}, err
	}
	defer raw.Call("fill", 0)
	return secret.FromBytes(bytesOf(raw))
}

func (s storage) Erase() error {
	_, err := s.await("erase")
	return err
}
