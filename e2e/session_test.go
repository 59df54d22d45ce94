package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"casework/internal/testkit"
	"casework/internal/testkit/gittest"
	"casework/internal/testkit/model"
)

// A desk is one of the operator's machines: a user's home folder, with casework's home, Claude Code's and a project.
type desk struct {
	w     *world
	name  string
	model *model.Model
}

// newDesk installs the hooks. Its configuration names a variable that only the shell of that command has.
func newDesk(w *world, name, remote string, script func(model.Turn) model.Move) desk {
	w.t.Helper()
	d := desk{w, name, model.New(w.t, script)}
	w.mkdir(name + "/src/shop")
	w.write(name+"/.casework/casework.yaml", fmt.Sprintf("sync: {remote: \"${SYNC_REMOTE}\", machine: %s}\n", name))
	install := d.command(binary, "session", "install")
	install.Env = append(install.Env, "SYNC_REMOTE="+remote)
	w.launch(install).wait().exits(0)
	return d
}

func (d desk) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = d.w.path(d.name, "src", "shop")
	for name, value := range d.model.Env() {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.Env = append(cmd.Env, "PATH="+d.w.env["PATH"], "TMPDIR="+d.w.env["TMPDIR"], "GIT_CONFIG_NOSYSTEM=1",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "HOME="+d.w.path(d.name), "CLAUDE_CONFIG_DIR="+d.w.path(d.name, "claude"))
	return cmd
}

func (d desk) casework(args ...string) result {
	d.w.t.Helper()
	return d.w.launch(d.command(binary, args...)).wait()
}

func (d desk) claude(flags ...string) *exec.Cmd {
	return d.command(testkit.Claude(d.w.t), append([]string{"-p", "--permission-mode", "dontAsk", "--tools", "Read"}, flags...)...)
}

// start gives Claude Code one prompt.
func (d desk) start(prompt string, flags ...string) *process {
	d.w.t.Helper()
	cmd := d.claude(flags...)
	cmd.Stdin = strings.NewReader(prompt)
	return d.w.launch(cmd)
}

// say gives one prompt, waits for the watcher to end as well, and returns the model's last request.
func (d desk) say(prompt string, flags ...string) string {
	d.w.t.Helper()
	d.start(prompt, flags...).wait().exits(0)
	d.w.awaitNoProcess()
	return string(d.model.Last().Raw)
}

func syncRemote(w *world) *gittest.Repo {
	repo := gittest.At(w.t, w.mkdir("sync.git"))
	repo.Git("init", "--quiet", "--bare", "--template=")
	return repo
}

var olderPart = regexp.MustCompile(`\\n(/[^\\]*/casework-\w+\.txt)`)

// readsOlderPart is a model that reads the file it is asked to, and then says "reply to" its prompt.
func readsOlderPart(turn model.Turn) model.Move {
	if file := olderPart.FindSubmatch(turn.Raw); file != nil && turn.Step == 0 && len(turn.Earlier) == 0 {
		return model.Read(string(file[1]))
	}
	return model.Prose("reply to " + turn.Prompt)
}

func TestSessionSync(t *testing.T) {
	w := newWorld(t)
	const long, token = 1200, "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
	remote := syncRemote(w)
	laptop := newDesk(w, "laptop", remote.Dir, func(turn model.Turn) model.Move {
		if turn.Prompt != "count" {
			return readsOlderPart(turn)
		}
		var lines []model.Move // each block is a line of the transcript
		for i := range long {
			lines = append(lines, model.Prose(fmt.Sprintf("n%04d.", i)))
		}
		return model.Together(lines...)
	})
	vm := newDesk(w, "vm", remote.Dir, readsOlderPart)

	laptop.say("the cart is wrong, use " + token)
	laptop.say("count", "--continue")
	vm.casework("session", "sync").exits(0)

	// Of three prompts at once one gets it all: the newest lines with the prompt, and the others from a file.
	for _, p := range []*process{vm.start("vm-one"), vm.start("vm-two"), vm.start("vm-three")} {
		p.wait().exits(0)
	}
	w.awaitNoProcess()
	latest := map[string]string{}
	for _, turn := range vm.model.Requests() {
		latest[turn.Prompt] = string(turn.Raw)
	}
	seen := latest["vm-one"] + latest["vm-two"] + latest["vm-three"]
	for i := range long {
		if n := strings.Count(seen, fmt.Sprintf("assistant: n%04d.", i)); n != 1 {
			t.Fatalf("line %d reached the model %d times", i, n)
		}
	}
	equal(t, "first prompts", strings.Count(seen, "user: the cart is wrong, use [REDACTED]"), 1)
	w.lacks(seen, "Output too large")
	w.lacks(remote.Git("log", "--all", "--patch"), token)

	// The laptop gets the VM's lines, and none of its own back. A fork repeats the transcript, but adds only its own.
	laptop.casework("session", "sync").exits(0)
	_, handed, _ := strings.Cut(laptop.say("and now?", "--continue", "--fork-session"), "<record-")
	for _, prompt := range []string{"vm-one", "vm-two", "vm-three"} {
		equal(t, prompt, strings.Count(handed, "user: "+prompt), 1)
		equal(t, "replies to "+prompt, strings.Count(handed, "assistant: reply to "+prompt), 1)
	}
	w.lacks(handed, "[laptop, ", "n0007.", "the cart")

	vm.casework("session", "sync").exits(0)
	_, handed, _ = strings.Cut(vm.say("vm-four"), "<record-")
	w.has(handed, "user: and now?", "assistant: reply to and now?")
	equal(t, "messages after the fork", strings.Count(handed, "[laptop, "), 2)
	w.lacks(handed, "[vm, ")

	if databases, _ := filepath.Glob(w.path("*", ".casework", "*.db")); databases != nil {
		t.Errorf("a database was opened: %s", databases)
	}
}

func TestSessionSyncReachesAnOpenConversation(t *testing.T) {
	w := newWorld(t)
	remote := syncRemote(w)
	laptop, vm := newDesk(w, "laptop", remote.Dir, readsOlderPart), newDesk(w, "vm", remote.Dir, readsOlderPart)
	w.write("vm/src/shop/.claude/settings.json",
		`{"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "! grep -q forbidden || exit 2"}]}]}}`)

	cmd := vm.claude("--verbose", "--input-format", "stream-json", "--output-format", "stream-json")
	keyboard, err := cmd.StdinPipe()
	w.check(err)
	open, results := w.launch(cmd), 0
	enter := func(prompt string) {
		t.Helper()
		_, err := fmt.Fprintf(keyboard, `{"type":"user","message":{"role":"user","content":%q}}`+"\n", prompt)
		w.check(err)
		results++
		open.await("the answer", func() bool { return strings.Count(open.stdout.String(), `"type":"result"`) == results })
	}
	enter("before")
	laptop.start("meanwhile").wait().exits(0)
	open.await("the watcher to fetch", func() bool {
		pages, _ := filepath.Glob(w.path("vm/.casework/conversations/projects/*/heard/*.jsonl"))
		return pages != nil && strings.Contains(w.read(pages[0]), "reply to meanwhile")
	})

	// The user's own hook blocks the prompt that would have had the news, so a later one gets it.
	enter("forbidden")
	equal(t, "the last prompt that the model saw", vm.model.Last().Prompt, "before")
	open.await("the news to be handed over again", func() bool {
		enter("after")
		return strings.Contains(string(vm.model.Last().Raw), "user: meanwhile")
	})
	enter("later")
	equal(t, "deliveries", strings.Count(string(vm.model.Last().Raw), "user: meanwhile"), 1)

	// No hook tells of this end.
	open.stop(os.Kill)
	w.awaitNoProcess()
	w.has(remote.Git("log", "--all", "--patch"), "reply to after")
}

func TestSessionSyncWhileTheRemoteHangs(t *testing.T) {
	w := newWorld(t)
	remote := syncRemote(w)
	w.write("ssh", fmt.Sprintf(`#!/bin/sh
cd '%s'
while [ -e hang ]; do touch hanging; sleep 0.05; done
[ -e offline ] && { echo 'connect to host: Connection timed out' >&2; exit 255; }
exec sh -c "$2"
`, w.root))
	w.write("laptop/.gitconfig", fmt.Sprintf("[core]\nsshCommand = '%s'\n[ssh]\nvariant = simple\n", w.path("ssh")))
	laptop := newDesk(w, "laptop", "forge.invalid:sync.git", readsOlderPart)

	w.write("hang", "")
	w.write("offline", "")
	w.has(laptop.start("on the train").wait().exits(0).stdout, "reply to on the train")
	w.await("the watcher to wait for the remote", func() bool { return exists(w.path("hanging")) })
	w.check(os.Remove(w.path("hang")))
	w.awaitNoProcess()

	told := laptop.start("in a tunnel", "--verbose", "--output-format", "stream-json").wait().exits(0)
	w.has(told.stdout, "reply to in a tunnel", "conversations are not in sync")
	w.awaitNoProcess()
	w.has(laptop.casework("session", "sync").exits(1).stderr, "could not be reached")

	w.check(os.Remove(w.path("offline")))
	laptop.casework("session", "sync").exits(0)
	w.has(remote.Git("log", "--all", "--patch"), "reply to on the train", "reply to in a tunnel")
}

func TestSessionInstall(t *testing.T) {
	w := newWorld(t)
	w.has(w.run("session", "install").exits(1).stderr, "sync.remote")
	w.run("session").exits(2)

	const mine = "{\n  \"theme\": \"dark\"\n}\n"
	settings := w.write("user/.claude/settings.json", mine)
	w.configure("sync: {remote: %q}", w.path("not yet.git"))
	first := w.json("session", "install").exits(0)
	w.has(first.stderr, "nothing is shared until sync.remote works")
	type change struct{ Changed bool }
	equal(t, "the first install", decode[change](first), change{true})
	equal(t, "the second", decode[change](w.json("session", "install").exits(0)), change{false})

	// Whatever it is given, and once casework is gone, a hook lets the prompt through.
	var installed struct {
		Hooks map[string][]struct{ Hooks []struct{ Command string } }
	}
	w.check(json.Unmarshal([]byte(w.read(settings)), &installed))
	line := installed.Hooks["UserPromptSubmit"][0].Hooks[0].Command
	for _, line := range []string{line, strings.Replace(line, binary, binary+"-removed", 1)} {
		hook := exec.Command("sh", "-c", line)
		hook.Stdin = strings.NewReader("not JSON")
		w.lacks(w.launch(hook).wait().exits(0).stdout, "additionalContext")
	}

	w.configure(`sync: {remote: "${NOT_SET}"}`)
	w.run("session", "uninstall").exits(0)
	equal(t, "the settings", w.read(settings), mine)
}
