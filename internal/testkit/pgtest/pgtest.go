// Package pgtest runs a real PostgreSQL server for the tests of one package.
package pgtest

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // the driver

	"casework/internal/proc"
)

const nobody = 65534 // PostgreSQL refuses to run as root

var (
	server    = sync.OnceValues(start)
	stop      = func() {}
	databases atomic.Int64
)

// Stop ends the server, if one was started. Call it from TestMain.
func Stop() { stop() }

// Both runs a test on SQLite and on PostgreSQL, each with the address of an empty database.
func Both(t *testing.T, test func(t *testing.T, database string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, filepath.Join(t.TempDir(), "a home?", "casework.db")) })
	t.Run("postgres", func(t *testing.T) { test(t, New(t)) })
}

// New returns the URL of an empty database.
func New(t testing.TB) string {
	t.Helper()
	dir, err := server()
	if err != nil {
		t.Fatalf("start PostgreSQL: %v; run `make test` once to install it", err)
	}
	name := fmt.Sprintf("test%d", databases.Add(1))
	if err := execute(dir, "CREATE DATABASE "+name); err != nil {
		t.Fatal(err)
	}
	return address(dir, name)
}

func address(dir, database string) string {
	return "postgres://postgres@/" + database + "?host=" + url.QueryEscape(dir)
}

func execute(dir, statement string) error {
	db, err := sql.Open("pgx", address(dir, "postgres"))
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.Exec(statement)
	return err
}

func start() (dir string, err error) {
	initdb, err := exec.LookPath("initdb")
	if installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(installed) > 0 {
		initdb, err = installed[len(installed)-1], nil
	}
	if err != nil {
		return "", err
	}
	if dir, err = os.MkdirTemp("/tmp", "pgtest"); err != nil { // a socket's path must be short
		return "", err
	}
	var user *syscall.Credential
	if os.Getuid() == 0 {
		user = &syscall.Credential{Uid: nobody, Gid: nobody}
		if err := os.Chown(dir, nobody, nobody); err != nil {
			return "", err
		}
	}
	create := exec.Command(initdb, "-D", dir, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
	create.Dir, create.SysProcAttr = dir, &syscall.SysProcAttr{Credential: user}
	if out, err := create.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}

	serve := exec.Command(filepath.Join(filepath.Dir(initdb), "postgres"), "-D", dir, "-k", dir, "-h", "", "-F")
	group, err := proc.Adopt(serve, 0)
	if err != nil {
		return "", err
	}
	serve.Dir, serve.SysProcAttr.Credential = dir, user
	if err := serve.Start(); err != nil {
		return "", err
	}
	stop = func() {
		_ = serve.Process.Signal(syscall.SIGQUIT)
		_ = serve.Wait()
		group.Close()
		os.RemoveAll(dir)
	}
	return dir, await(dir)
}

func await(dir string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for {
		err := execute(dir, "SELECT 1")
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(20 * time.Millisecond):
		}
	}
}
