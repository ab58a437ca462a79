package sqlstore

import (
	"context"
	"database/sql"
	"strconv"
)

const defaultLimit = 100

// params collects the arguments of a query while it is put together.
type params []any

// add returns the placeholder for value.
func (p *params) add(value any) string {
	*p = append(*p, value)
	return "$" + strconv.Itoa(len(*p))
}

// limit is written into the query, so that PostgreSQL plans for it.
func limit(n int) string {
	if n <= 0 {
		n = defaultLimit
	}
	return " LIMIT " + strconv.Itoa(n)
}

// collect returns all the rows of a query.
func collect[T any](ctx context.Context, s *Store, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	rows, err := s.db.QueryContext(ctx, s.dialect.words.Replace(query), s.dialect.bind(args)...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		value, err := scan(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, value)
	}
	return all, rows.Err()
}
