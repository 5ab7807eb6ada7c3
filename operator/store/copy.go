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
// It takes the tables and columns from the file. It returns the number of rows in each table.
func Copy(ctx context.Context, from, to *Store) (map[string]int64, error) {
	rows := map[string]int64{}
	return rows, from.Update(func(from Queries) error {
		tables, err := query.All(from.sql, func(name *string) []any { return []any{name} },
			`SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite_%' AND name <> 'goose_db_version'`)
		if err != nil {
			return err
		}
		return to.Update(func(to Queries) error {
			if taken, err := query.Value[bool](to.sql, `SELECT TRUE FROM airdresses LIMIT 1`); err != nil {
				return err
			} else if taken {
				return fault.New(fault.Refused, "the PostgreSQL database holds an airdress already").WithHint("move into a new database")
			}
			for _, table := range tables {
				if rows[table], err = copyTable(ctx, from.sql, to.sql, table); err != nil {
					return fmt.Errorf("copying the table %s: %w", table, err)
				}
			}
			return nil
		})
	})
}

func copyTable(ctx context.Context, from, to Session, table string) (int64, error) {
	type declared struct{ name, kind string }
	columns, err := query.All(from, func(c *declared) []any { return []any{&c.name, &c.kind} }, `SELECT name, type FROM pragma_table_info(?)`, table)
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
	if err == nil && slices.Contains(names, "id") {
		err = to.Exec(`SELECT setval(pg_get_serial_sequence(?, 'id'), max(id)) FROM `+table, table)
	}
	if err != nil {
		return 0, err
	}
	return query.Value[int64](to, `SELECT count(*) FROM `+table)
}
