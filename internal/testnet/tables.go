package testnet

import (
	"fmt"
	"path/filepath"

	"github.com/airdress/airdress/internal/query"
	"github.com/airdress/airdress/internal/sqlitefile"
)

// Tables returns all that an operator on SQLite stores, as a text for each table.
func (n *Net) Tables() map[string]string {
	t := n.T
	t.Helper()
	db := Must(sqlitefile.Open(filepath.Join(n.DataDir, "operator.db")))(t)
	defer db.Close()
	selects := map[string]string{}
	Check(t, sqlitefile.On(db).Each(`SELECT t.name, group_concat('quote("' || c.name || '")', ' || ')
		FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' GROUP BY t.name`, nil, func(row query.Row) error {
		var table, columns string
		err := row.Scan(&table, &columns)
		selects[table] = fmt.Sprintf("SELECT coalesce(group_concat(%s), '') FROM %s", columns, table)
		return err
	}))
	contents := map[string]string{}
	for table, text := range selects {
		contents[table] = Must(query.Value[string](sqlitefile.On(db), text))(t)
	}
	return contents
}
