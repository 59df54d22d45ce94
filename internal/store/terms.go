package store

import (
	"context"
	"database/sql"
)

// Index replaces a case's terms, which map to their weights.
func (s *Store) Index(ctx context.Context, project, caseID string, terms map[string]float64) error {
	return s.Tx(ctx, func(tx Tx) error { return tx.Index(ctx, project, caseID, terms) })
}

// Index is Store.Index within a transaction.
func (tx Tx) Index(ctx context.Context, project, caseID string, terms map[string]float64) error {
	if _, err := tx.SQL.ExecContext(ctx, `DELETE FROM terms WHERE case_id = $1`, caseID); err != nil {
		return err
	}
	insert, err := tx.SQL.PrepareContext(ctx, `INSERT INTO terms (project, term, case_id, weight) VALUES ($1, $2, $3, $4)`)
	if err != nil {
		return err
	}
	defer insert.Close()
	for term, weight := range terms {
		if _, err := insert.ExecContext(ctx, project, term, caseID, weight); err != nil {
			return err
		}
	}
	return nil
}

// A Posting is one case that has a term.
type Posting struct {
	Case   string
	Weight float64
}

// Postings returns the cases of a project that have a term, up to a limit.
func (s *Store) Postings(ctx context.Context, project, term string, limit int) ([]Posting, error) {
	return collect(ctx, s.read, func(rows *sql.Rows, p *Posting) error { return rows.Scan(&p.Case, &p.Weight) },
		`SELECT case_id, weight FROM terms WHERE project = $1 AND term = $2 LIMIT $3`, project, term, limit)
}

// Count returns how many cases a project has.
func (s *Store) Count(ctx context.Context, project string) (n int, err error) {
	err = s.read.QueryRowContext(ctx, `SELECT COUNT(*) FROM cases WHERE project = $1`, project).Scan(&n)
	return n, err
}
