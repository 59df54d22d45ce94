// Package proc runs child processes that cannot outlive their job, even when casework is killed with SIGKILL.
package proc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// The keeper leads the process group. Its standard input is a pipe from casework, so it wakes however casework ends.
// SIGTERM comes first, because an agent saves its conversation and cost on it.
const keeper = `trap '' INT TERM HUP; read _; kill -TERM 0; sleep 1; kill -KILL 0`

// A Group is a process group that ends with Close, or with casework.
type Group struct {
	keeper *exec.Cmd
	alive  *os.File
}

// Adopt prepares cmd, which has not started, to run in a new Group. If cmd has a context, its end interrupts the
// group, and kills cmd after grace.
func Adopt(cmd *exec.Cmd, grace time.Duration) (*Group, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	g := &Group{keeper: exec.Command("/bin/sh", "-c", keeper), alive: w}
	g.keeper.Stdin = r
	g.keeper.Env = []string{"PATH=/usr/bin:/bin"}
	g.keeper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := g.keeper.Start(); err != nil {
		w.Close()
		return nil, fmt.Errorf("start a process group: %w", err)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.keeper.Process.Pid}
	cmd.WaitDelay = grace
	if cmd.Cancel != nil {
		cmd.Cancel = func() error { return g.signal(syscall.SIGINT) }
	}
	return g, nil
}

func (g *Group) signal(s syscall.Signal) error { return syscall.Kill(-g.keeper.Process.Pid, s) }

// Close kills whatever is left of the group.
func (g *Group) Close() {
	_ = g.signal(syscall.SIGKILL) // fails only when the group is gone already
	_ = g.keeper.Wait()
	g.alive.Close()
}

// Run runs cmd to its end, and then kills what it left behind.
func Run(cmd *exec.Cmd, grace time.Duration) error {
	g, err := Adopt(cmd, grace)
	if err != nil {
		return err
	}
	defer g.Close()
	// ErrWaitDelay: cmd succeeded, and only a background child held its output open.
	if err := cmd.Run(); !errors.Is(err, exec.ErrWaitDelay) {
		return err
	}
	return nil
}
