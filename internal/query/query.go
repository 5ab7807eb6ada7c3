// Package query reads the rows of an SQL query into Go values, from any database.
package query

// Row is one row of a result.
type Row interface {
	Scan(into ...any) error
}

// Source runs queries.
type Source interface {
	// Each calls read with each row, and stops at its first error. read must run no query on the same Source.
	Each(text string, args []any, read func(Row) error) error
}

// All returns a query's rows. columns says where in a T each column goes.
func All[T any](from Source, columns func(*T) []any, text string, args ...any) (all []T, err error) {
	err = from.Each(text, args, func(row Row) error {
		all = append(all, *new(T))
		return row.Scan(columns(&all[len(all)-1])...)
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

// First returns a query's first row, or nil.
func First[T any](from Source, columns func(*T) []any, text string, args ...any) (*T, error) {
	all, err := All(from, columns, text, args...)
	if len(all) == 0 {
		return nil, err
	}
	return &all[0], nil
}

// Value returns the one column of a query's first row, or its zero value.
func Value[T any](from Source, text string, args ...any) (value T, err error) {
	first, err := First(from, func(v *T) []any { return []any{v} }, text, args...)
	if first != nil {
		value = *first
	}
	return value, err
}
