// Package keys tests keys over time, further phones, recovery and the operator's limits, on a whole network.
package keys
