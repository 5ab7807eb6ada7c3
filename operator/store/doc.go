// Package store is the operator's database: its schema and queries, and none of its rules.
// Both are written once, and run on SQLite and on PostgreSQL.
//
// # Adding a table
//
// Write it in migrations/, with the types INTEGER, BLOB, TEXT and BOOLEAN. A column that is
// written "id INTEGER PRIMARY KEY" numbers its rows by itself. Use no foreign key, and no name
// that PostgreSQL reserves, such as user, end, from, limit or offset. Copy finds the table by itself.
//
// # Writing a query
//
// Read with package query, and write with Session.Exec, or Session.Change if the count matters.
//
//   - Write parameters as ? or as ?1, ?2, and use each. A question mark is always a parameter.
//   - Where no column shows a parameter's type, say it: CAST(? AS BLOB).
//   - A BOOLEAN is not a number. Use TRUE and FALSE, and count(*) FILTER (WHERE …).
//   - Write ON CONFLICT, never OR IGNORE or OR REPLACE. In DO UPDATE, put the table's name before an old value.
//   - There is no rowid, no max(a, b), and no order without ORDER BY.
//   - A statement that fails undoes its whole transaction, with everyone's calls in it.
//   - On PostgreSQL a read or a Change is a round trip, and an Exec is not. Make none for each item of a batch.
//
// `make test-postgres` runs the tests on PostgreSQL.
package store
