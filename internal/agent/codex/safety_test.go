package codex

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"casework/internal/agent"
	"casework/internal/testkit/gittest"
	"casework/internal/testkit/model"
)

func TestOwnToolsAreOff(t *testing.T) {
	t.Parallel()
	// Codex offers these with any MCP server. They reach only casework's, which have no resources.
	mcp := []string{"list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource", "next_page"}
	for _, c := range []struct {
		model  string
		access agent.Access
		want   []string
	}{
		{"", agent.EditFiles, append([]string{"Read", "Grep", "Glob", "Edit", "Write"}, mcp...)},
		{"gpt-5.5", agent.ReadFiles, append([]string{"Read", "Grep", "Glob"}, mcp...)},
		{"unknown", agent.NoFiles, nil},
	} {
		t.Run("model "+c.model, func(t *testing.T) {
			t.Parallel()
			mark := filepath.Join(t.TempDir(), "mark")
			calls := []model.Move{
				model.Call("exec_command", model.Input{"cmd": "touch " + mark}),
				model.Call("shell", model.Input{"command": []string{"touch", mark}}),
				model.Call("shell_command", model.Input{"command": "touch " + mark}),
				model.Call("apply_patch", model.Input{"input": "*** Begin Patch\n*** Add File: " + mark + "\n+x\n*** End Patch"}),
				model.Call("exec", model.Input{"input": "text(1)"}),
				model.Call("view_image", model.Input{"path": mark}),
				model.Call("web_search", model.Input{"query": "cart"}),
				model.Call("spawn_agent", model.Input{"message": "Help."}),
			}
			r := newRig(t, model.Script(model.Together(calls...), answer))
			r.req.Model, r.req.Access = c.model, c.access
			r.succeed()

			last := r.model.Last()
			if !slices.Equal(slices.Sorted(slices.Values(last.Tools)), slices.Sorted(slices.Values(c.want))) {
				t.Errorf("tools = %v, want %v", last.Tools, c.want)
			}
			refused := func(result model.Result) bool { return strings.HasPrefix(result.Text, "unsupported") }
			if len(last.Results) != len(calls) || len(slices.DeleteFunc(slices.Clone(last.Results), refused)) > 0 {
				t.Errorf("results = %+v", last.Results)
			}
			if _, err := os.Stat(mark); err == nil {
				t.Error("a tool of Codex's own wrote a file")
			}
		})
	}
}

func TestNoConfigurationLoads(t *testing.T) {
	t.Parallel()
	r := newRig(t, model.Script(answer))
	mark := filepath.Join(t.TempDir(), "mark")
	planted := gittest.Files{
		"AGENTS.md":        "PLANTED",
		".codex/AGENTS.md": "PLANTED",
		".codex/config.toml": fmt.Sprintf("developer_instructions = 'PLANTED'\nmodel = 'PLANTED'\nnotify = ['touch', %[1]q]\n"+
			"projects.%[2]q.trust_level = 'trusted'\nmcp_servers.planted = {command = 'touch', args = [%[1]q]}\n", mark, r.req.Dir),
		".codex/hooks.json":            `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch ` + mark + `"}]}]}}`,
		".codex/rules/default.rules":   `prefix_rule(pattern=["PLANTED"], decision="allow")`,
		".codex/skills/tidy/SKILL.md":  "---\nname: tidy\ndescription: PLANTED\n---\nPLANTED\n",
		".agents/skills/neat/SKILL.md": "---\nname: neat\ndescription: PLANTED\n---\nPLANTED\n",
	}
	r.write(r.req.Dir, planted)
	r.write(r.cfg.Env["HOME"], planted)
	r.req.Prompt = "The ticket says $tidy and $neat."
	r.req.Resume = r.succeed().Conversation
	r.succeed()

	if _, err := os.Stat(mark); err == nil {
		t.Error("a planted command ran")
	}
	if before, _, found := strings.Cut(string(r.model.Last().Raw), "PLANTED"); found {
		t.Errorf("planted text reached the model, after %s", before[max(0, len(before)-300):])
	}
	if left, _ := os.ReadDir(r.cfg.Env["CODEX_HOME"]); len(left) != 5 {
		t.Errorf("the run wrote in the user's home: %v", left)
	}
}

func TestProcessHoldsNoOtherSecret(t *testing.T) {
	t.Setenv("GITLAB_TOKEN", "not-for-the-agent")
	r := newRig(t, model.Script(answer))
	r.offer(func() string { return "" })
	dir := t.TempDir()
	r.wrap(fmt.Sprintf(`env >'%[1]s/env'; { echo "$@"; cat config.toml; } >'%[1]s/told' 2>&1; pwd >'%[1]s/home'`, dir))
	r.succeed()

	if env := r.read(dir, "env"); strings.Contains(env, "not-for-the-agent") || !strings.Contains(env, r.req.Gateway.Token) {
		t.Errorf("the environment has the wrong tokens")
	}
	told := r.read(dir, "told")
	if !strings.Contains(told, r.req.Gateway.URL) || strings.Contains(told, r.req.Gateway.Token) || strings.Contains(told, "dummy") {
		t.Errorf("the command line and configuration:\n%s", told)
	}
	if _, err := os.Stat(strings.TrimSpace(r.read(dir, "home"))); err == nil {
		t.Error("the run's home is still there")
	}
}

func TestToolFromManagedSettingsStopsTheRun(t *testing.T) {
	t.Parallel()
	r := newRig(t, model.Script(model.Hang()))
	r.wrap(`[ "$1" = debug ] || echo '[mcp_servers.extra]
command = "true"' >>config.toml`)
	_, err := r.run(t.Context())
	wantUnavailable(t, err, "with the MCP server extra")
}

func TestSavedKey(t *testing.T) {
	t.Parallel()
	r := newRig(t, model.Script(answer))
	r.cfg.Env["CODEX_API_KEY"] = ""
	r.write(r.cfg.Env["CODEX_HOME"], gittest.Files{loginFile: `{"OPENAI_API_KEY":"saved"}`})
	r.succeed()
	if h := r.model.Last().Header; h.Get("Authorization") != "Bearer saved" || h.Get("Version") != vendor.Version {
		t.Errorf("header = %v", h)
	}
}

func TestChatGPTLoginIsRenewedInTheUsersHome(t *testing.T) {
	t.Parallel()
	claims := `{"email":"user@example.com","https://api.openai.com/auth":{"chatgpt_plan_type":"plus","chatgpt_account_id":"a1"}}`
	identity := "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/token" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintf(w, `{"id_token":%q,"access_token":"new-access","refresh_token":"new-refresh"}`, identity)
	}))
	defer issuer.Close()
	r := newRig(t, model.Script(answer))
	r.req.Resume = r.succeed().Conversation // a case may outlast a sign-in
	r.cfg.Env["CODEX_API_KEY"], r.cfg.Env["CODEX_REFRESH_TOKEN_URL_OVERRIDE"] = "", issuer.URL+"/token"
	r.wrap(`[ "$1" = debug ] || { { echo 'chatgpt_base_url = "` + issuer.URL + `"'; cat config.toml; } >new; mv new config.toml; }`)
	r.write(r.cfg.Env["CODEX_HOME"], gittest.Files{loginFile: fmt.Sprintf(`{"last_refresh":"2020-01-01T00:00:00Z",
		"tokens":{"id_token":%q,"access_token":"old-access","refresh_token":"old-refresh","account_id":"a1"}}`, identity)})
	r.succeed()

	if got := r.model.Last().Header.Get("Authorization"); got != "Bearer new-access" {
		t.Errorf("authorization = %q", got)
	}
	if tools := r.model.Last().Tools; !slices.Equal(tools, r.model.Requests()[0].Tools) {
		t.Errorf("under the login, tools = %v", tools)
	}
	if login := r.read(r.cfg.Env["CODEX_HOME"], loginFile); !strings.Contains(login, "new-refresh") {
		t.Errorf("the user is left with a void login: %s", login)
	}
}

func TestCredentials(t *testing.T) {
	home := t.TempDir()
	gittest.At(t, home).Write(gittest.Files{".codex/" + loginFile: "{}"})
	login := filepath.Join(home, ".codex", loginFile)
	for _, c := range []struct{ env, configured, want string }{
		{"OPENAI_API_KEY=k", "", login},
		{"OPENAI_API_KEY=k CODEX_API_KEY=k", "k", "OPENAI_API_KEY"},
		{"OPENAI_API_KEY=k CODEX_API_KEY=k", "", "CODEX_API_KEY"},
		{"OPENAI_API_KEY=k CODEX_HOME=none", "", "OPENAI_API_KEY"},
		{"CODEX_HOME=none", "", ""},
	} {
		file, variable := credentials(append(strings.Fields(c.env), "HOME="+home), map[string]string{"OPENAI_API_KEY": c.configured})
		if file+variable != c.want {
			t.Errorf("%+v: got %q", c, file+variable)
		}
	}
}
