package operator

import (
	"context"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// A state folder that was restored or cloned holds keys that have been used
// since. Each run of a device names the one before, so a copy is refused before it sends.

// presence is the key of a device's connection in Operator.present.
type presence struct {
	airdress protocol.Hash
	device   protocol.ID
}

// pingPatience is how long a connection has to show that it still answers.
const pingPatience = 2 * time.Second

// presentAs returns a device's connection to this operator, or nil.
func (o *Operator) presentAs(device presence) *connection {
	known, _ := o.present.Load(device)
	c, _ := known.(*connection)
	return c
}

// answers is false for a nil connection.
func (c *connection) answers() bool {
	if c == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(c.life, pingPatience)
	defer cancel()
	return c.socket.Ping(ctx) == nil
}

// checkAlone refuses a device while another process with its key still answers.
func (c *connection) checkAlone() error {
	twice, err := c.answersElsewhere()
	if err != nil {
		c.operator.log.Error("looking for a device on the other replicas failed", "error", err)
		return fault.New(fault.Unreachable, "the operator cannot reach its database")
	}
	other := c.operator.presentAs(presence{c.caller.airdress, c.caller.device})
	if twice || other != nil && other.caller.process != c.caller.process && other.answers() {
		return fault.New(fault.CounterStale, "this device is connected from another copy of its state folder")
	}
	return nil
}

// checkLineage refuses a run that does not follow the last one seen of its device, and otherwise notes it.
func (c call) checkLineage(hello protocol.Hello) error {
	if c.roster.Device(c.device) == nil {
		return nil
	}
	last, err := c.q.Lineage(c.Key, c.device)
	if err != nil || last == hello.Lineage {
		return err
	}
	// If the last one seen is older than the device's, it is this operator that was restored.
	if last != (protocol.Lineage{}) && last != hello.Follows && last.Number >= hello.Follows.Number {
		return fault.New(fault.CounterStale, "this state folder is an old copy: its device has run from another since")
	}
	return c.q.SetLineage(c.Key, c.device, hello.Lineage)
}

func (c *connection) becomePresent() {
	key := presence{c.caller.airdress, c.caller.device}
	c.operator.present.Store(key, c)
	context.AfterFunc(c.life, func() { c.operator.present.CompareAndDelete(key, c) })
}
