package daemon

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"time"

	"casework/internal/cases"
	"casework/internal/store"
)

// pumpOutbox brings each case's notices to the operator, in order. One that cannot be sent waits, and the case goes on.
func (d *daemon) pumpOutbox(ctx context.Context) {
	type setback struct {
		failures int
		until    time.Time
	}
	var setbacks sync.Map
	pool := &lanes{width: 8, freed: &d.Engine.Changed}
	defer pool.running.Wait()
	d.Lead(ctx, "send notices", d.Config.Serve.Glance(), &d.Engine.Changed, func(ctx context.Context) error {
		return pool.pass(func(start func(string, bool, func())) error {
			ids, err := d.Store.Outbox(ctx)
			for _, id := range ids {
				stored, _ := setbacks.Load(id)
				last, _ := stored.(setback)
				if last.until.After(d.Now()) {
					continue
				}
				start(id, false, func() {
					setbacks.Delete(id)
					if err := d.send(ctx, id); err != nil {
						d.LogFailure(ctx, "send notices", err, "case", id)
						setbacks.Store(id, setback{last.failures + 1, d.backoff(last.failures)})
					}
				})
			}
			return err
		})
	})
}

func (d *daemon) send(ctx context.Context, id string) error {
	notices, err := d.Store.Unsent(ctx, id)
	if len(notices) == 0 || err != nil {
		return err
	}
	last := notices[len(notices)-1].N
	c, err := d.Store.Case(ctx, id)
	if err != nil {
		return err
	}
	notices = slices.DeleteFunc(notices, func(n cases.Notice) bool { return n.Shared && d.toldByAnother(ctx, c, n) })
	for _, messenger := range d.messengers {
		if err := messenger.Tell(ctx, c, notices); err != nil {
			return err
		}
	}
	return d.Store.Sent(ctx, id, last)
}

// toldByAnother reports whether another case has just told this project's operator the same, as all do when a sign-in
// expires. In doubt it has not.
func (d *daemon) toldByAnother(ctx context.Context, c *cases.Case, n cases.Notice) bool {
	type teller struct {
		Case string
		At   time.Time
	}
	audience := fmt.Sprint(d.Config.OperatorsOf(c.Project), n.Text)
	key := store.Setting[teller](fmt.Sprintf("told/%.8x", sha256.Sum256([]byte(audience))))
	var first teller
	err := d.Store.Tx(ctx, func(tx store.Tx) (err error) {
		if first, err = key.GetTx(ctx, tx); err != nil || n.At.Sub(first.At) < time.Hour {
			return err
		}
		first = teller{c.ID, n.At}
		return key.SetTx(ctx, tx, first)
	})
	return err == nil && first.Case != c.ID
}
