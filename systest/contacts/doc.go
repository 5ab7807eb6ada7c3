// Package contacts tests agents of different people, each with an operator, in a world on loopback.
package contacts
