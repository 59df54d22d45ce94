package store

import (
	"context"
	"database/sql"
	"encoding/json"

	"casework/internal/cases"
)

// Notify adds notices to a case that this transaction has saved.
func (tx Tx) Notify(ctx context.Context, caseID string, notices []cases.Notice) error {
	for _, notice := range notices {
		data, err := json.Marshal(notice)
		if err != nil {
			return err
		}
		if _, err := tx.SQL.ExecContext(ctx,
			`INSERT INTO notices (case_id, n, notice) VALUES ($1, $2, $3)`, caseID, notice.N, string(data)); err != nil {
			return err
		}
	}
	return nil
}

// Notices returns a case's notices in order, without the first `after` of them.
func (s *Store) Notices(ctx context.Context, caseID string, after int) ([]cases.Notice, error) {
	return collect(ctx, s.read, func(rows *sql.Rows, notice *cases.Notice) error {
		var data sql.RawBytes
		if err := rows.Scan(&data); err != nil {
			return err
		}
		return json.Unmarshal(data, notice)
	}, `SELECT notice FROM notices WHERE case_id = $1 AND n > $2 ORDER BY n`, caseID, after)
}
