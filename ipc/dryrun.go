package ipc

import (
	"context"
	"errors"

	"github.com/airdress/airdress/internal/dryrun"
)

// Dry is part of every write's parameters.
type Dry struct {
	// DryRun has the write checked, and not made. The result is then a Rehearsed.
	DryRun bool `json:"dry_run,omitempty"`
}

// IsDry reports whether the call is a dry run.
func (d Dry) IsDry() bool { return d.DryRun }

// Rehearsed is the result of any dry run that met no fault.
type Rehearsed struct {
	DryRun bool `json:"dry_run"`
	// OK is false only for a claim that would not be granted. Grant then says who is in its way.
	OK bool `json:"ok"`
	*Grant
	Mail
}

// Rehearse makes a call as a dry run.
func Rehearse[R any](ctx context.Context, call func(context.Context) (R, error)) (*Rehearsed, error) {
	result, err := call(dryrun.Begin(ctx))
	if err != nil && !errors.Is(err, dryrun.ErrPassed) {
		return nil, err
	}
	if grant, is := any(result).(Grant); is && err == nil && !grant.Granted {
		return &Rehearsed{DryRun: true, Grant: &grant}, nil
	}
	return &Rehearsed{DryRun: true, OK: true}, nil
}
