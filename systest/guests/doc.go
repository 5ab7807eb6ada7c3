// Package guests tests the AIRC gateway: guests over plain HTTP, two registries, and our own agents among them.
package guests
