package daemon

import (
	"runtime"
	"runtime/debug"
	"time"
)

const quietAfter = 10 * time.Second

// shrinkWhenQuiet gives freed memory back once busy has not been called for a while. Go does that slowly by itself, and
// a daemon is idle for most of its life.
func shrinkWhenQuiet() (busy func()) {
	timer := time.AfterFunc(quietAfter, func() {
		runtime.GC() // pooled buffers outlast one collection
		debug.FreeOSMemory()
	})
	return func() { timer.Reset(quietAfter) }
}
