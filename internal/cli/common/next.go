package common

import (
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/profile"
)

// Here returns the flags that lead a suggested command on this machine to the
// same airdress, and to the same folder if folderFlag moved it. folders are where that command looks.
func Here(r *shell.Run, p profile.Profile, folderFlag string, folders ...string) (flags string) {
	if !profile.IsUsual(p, folders...) {
		flags = " -A " + shell.Quote(p.Name)
	}
	if moved := shell.Path(r.String(folderFlag)); moved != "" {
		flags += " --" + folderFlag + " " + shell.Quote(moved)
	}
	return flags
}

// OnPhone is Here for a command that is typed on the phone, which may know the airdress by another name.
func OnPhone(p profile.Profile, folders ...string) string {
	if profile.IsUsual(p, folders...) {
		return ""
	}
	return " -A " + p.Key()
}
