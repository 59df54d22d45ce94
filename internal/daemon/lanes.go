package daemon

import (
	"sync"
	"time"

	"casework/internal/engine"
)

// lanes runs one piece of work at a time in each lane, and several lanes at once, so that a slow one holds no other up.
type lanes struct {
	width int
	freed *engine.Bell

	mu      sync.Mutex
	busy    map[string]bool
	running sync.WaitGroup
}

// pass looks for work, and starts it. No lane ends between the looking and the starting, so nothing starts twice.
func (l *lanes) pass(look func(start func(lane string, urgent bool, work func())) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.busy == nil {
		l.busy = map[string]bool{}
	}
	return look(func(lane string, urgent bool, work func()) {
		if l.busy[lane] || len(l.busy) >= l.width && !urgent {
			return
		}
		l.busy[lane] = true
		l.running.Go(func() {
			work()
			l.mu.Lock()
			delete(l.busy, lane)
			l.mu.Unlock()
			l.freed.Ring()
		})
	})
}

// backoff returns when to try again after this many failures.
func (d *daemon) backoff(failures int) time.Time {
	return d.Now().Add(min(d.Config.Serve.Glance()<<min(failures, 16), 5*time.Minute))
}
