package store

import "github.com/airdress/airdress/internal/query"

// Setting returns a value that belongs to the whole operator, or "".
func (q Queries) Setting(name string) (string, error) {
	return query.Value[string](q.sql, `SELECT value FROM settings WHERE name = ?`, name)
}

// SetSetting stores one.
func (q Queries) SetSetting(name, value string) error {
	return q.sql.Exec(`INSERT INTO settings VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value`, name, value)
}

// DeleteSetting deletes one, if it exists.
func (q Queries) DeleteSetting(name string) error {
	return q.sql.Exec(`DELETE FROM settings WHERE name = ?`, name)
}

const publicURL = "public_url"

// PublicURL returns the address at which the operator last served, or "".
func (q Queries) PublicURL() (string, error) { return q.Setting(publicURL) }

// SetPublicURL stores that address.
func (q Queries) SetPublicURL(url string) error { return q.SetSetting(publicURL, url) }
