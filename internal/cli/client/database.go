package client

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/operator"
	"github.com/airdress/airdress/operator/store"
	"github.com/airdress/airdress/operator/store/postgres"
)

// databaseVariable is not among the flag's EnvVars, so that no help text can show its value.
const databaseVariable = "AIRDRESS_DATABASE"

func databaseFlag() cli.Flag {
	return &cli.StringFlag{Name: "database", Usage: "keep the data in PostgreSQL at this `URL`, not in --data-dir. Give one with a password in $" + databaseVariable}
}

// databaseURL returns "" for an operator on SQLite.
func databaseURL(r *shell.Run) string {
	return cmp.Or(r.String("database"), os.Getenv(databaseVariable))
}

func dataDir(r *shell.Run) (string, error) {
	folders, err := common.Folders(r)
	if err != nil && r.String("data-dir") == "" {
		return "", err
	}
	return folders.Operator, nil
}

// operatorData returns the data folder, or else PostgreSQL, which it opens.
func operatorData(r *shell.Run, open func(context.Context, string) (*store.Store, error)) (dir string, db *store.Store, err error) {
	if url := databaseURL(r); url != "" {
		db, err = open(r.Ctx(), url)
		return "", db, err
	}
	if r.IsSet("database") {
		return "", nil, fault.New(fault.Usage, "--database is empty").WithHint("give it a postgres:// URL, or leave it out for SQLite")
	}
	dir, err = dataDir(r)
	return dir, nil, err
}

func openAdmin(r *shell.Run) (*operator.Admin, error) {
	dir, db, err := operatorData(r, postgres.OpenExisting)
	if err != nil {
		return nil, err
	} else if db != nil {
		return operator.AdminOf(db), nil
	}
	return operator.OpenAdmin(r.Ctx(), dir)
}

func migrateOperator(r *shell.Run) error {
	if databaseURL(r) == "" {
		return fault.New(fault.Usage, "`airdress operator migrate` needs a database to move to").
			WithHint("set %s to its postgres:// URL, or give --database", databaseVariable)
	}
	dir, err := dataDir(r)
	if err != nil {
		return err
	}
	db, err := postgres.Open(r.Ctx(), databaseURL(r))
	if err != nil {
		return err
	}
	rows, err := operator.Move(r.Ctx(), dir, db)
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	var total int64
	for _, count := range rows {
		total += count
	}
	return r.Print(map[string]any{"rows": rows}, "Copied %d rows from %s to PostgreSQL.\nServe it at the same address as before, with --database or %s.", total, dir, databaseVariable)
}
