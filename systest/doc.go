// Package systest tests the product whole: in one process on internal/testnet, and through the built binaries.
package systest
