package store

import (
	"github.com/airdress/airdress/internal/query"
	"github.com/airdress/airdress/internal/sqlitefile"
)

// Size returns the bytes that the database takes, without its write-ahead log.
func (s *Store) Size() (int64, error) {
	if _, isFile := s.database.(*file); isFile {
		return query.Value[int64](s.sql, `SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`)
	}
	return query.Value[int64](s.sql, `SELECT pg_database_size(current_database())`)
}

// ErrInUse means that Shrink must be called again once a reader is done.
var ErrInUse = sqlitefile.ErrInUse

// Shrink takes one bounded step in giving a file's free space back to the disk, and reports
// whether another is due. PostgreSQL sees to its own.
func (s *Store) Shrink() (more bool, err error) {
	f, isFile := s.database.(*file)
	if !isFile {
		return false, nil
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	more, err = sqlitefile.Shrink(f.conn)
	if f.uncut = f.uncut || more; f.uncut && !more && err == nil {
		err = sqlitefile.Cut(f.conn)
		f.uncut = err != nil
	}
	return more, err
}
