package sandbox

import _ "embed"

// launcher is the first program of every job.
//
//go:embed launcher.sh
var launcher string

// startedFile appears in the job's home once the launcher runs, which tells a failed command from a failed sandbox.
const startedFile = ".started"
