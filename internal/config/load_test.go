package config_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"casework/internal/config"
)

func load(t *testing.T, source string) (config.Config, string, error) {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, "casework.yaml")
	if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := config.Load(path)
	return c, dir, err
}

func TestAFileThatSaysNothingGivesTheDefaults(t *testing.T) {
	for _, source := range []string{"", "# later\n", "---\n", "\xef\xbb\xbf\r\n", "limits:\n", "agent:\n  # model: opus\n"} {
		want := config.Default()
		c, dir, err := load(t, source)
		if want.Dir = dir; err != nil || !reflect.DeepEqual(c, want) {
			t.Errorf("%q: got %+v, %v", source, c, err)
		}
	}
}

func TestLoad(t *testing.T) {
	t.Setenv("TEAM_HEADER", `a: "b" # c`)
	c, dir, err := load(t, "\xef\xbb\xbf"+strings.ReplaceAll(`sandbox: off
investigation: {time: 5m}
projects:
  pay:
    sop: pay/SOP.md
    snapshot: ["echo $${HOME}"]
    repos:
      api: {url: ../api}
      web: {url: "git@example.test:pay/web.git"}
    mcp:
      logs:
        url: http://127.0.0.1:1
        allow: ["*"]
        headers:
          X-Team: ${TEAM_HEADER}
`, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	pay := c.Projects["pay"]
	got := []string{c.Sandbox, pay.SOP, pay.Snapshot[0], pay.Repos["api"].URL, pay.Repos["web"].URL, pay.MCP["logs"].Headers["X-Team"]}
	want := []string{
		"off", filepath.Join(dir, "pay/SOP.md"), "echo ${HOME}", filepath.Join(dir, "../api"),
		"git@example.test:pay/web.git", `a: "b" # c`,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if c.Investigation.Time != 5*time.Minute || c.Investigation.Rounds != 20 {
		t.Errorf("one key should leave its neighbours at their defaults: %+v", c.Investigation)
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	for source, want := range map[string]string{
		"agent:\n  modle: opus\n":                        `casework.yaml:2: unknown key "modle"`,
		"agent:\n\n  model: ${NO_SUCH_VARIABLE}\n":       "casework.yaml:3: the environment variable NO_SUCH_VARIABLE is not set",
		"limits:\n  agents: 0\n":                         "casework.yaml:2: limits.agents must be more than 0",
		"limits:\n  agents: many\n":                      "casework.yaml:2:",
		"limits:\n  silence: 10\n":                       "casework.yaml:2:",
		"limits:\n  silence: soon\n":                     "casework.yaml:2:",
		"agent:\n  models: {reviwer: opus}\n":            "casework.yaml:2: agent.models.reviwer must be one of",
		"projects:\n  a:\n    repos:\n      api: {}\n":   "casework.yaml:4: projects.a.repos.api needs a url",
		"projects:\n  ../a: {}\n":                        "casework.yaml:2: projects.../a must be named",
		"sandbox: on\nsandbox: off\n":                    "casework.yaml:2:",
		"sandbox: on\n---\nsandbox: off\n":               "casework.yaml:3: a second YAML document",
		"projects:\n  a:\n    mcp:\n      x: {url: h}\n": "casework.yaml:4: projects.a.mcp.x needs an allow list",
	} {
		if _, _, err := load(t, source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", source, err, want)
		}
	}
}
