// Package demo holds a small repository with a real bug, its ticket, and a scripted agent that solves it.
package demo

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"casework/internal/agent"
	"casework/internal/agent/replay"
	"casework/internal/app"
	"casework/internal/git"
	"casework/internal/home"
)

// Title is the first line of the ticket.
const Title = "Orders of exactly 100 get no discount"

const ticket = Title + `

A customer bought two items at 50.00 and was charged the full 100.00. Our pricing page promises 10% off from 100.
Her order is A-1043. Another order of hers, for 120.00, did get the discount. The checkout log is attached.`

// Each folder of shop holds the files of one commit. They end in .txt so that Go leaves them alone.
//
//go:embed shop script app.log
var files embed.FS

var commits = []struct{ folder, date, message string }{
	{"shop/1", "2026-02-03T10:00:00Z", "Give 10% off orders from 100.00"},
	{"shop/2", "2026-03-09T15:30:00Z", "Move discounts into a table of tiers"},
}

// Agent returns the scripted agent.
func Agent() (agent.Agent, error) {
	script, err := fs.Sub(files, "script")
	if err != nil {
		return nil, err
	}
	return replay.New(script)
}

// Unpack writes the repository and the log into dir, and returns the request that opens the case.
func Unpack(ctx context.Context, dir string) (app.Request, error) {
	if _, err := exec.LookPath("go"); err != nil {
		return app.Request{}, errors.New("the demo's repository is written in Go; install Go, or put it on the PATH")
	}
	shop := filepath.Join(dir, "shop")
	if err := runGit(ctx, dir, "", "init", "--initial-branch=main", "shop"); err != nil {
		return app.Request{}, err
	}
	for _, commit := range commits {
		names, _ := fs.Glob(files, commit.folder+"/*")
		for _, name := range names {
			if err := unpack(name, shop); err != nil {
				return app.Request{}, err
			}
		}
		if err := runGit(ctx, shop, "", "add", "."); err != nil {
			return app.Request{}, err
		}
		if err := runGit(ctx, shop, commit.date, "commit", "-m", commit.message); err != nil {
			return app.Request{}, err
		}
	}
	return app.Request{Text: ticket, Repos: []string{shop}, Attachments: []string{filepath.Join(dir, "app.log")}}, unpack("app.log", dir)
}

func unpack(name, dir string) error {
	content, err := files.ReadFile(name)
	if err != nil {
		return err
	}
	return home.Folder(dir).Write(strings.TrimSuffix(filepath.Base(name), ".txt"), string(content))
}

// runGit runs git with none of the user's settings, so that the repository is the same everywhere.
func runGit(ctx context.Context, dir, date string, args ...string) error {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "user.name=Shop team", "-c", "user.email=shop@example.com"}, args...)...)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_DATE=" + date, "GIT_COMMITTER_DATE=" + date}
	if out, err := cmd.CombinedOutput(); errors.Is(err, exec.ErrNotFound) {
		return git.ErrNoGit
	} else if err != nil {
		return fmt.Errorf("git %s: %w: %s", args[0], err, out)
	}
	return nil
}
