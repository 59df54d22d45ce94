package store

import (
	"context"
	"database/sql"
	"encoding/json"

	"casework/internal/cases"
)

// Notify adds notices to a case that this transaction has saved. With send, they also enter the outbox.
func (tx Tx) Notify(ctx context.Context, caseID string, notices []cases.Notice, send bool) error {
	for _, notice := range notices {
		data, err := json.Marshal(notice)
		if err != nil {
			return err
		}
		if _, err := tx.SQL.ExecContext(ctx, `INSERT INTO notices (case_id, n, unsent, notice) VALUES ($1, $2, $3, $4)`,
			caseID, notice.N, flag(send), string(data)); err != nil {
			return err
		}
	}
	return nil
}

func scanNotice(rows *sql.Rows, notice *cases.Notice) error {
	var data sql.RawBytes
	if err := rows.Scan(&data); err != nil {
		return err
	}
	return json.Unmarshal(data, notice)
}

// Notices returns a case's notices in order, without the first `after` of them.
func (s *Store) Notices(ctx context.Context, caseID string, after int) ([]cases.Notice, error) {
	return collect(ctx, s.read, scanNotice, `SELECT notice FROM notices WHERE case_id = $1 AND n > $2 ORDER BY n`, caseID, after)
}

// Outbox returns the cases that have notices to send.
func (s *Store) Outbox(ctx context.Context) ([]string, error) {
	return collect(ctx, s.read, one[string], `SELECT DISTINCT case_id FROM notices WHERE unsent = 1`)
}

// Unsent returns a case's notices that are in the outbox, in order.
func (s *Store) Unsent(ctx context.Context, caseID string) ([]cases.Notice, error) {
	return collect(ctx, s.read, scanNotice, `SELECT notice FROM notices WHERE case_id = $1 AND unsent = 1 ORDER BY n`, caseID)
}

// Sent takes a case's notices out of the outbox, up to and with the nth.
func (s *Store) Sent(ctx context.Context, caseID string, n int) error {
	_, err := s.write.ExecContext(ctx, `UPDATE notices SET unsent = 0 WHERE case_id = $1 AND n <= $2 AND unsent = 1`, caseID, n)
	return err
}
