// Package e2e runs whole scenarios on the built binary, with the real Claude Code CLI, git and sandbox. Only the model
// is scripted, so these tests show that the machinery works and say nothing of a model's accuracy.
//
// A test makes a world, changes what one role says, and types commands:
//
//	w := newWorld(t)
//	w.on(reviewer, says(review(report.Critical, "D6")), usual)
//	c := w.investigate().exits(0).kase()
//	w.json("approve", c.ID).exits(0)
//
// world_test.go has the world, command_test.go runs the binary, roles_test.go scripts the model, and shop_test.go has
// the bug and the honest answers to it. daemon_test.go runs `casework serve`, and puts the shop on a forge.
package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	_ "casework/internal/cli" // so that a change to the product voids a cached result
)

// binary is the casework under test.
var binary string

func TestMain(m *testing.M) {
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) error {
	dir, err := os.MkdirTemp("", "casework-e2e-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "casework")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "../cmd/casework").CombinedOutput(); err != nil {
		return fmt.Errorf("build casework: %w\n%s", err, out)
	}
	// A scenario waits for part of its time, so one for each core would leave cores idle. -parallel still overrides this.
	if err := flag.Set("test.parallel", fmt.Sprint(runtime.GOMAXPROCS(0)+2)); err != nil {
		return err
	}
	m.Run()
	return nil
}
