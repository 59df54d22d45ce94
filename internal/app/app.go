// Package app puts casework together, and offers what an operator can ask of it. The command line is one way in.
package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"casework/internal/agent"
	"casework/internal/cases"
	"casework/internal/config"
	"casework/internal/engine"
	"casework/internal/fix"
	"casework/internal/gateway"
	"casework/internal/home"
	"casework/internal/investigate"
	"casework/internal/logs"
	"casework/internal/sandbox"
	"casework/internal/store"
	"casework/internal/turn"
	"casework/internal/workspace"
)

// Options say which casework to open. All but Home may be left out.
type Options struct {
	Home   home.Home
	Config *config.Config
	// ConfigFile is where Config came from. No sandbox may read it.
	ConfigFile string
	Agent      agent.Agent // in place of the configured one
	Now        func() time.Time
	Daemon     bool
}

// LoadConfig reads the file at path. With no path it reads the home's, if there is one.
func LoadConfig(h home.Home, path string) (*config.Config, string, error) {
	if path == "" {
		path = h.Path("casework.yaml")
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			cfg := config.Default()
			return &cfg, path, nil
		}
	}
	cfg, err := config.Load(path)
	return &cfg, path, err
}

// An App is casework, open on one home.
type App struct {
	Options
	Store  *store.Store
	Engine *engine.Engine
	Log    *slog.Logger

	workspace   *workspace.Workspace
	runner      *turn.Runner
	investigate *investigate.Steps
	fix         *fix.Steps
	closers     []func()
}

// Open opens casework. The caller must close it.
func Open(ctx context.Context, o Options) (_ *App, err error) {
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.Agent == nil {
		o.Agent = NewAgent(o.Config.Agent)
	}
	a := &App{Options: o}
	defer func() {
		if err != nil {
			a.Close()
		}
	}()

	files := logs.Open(o.Home.Path("logs"))
	a.Log, a.closers = files.System, append(a.closers, files.Close)
	if a.Store, err = store.Open(ctx, o.Home.Path("casework.db")); err != nil {
		return nil, err
	}
	a.closers = append(a.closers, a.Store.Close)
	tools, err := gateway.Start()
	if err != nil {
		return nil, fmt.Errorf("start the tool gateway: %w", err)
	}
	a.workspace = workspace.New(o.Home, o.Config)
	a.closers = append(a.closers, tools.Close, a.workspace.Close)

	a.runner = &turn.Runner{Home: o.Home, Store: a.Store, Config: o.Config, Agent: o.Agent, Gateway: tools, Now: o.Now, Log: files.Agent}
	a.investigate = &investigate.Steps{Runner: a.runner, Workspace: a.workspace}
	a.fix = &fix.Steps{Runner: a.runner, Workspace: a.workspace, Sandbox: a.sandbox()}
	a.Engine, err = engine.New(ctx, engine.Options{
		Home: o.Home, Store: a.Store, Config: o.Config, Work: a.work, Now: o.Now, Log: a.Log, Daemon: o.Daemon,
	})
	if err != nil {
		return nil, err
	}
	a.closers = append(a.closers, a.Engine.Close)
	return a, nil
}

func (a *App) sandbox() *sandbox.Sandbox {
	hidden := []string{a.Home.Path()}
	if a.ConfigFile != "" {
		hidden = append(hidden, a.ConfigFile)
	}
	return sandbox.New(sandbox.Options{Off: a.Config.Sandbox == "off", Hidden: hidden})
}

// Close interrupts whatever runs, and frees the rest.
func (a *App) Close() {
	for i := len(a.closers) - 1; i >= 0; i-- {
		a.closers[i]()
	}
}

type step func(context.Context, *cases.Case) (cases.Event, error)

func (a *App) work(ctx context.Context, c *cases.Case) (cases.Event, error) {
	run := map[cases.StepKind]step{
		cases.Kickoff:    a.investigate.Kickoff,
		cases.Round:      a.investigate.Round,
		cases.Review:     a.investigate.Review,
		cases.WriteUp:    a.investigate.WriteUp,
		cases.Prepare:    a.fix.Prepare,
		cases.Plan:       a.fix.Plan,
		cases.PlanReview: a.fix.PlanReview,
		cases.WritePlan:  a.fix.WritePlan,
		cases.Edit:       a.fix.Edit,
		cases.Prove:      a.fix.Prove,
		cases.DiffReview: a.fix.DiffReview,
		cases.Deliver:    a.fix.Deliver,
		cases.Tidy:       a.fix.Tidy,
	}[c.Step.Kind]
	if err := a.runner.Settle(ctx, c); err != nil {
		return nil, err
	}
	event, err := run(ctx, c)
	if err != nil || !c.Step.Kind.Slow() { // the case is about to wait, or to end
		a.investigate.Forget(c)
	}
	if c.Step.Kind == cases.WriteUp || c.Step.Kind == cases.Tidy {
		if err := a.workspace.Prune(a.Now()); err != nil {
			a.Log.Error("remove old checkouts", "error", err)
		}
	}
	return event, err
}
