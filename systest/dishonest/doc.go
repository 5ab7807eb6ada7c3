// Package dishonest tests the promises of docs/security.md, against a double around the real operator and a member gone bad.
package dishonest
