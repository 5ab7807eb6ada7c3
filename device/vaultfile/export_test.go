package vaultfile

import "fmt"

// FailWrites has SQLite refuse every write, or take them again.
func (f *File) FailWrites(on bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.pragma(fmt.Sprint("query_only = ", on))
}
