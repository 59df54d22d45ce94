package engine

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/riverqueue/river/riverdriver"
)

// On SQLite River learns of new jobs by polling, which would add 25 ms to every step. Most jobs are queued by the
// process that will run them, so that process tells River at once, in the words that the poll would bring.

const insertTopic = "river_insert"

func (e *Engine) nudge(queue string) {
	select {
	case e.queued <- queue:
	default: // the poll will do
	}
}

func (e *Engine) driver() riverdriver.Driver[*sql.Tx] {
	if e.Store.Shared() {
		return e.Store.Jobs()
	}
	return nudgedDriver{e.Store.Jobs(), e.queued}
}

type nudgedDriver struct {
	riverdriver.Driver[*sql.Tx]
	queued <-chan string
}

func (d nudgedDriver) GetListener(params *riverdriver.GetListenenerParams) riverdriver.Listener {
	return nudgedListener{d.Driver.GetListener(params), d.queued}
}

type nudgedListener struct {
	riverdriver.Listener
	queued <-chan string
}

func (l nudgedListener) WaitForNotification(ctx context.Context) (*riverdriver.Notification, error) {
	polling, stop := context.WithCancel(ctx)
	nudged := make(chan string, 1)
	go func() {
		defer close(nudged)
		select {
		case queue := <-l.queued:
			nudged <- queue
			stop()
		case <-polling.Done():
		}
	}()
	notification, err := l.Listener.WaitForNotification(polling)
	stop()
	if queue, ok := <-nudged; ok && err != nil && ctx.Err() == nil {
		return &riverdriver.Notification{Topic: insertTopic, Payload: fmt.Sprintf(`{"queue":%q}`, queue)}, nil
	}
	return notification, err
}
