package rig

import (
	"context"
	"fmt"

	"github.com/airdress/airdress/bench/internal/load"
)

// ClaimSeconds is the life of a claim, longer than any run.
const ClaimSeconds = 3600

// Poster returns a writer that posts each body.
func (s Session) Poster(topic string) load.Write {
	var arguments []byte
	return func(ctx context.Context, body []byte) error {
		arguments = fmt.Appendf(arguments[:0], `{"topic":%q,"content":"%s"}`, topic, body)
		_, err := s(ctx, "bus_post", arguments)
		return err
	}
}

// Setter returns a writer that puts each body in a new key, on the condition of the version that it wrote last.
func (s Session) Setter(topic, key string) load.Write {
	var arguments []byte
	var last struct {
		Version uint64 `json:"version"`
	}
	return func(ctx context.Context, body []byte) error {
		before := last.Version
		arguments = fmt.Appendf(arguments[:0], `{"topic":%q,"key":%q,"value":"%s","if_version":%d}`, topic, key, body, before)
		result, err := s(ctx, "bus_state_put", arguments)
		if err == nil && (decode(result, &last) != nil || last.Version <= before) {
			err = fmt.Errorf("the version of %s did not rise from %d: %s", key, before, result)
		}
		return err
	}
}

// Claimer returns a writer that takes a claim and releases it by turns.
func (s Session) Claimer(topic, name string) load.Write {
	claim := fmt.Appendf(nil, `{"topic":%q,"name":%q,"ttl_seconds":%d}`, topic, name, ClaimSeconds)
	release := fmt.Appendf(nil, `{"topic":%q,"name":%q}`, topic, name)
	held := false
	return func(ctx context.Context, _ []byte) error {
		if held = !held; !held {
			_, err := s(ctx, "bus_release", release)
			return err
		}
		var verdict struct {
			Granted bool `json:"granted"`
		}
		result, err := s(ctx, "bus_claim", claim)
		if err == nil && (decode(result, &verdict) != nil || !verdict.Granted) {
			err = fmt.Errorf("the claim %s was not granted: %s", name, result)
		}
		return err
	}
}

// Changes reports to a ledger the position of each pushed item of one kind.
func Changes(ledger *load.Ledger, kind string) OnPush {
	return func(params []byte) {
		var item struct {
			Kind string `json:"kind"`
			Seq  uint64 `json:"seq"`
		}
		if err := decode(params, &item); err != nil {
			ledger.Fail(err)
		} else if item.Kind == kind {
			ledger.ArrivedAt(item.Seq)
		}
	}
}
