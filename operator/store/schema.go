package store

import (
	"context"
	"database/sql"
	"embed"

	"github.com/pressly/goose/v3"

	"github.com/airdress/airdress/internal/fault"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Migrate brings a database up to this release's schema, which translate puts into its dialect. It refuses a newer one.
func Migrate(ctx context.Context, db *sql.DB, dialect goose.Dialect, translate func(string) string) error {
	files, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	var steps []*goose.Migration
	for i, file := range files {
		steps = append(steps, goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			text, err := migrations.ReadFile("migrations/" + file.Name())
			if err == nil {
				_, err = tx.ExecContext(ctx, translate(string(text)))
			}
			return err
		}}, nil))
	}
	provider, err := goose.NewProvider(dialect, db, nil, goose.WithGoMigrations(steps...))
	if err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if stored > known {
		return fault.New(fault.VersionMismatch, "the database has schema %d, and this release knows only up to %d", stored, known).
			WithHint("run the newer airdress that wrote it")
	}
	_, err = provider.Up(ctx)
	return err
}
