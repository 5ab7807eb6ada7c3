package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/query"
)

// Copy puts every row of an SQLite store into a shared one that has no airdress, in one transaction.
// It returns the number of rows in each table.
func Copy(ctx context.Context, from, to *Store) (map[string]int64, error) {
	return copyOver(ctx, from, to, func(to Queries) error {
		taken, err := query.Value[bool](to.sql, `SELECT TRUE FROM airdresses LIMIT 1`)
		if taken {
			return fault.New(fault.Refused, "the PostgreSQL database holds an airdress already").WithHint("move into a new database")
		}
		return err
	})
}

// copyOver replaces the rows of a shared store with those of an SQLite one, if check allows that.
func copyOver(ctx context.Context, from, to *Store, check func(to Queries) error) (rows map[string]int64, err error) {
	err = from.Update(func(from Queries) error {
		return to.Update(func(to Queries) (err error) {
			if err = check(to); err == nil {
				rows, err = copyTables(ctx, from.sql, from.sql, to.sql)
			}
			return err
		})
	})
	return rows, err
}

// copyTables takes the tables and their columns from schema, which is whichever of the two is SQLite.
func copyTables(ctx context.Context, schema, from, to Session) (map[string]int64, error) {
	tables, err := query.All(schema, func(name *string) []any { return []any{name} },
		`SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite_%' AND name <> 'goose_db_version'`)
	rows := map[string]int64{}
	for _, table := range tables {
		if rows[table], err = copyTable(ctx, schema, from, to, table); err != nil {
			return nil, fmt.Errorf("copying the table %s: %w", table, err)
		}
	}
	return rows, err
}

func copyTable(ctx context.Context, schema, from, to Session, table string) (int64, error) {
	type declared struct{ name, kind string }
	columns, err := query.All(schema, func(c *declared) []any { return []any{&c.name, &c.kind} }, `SELECT name, type FROM pragma_table_info(?)`, table)
	if err != nil {
		return 0, err
	}
	names, values, into := make([]string, len(columns)), make([]any, len(columns)), make([]any, len(columns))
	for i, c := range columns {
		names[i], into[i] = c.name, &values[i]
	}
	list := strings.Join(names, ", ")
	insert := `INSERT INTO ` + table + ` (` + list + `) VALUES (?` + strings.Repeat(", ?", len(names)-1) + `)`

	// An operator may have been started there, and left its settings.
	if err := to.Exec(`DELETE FROM ` + table); err != nil {
		return 0, err
	}
	err = from.Each(`SELECT `+list+` FROM `+table, nil, func(row query.Row) error {
		if err := row.Scan(into...); err != nil {
			return err
		}
		for i, value := range values {
			if number, is := value.(int64); is && columns[i].kind == "BOOLEAN" {
				values[i] = number != 0
			} else if blob, is := value.([]byte); is && blob == nil {
				values[i] = []byte{}
			}
		}
		if err := to.Exec(insert, values...); err != nil {
			return err
		}
		return ctx.Err()
	})
	if err == nil && to != schema && slices.Contains(names, "id") {
		err = to.Exec(`SELECT setval(pg_get_serial_sequence(?, 'id'), max(id)) FROM `+table, table)
	}
	if err != nil {
		return 0, err
	}
	return query.Value[int64](to, `SELECT count(*) FROM `+table)
}
