package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"
)

// A Setting is a small piece of the daemon's state, such as a cursor, under a key. One that was never set is zero.
type Setting[T any] string

// Pause is what an operator last said about pausing.
type Pause struct {
	On    bool      `json:"on"`
	By    string    `json:"by,omitempty"`
	Until time.Time `json:"until,omitzero"` // zero for until further notice
}

// Paused holds the work that other people or timers would start.
const Paused Setting[Pause] = "pause"

// Holds reports whether the pause is in force.
func (p Pause) Holds(now time.Time) bool { return p.On && (p.Until.IsZero() || now.Before(p.Until)) }

func (key Setting[T]) read(ctx context.Context, q querier) (value T, err error) {
	var data []byte
	if err = q.QueryRowContext(ctx, `SELECT value FROM settings WHERE key = $1`, string(key)).Scan(&data); err == nil {
		err = json.Unmarshal(data, &value)
	} else if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return value, err
}

// Get returns the setting.
func (key Setting[T]) Get(ctx context.Context, s *Store) (T, error) { return key.read(ctx, s.read) }

// GetTx is Get within a transaction.
func (key Setting[T]) GetTx(ctx context.Context, tx Tx) (T, error) { return key.read(ctx, tx.SQL) }

// Set changes the setting.
func (key Setting[T]) Set(ctx context.Context, s *Store, value T) error {
	return s.Tx(ctx, func(tx Tx) error { return key.SetTx(ctx, tx, value) })
}

// SetTx is Set within a transaction.
func (key Setting[T]) SetTx(ctx context.Context, tx Tx, value T) error {
	data, err := json.Marshal(value)
	if err == nil {
		_, err = tx.SQL.ExecContext(ctx,
			`INSERT INTO settings (key, value) VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET value = $2`, string(key), string(data))
	}
	return err
}

// Once runs change in a transaction, unless that was done under this key before. An empty key is always new.
func (s *Store) Once(ctx context.Context, key string, at time.Time, change func(Tx) error) error {
	return s.Tx(ctx, func(tx Tx) error {
		if key != "" {
			if isNew, err := tx.receive(ctx, key, "", "Once", "{}", at); !isNew {
				return err
			}
		}
		return change(tx)
	})
}
