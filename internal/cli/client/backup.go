package client

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/operator"
	"github.com/airdress/airdress/operator/store/postgres"
)

func backupCommand() *cli.Command {
	return shell.Command("backup", "write all of the operator's data to a file, also while it serves", []string{"FILE"}, []cli.Flag{common.Yes()}, asAdmin(backUp))
}

func restoreCommand() *cli.Command {
	return shell.Command("restore", "put a backup in place of a stopped operator's data", []string{"FILE"}, []cli.Flag{
		common.Yes(),
		&cli.StringFlag{Name: "phone", Usage: "take the roster from the phone with this whole `ID` alone, and wait for no other"},
	}, restore)
}

func backUp(r *shell.Run, admin *operator.Admin) error {
	file := shell.Path(r.Arg(0))
	if info, err := os.Lstat(file); file == "" || file == "-" || err == nil && !info.Mode().IsRegular() {
		return fault.New(fault.Usage, "%q cannot be a backup's file", r.Arg(0)).WithHint("name a regular file, such as operator.backup")
	} else if err == nil {
		if err := r.Confirm(fmt.Sprintf("Replace the file %s?", file), r.Bool("yes")); err != nil {
			return err
		}
	}
	backup, err := admin.Backup(r.Ctx(), file)
	if err != nil {
		return err
	}
	return r.Print(backup, "Backed up %s to %s (%d KiB).", airdresses(backup.Airdresses), backup.File, backup.Bytes>>10)
}

func airdresses(count int) string {
	if count == 1 {
		return "1 airdress"
	}
	return fmt.Sprint(count, " airdresses")
}

func restore(r *shell.Run) (err error) {
	how := operator.Restoration{
		File: shell.Path(r.Arg(0)), Now: time.Now(), Grace: protocol.RestoreGrace, Airdress: r.Airdress,
		Replace: func(b operator.Backup) error {
			return r.Confirm(fmt.Sprintf("Replace this operator's data with the backup of %s? A copy of it is kept.", common.Day(b.Made)), r.Bool("yes"))
		},
	}
	if r.IsSet("phone") && how.Phone.UnmarshalText([]byte(r.String("phone"))) != nil {
		return fault.New(fault.Usage, "--phone takes all 32 digits of a phone's id").WithHint("a phone that cannot go on names its id in its hint; so does `airdress-agent phone devices -o json`")
	}
	if r.Airdress != "" && !r.IsSet("phone") {
		return fault.New(fault.Usage, "a restore is of every airdress in the backup, not of one").WithHint("give -A only with --phone")
	}
	dir, db, err := operatorData(r, postgres.Open)
	if err != nil {
		return err
	}
	var done operator.Restored
	if db == nil {
		done, err = operator.Restore(r.Ctx(), dir, how)
	} else {
		done, err = operator.RestoreShared(r.Ctx(), db, how)
		err = errors.Join(err, db.Close())
	}
	if err != nil {
		return err
	}
	text := fmt.Sprintf("Restored %s from the backup of %s. Devices will call this restore %d.\n", airdresses(done.Airdresses), common.Day(done.Made), done.Incarnation)
	if done.Replaced != "" {
		text += "What it replaced is in " + done.Replaced + "\n"
	}
	if !r.IsSet("phone") {
		text += "If a phone was stolen or revoked since the backup, restore again with --phone ID before you serve.\n"
	}
	return r.Print(done, "%sStart the operator and the devices' hosts. Then run a command on each phone:\n  airdress-agent phone devices", text)
}
