package operator

import (
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/operator/store"
)

// maxReadings bounds the rows that are kept between transactions.
const maxReadings = 16_384

// readings is the rows that the sequencer has read or written. They hold for as long as nothing else writes.
type readings struct {
	edition    store.Edition
	airdresses map[protocol.Hash]*store.Airdress
	logs       map[logKey]*store.Log
	stored     map[store.Key]*int64
}

type logKey struct {
	airdress store.Key
	log      protocol.LogID
}

func (r *readings) forget() {
	r.airdresses, r.logs, r.stored = map[protocol.Hash]*store.Airdress{}, map[logKey]*store.Log{}, map[store.Key]*int64{}
}

// check begins a transaction.
func (r *readings) check(q store.Queries) error {
	edition, err := q.Edition()
	if !edition.Follows(r.edition) || r.logs == nil || len(r.logs) > maxReadings {
		r.forget()
	}
	r.edition = edition
	return err
}

// reading returns a row from memory, or reads it and keeps it if there is one.
func reading[K comparable, V any](known map[K]*V, key K, read func() (*V, error)) (*V, error) {
	if row := known[key]; row != nil {
		return row, nil
	}
	row, err := read()
	if row != nil && err == nil {
		known[key] = row
	}
	return row, err
}
