package operator

import (
	"context"
	"time"

	"github.com/coder/websocket"
)

// drainGrace bounds the wait for calls in hand, so that a client that reads nothing cannot keep an operator running.
const drainGrace = 5 * time.Second

// Drain ends the serving in good order: readiness fails at once; after the delay, in which a load balancer
// can notice, the port closes; and each connection ends once its calls are answered. Close must follow.
func (o *Operator) Drain(delay time.Duration) {
	o.draining.Store(true)
	o.log.Info("draining", "connections", o.connections.Load(), "delay", delay.String())
	time.Sleep(delay)

	grace, cancel := context.WithTimeout(o.life, drainGrace)
	defer cancel()
	o.server.RegisterOnShutdown(o.dismiss) // after the port has closed, so that nobody dials straight back
	if o.server.Shutdown(grace) == nil {
		go func() {
			o.sockets.Wait()
			cancel()
		}()
		<-grace.Done()
	}
	o.log.Info("drained", "connections_cut", o.connections.Load())
}

// finish takes no further call, and says goodbye once every one that was taken has its answer.
func (c *connection) finish() {
	defer c.drop()
	if c.inFlight.Acquire(c.life, inFlightBytes) == nil {
		_ = c.socket.Close(websocket.StatusGoingAway, "the operator is stopping")
	}
}
