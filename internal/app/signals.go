package app

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"casework/internal/cases"
	"casework/internal/store"
)

// A Handler deals with one kind of signal. It may be called again for the same one, so all that it does goes under the
// signal's key. After an error it is, with growing pauses, and the rest of the signal's lane waits.
type Handler func(context.Context, store.Signal) error

// ErrHold, from a Handler, keeps the signal until the pause ends.
var ErrHold = errors.New("held by the pause")

// Signal stores a signal with its payload, for the daemon to handle. One whose key is known already is dropped.
func (a *App) Signal(ctx context.Context, signal store.Signal, payload any) error {
	defer a.Signalled.Ring()
	return a.Store.Tx(ctx, func(tx store.Tx) error { return a.signalTx(ctx, tx, signal, payload) })
}

func (a *App) signalTx(ctx context.Context, tx store.Tx, signal store.Signal, payload any) (err error) {
	if signal.Payload, err = json.Marshal(payload); err != nil {
		return err
	}
	if signal.At.IsZero() {
		signal.At = a.Now()
	}
	return tx.Signal(ctx, signal)
}

// An Announcement is a message for the operator that belongs to no case.
type Announcement struct {
	Project string `json:"project,omitempty"` // whose operator
	Text    string `json:"text"`
	URL     string `json:"url,omitempty"` // never from a model
	// Warn also marks the project's newest ticket, since its investigation may be missing something.
	Warn bool `json:"warn,omitempty"`
}

// Announcements is the kind of signal that carries one.
const Announcements = "announcement"

// Announce tells the operator something, once for each key.
func (a *App) Announce(ctx context.Context, key string, announcement Announcement) error {
	defer a.Signalled.Ring()
	return a.Store.Tx(ctx, func(tx store.Tx) error { return a.AnnounceTx(ctx, tx, key, announcement) })
}

// AnnounceTx is Announce within a transaction.
func (a *App) AnnounceTx(ctx context.Context, tx store.Tx, key string, announcement Announcement) error {
	return a.signalTx(ctx, tx, store.Signal{Key: "announce/" + key, Kind: Announcements, Lane: Announcements + "/" + announcement.Project}, announcement)
}

// Paused reports whether an operator has paused the work that other people and timers would start.
func (a *App) Paused(ctx context.Context) (bool, error) {
	pause, err := store.Paused.Get(ctx, a.Store)
	return pause.Holds(a.Now()), err
}

// Pause starts a pause, of no set length if that is 0, or with on false ends it. It acts once for each key.
func (a *App) Pause(ctx context.Context, key, by string, on bool, length time.Duration) error {
	pause := store.Pause{On: on, By: by}
	if length > 0 {
		pause.Until = a.Now().Add(length)
	}
	defer a.Signalled.Ring()
	return a.Store.Once(ctx, key, a.Now(), func(tx store.Tx) error { return store.Paused.SetTx(ctx, tx, pause) })
}

// Held returns how many signals and cases wait for the pause to end.
func (a *App) Held(ctx context.Context) (signals, held int, err error) {
	waiting, err := a.Store.Signals(ctx, store.SignalHeld)
	ids, failure := a.Store.Linked(ctx, cases.HeldLink)
	return len(waiting), len(ids), errors.Join(err, failure)
}

// Release starts whatever a pause has held, if that pause is over.
func (a *App) Release(ctx context.Context) error {
	signals, held, err := a.Held(ctx)
	if signals+held == 0 || err != nil {
		return err
	}
	if paused, err := a.Paused(ctx); paused || err != nil {
		return err
	}
	ids, err := a.Store.Linked(ctx, cases.HeldLink)
	for _, id := range ids {
		err = errors.Join(err, a.Engine.Submit(ctx, "", id, cases.Unpaused{}))
	}
	return errors.Join(err, a.Store.Release(ctx))
}
