package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/airdress/airdress/internal/fault"
)

const connectTimeout = 5 * time.Second

// parse reads a URL. No error quotes any of it, since it may hold a password.
func parse(url string) (*pgxpool.Config, error) {
	malformed := fault.New(fault.Usage, "the database's address is not a valid PostgreSQL URL").
		WithHint("write it like postgres://USER:PASSWORD@HOST:5432/NAME, with any @ / ? # or %% in the password percent-encoded")
	scheme, rest, _ := strings.Cut(strings.TrimSpace(url), "://")
	if scheme = strings.ToLower(scheme); scheme != "postgres" && scheme != "postgresql" {
		return nil, malformed
	}
	// Part of such a password would pass for the name of a host or a database, which errors show.
	if at := strings.LastIndex(rest, "@"); at >= 0 && strings.ContainsAny(rest[:at], "@/?#") {
		return nil, malformed
	}
	config, err := pgxpool.ParseConfig(scheme + "://" + rest)
	if file, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return nil, fault.New(fault.Usage, "the database's URL names a file that cannot be read: %v", file)
	} else if err != nil {
		return nil, malformed
	}
	c := config.ConnConfig
	c.ConnectTimeout = cmp.Or(c.ConnectTimeout, connectTimeout)
	c.RuntimeParams["application_name"] = cmp.Or(c.RuntimeParams["application_name"], "airdress")
	// Of several hosts it takes the primary, and a standby would answer from the past.
	c.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	return config, nil
}

// settings hold for each session, whatever the server, the role or the URL say.
const settings = `
-- A commit is answered only once it is on disk, also that of any synchronous standby.
SELECT set_config('synchronous_commit', CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, FALSE);
-- A replica that freezes or vanishes loses its locks.
SET idle_in_transaction_session_timeout = '10s';
SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 3; SET tcp_keepalives_count = 3; SET tcp_user_timeout = 20000;
-- Each query has an index, and is planned once, perhaps while its table is still empty.
SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET jit = off`

// prepare sets a new session up, and refuses one that would acknowledge what is not on disk.
func prepare(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if _, err := conn.Exec(ctx, settings); err != nil {
		return err
	}
	var syncs bool
	err := conn.QueryRow(ctx, `SELECT current_setting('fsync')::boolean`).Scan(&syncs)
	if err == nil && !syncs {
		return fault.New(fault.Refused, "%s runs with fsync off, so a power cut could lose acknowledged writes", describe(conn.Config())).
			WithHint("set fsync = on in its postgresql.conf")
	}
	return err
}

func describe(c *pgx.ConnConfig) string {
	return fmt.Sprintf("the database %q at %s", cmp.Or(c.Database, c.User), net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port))))
}

// passes reports whether a server refuses only for now, as while it starts or is full. Those are SQLSTATE classes 08, 53 and 57.
func passes(refusal *pgconn.PgError) bool {
	return slices.ContainsFunc([]string{"08", "53", "57"}, func(class string) bool { return strings.HasPrefix(refusal.Code, class) })
}

// explain puts a failure to connect in one sentence.
func explain(c *pgx.ConnConfig, err error) error {
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known
	}
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	if refused && !passes(refusal) {
		return fault.New(fault.Refused, "cannot use %s: %s", describe(c), refusal.Message).
			WithHint("check the URL's user, password and database, and that the user may create tables there")
	}
	cause := err.Error()
	if refused {
		cause = refusal.Message
	} else if dial, ok := errors.AsType[*net.OpError](err); ok {
		cause = dial.Err.Error()
	} else if connect, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		cause, _, _ = strings.Cut(connect.Unwrap().Error(), "\n")
	}
	return fault.New(fault.Unreachable, "cannot reach %s: %s", describe(c), cause).
		WithHint("check that PostgreSQL is running there, and the URL's host and port")
}
