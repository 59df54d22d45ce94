package store

import (
	"context"
	"database/sql"
	"strings"
)

// Linked returns the cases that have a link, newest first; see cases.Case.Links.
func (s *Store) Linked(ctx context.Context, name string) ([]string, error) {
	return collect(ctx, s.read, one[string], `SELECT id FROM links JOIN cases ON id = case_id WHERE name = $1 ORDER BY created DESC`, name)
}

// A Link is one name of one case.
type Link struct{ Name, Case string }

// Links returns the links whose names start with prefix, in order.
func (s *Store) Links(ctx context.Context, prefix string) ([]Link, error) {
	return collect(ctx, s.read, func(rows *sql.Rows, l *Link) error { return rows.Scan(&l.Name, &l.Case) },
		`SELECT name, case_id FROM links WHERE name LIKE $1 ESCAPE '\' ORDER BY name, case_id`, literal(prefix)+"%")
}

// literal escapes text for LIKE.
func literal(text string) string {
	return strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`).Replace(text)
}

func (tx Tx) relink(ctx context.Context, id string, names []string) error {
	_, err := tx.SQL.ExecContext(ctx, `DELETE FROM links WHERE case_id = $1`, id)
	for _, name := range names {
		if err == nil {
			_, err = tx.SQL.ExecContext(ctx, `INSERT INTO links (name, case_id) VALUES ($1, $2)`, name, id)
		}
	}
	return err
}
