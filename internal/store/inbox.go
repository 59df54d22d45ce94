package store

import (
	"context"
	"encoding/json"
	"reflect"
	"time"

	"casework/internal/cases"
)

// Receive stores an event under its key. It reports false if that key was received before.
func (tx Tx) Receive(ctx context.Context, key, caseID string, event cases.Event, at time.Time) (bool, error) {
	if done, ok := event.(cases.Done); ok {
		event = done.Result
	}
	payload, err := json.Marshal(event)
	if err != nil {
		return false, err
	}
	return tx.inserted(ctx,
		`INSERT INTO inbox (key, case_id, at, kind, payload) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
		key, caseID, at.UnixMilli(), reflect.TypeOf(event).Name(), string(payload))
}
