package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// The service manager is a script that notes what it is asked, so nothing is really installed.
func TestServiceInstall(t *testing.T) {
	w := newWorld(t)
	manager, started, stopped := "systemctl", "--user restart casework.service", "--user disable --now casework.service"
	if runtime.GOOS == "darwin" {
		manager, started, stopped = "launchctl", "bootstrap gui/", "bootout gui/"
	}
	program := w.write("bin/"+manager, "#!/bin/sh\necho \"$*\" >>\"$0.log\"\n")
	w.env["PATH"] = w.path("bin") + ":.:" + w.env["PATH"]
	w.env["JIRA_TOKEN"], w.env["ANTHROPIC_API_KEY"], w.env["UNRELATED"] = "jira$ecret", "dummy-key", "unrelated"
	w.write("team.yaml", "# ${UNRELATED}\nagent: {command: claude-of-the-team}\njira: {url: 'https://jira.example.com', token: '${JIRA_TOKEN}'}\n")
	install := []string{"service", "install", "--user", "--config", "team.yaml"}

	w.has(w.run(install...).exits(1).stderr, "would not find the agent")
	w.write("bin/claude-of-the-team", "#!/bin/sh\n")
	printed := w.run(append(install, "--print")...).exits(0).stdout
	w.has(printed, binary, w.path("team.yaml"), w.home, w.path("bin"))
	w.lacks(printed, "jira$", "dummy-key", ":.:")
	equal(t, "--print changed something", exists(program+".log") || exists(w.home, "service.env"), false)

	file := decode[struct{ File string }](w.json(install...).exits(0)).File
	equal(t, "the definition", w.read(file), printed)
	w.has(w.read(program+".log"), started)
	variables := filepath.Join(w.home, "service.env")
	equal(t, "the variables", w.read(variables), "ANTHROPIC_API_KEY=\"dummy-key\"\nJIRA_TOKEN=\"jira\\$ecret\"\n")
	info, err := os.Stat(variables)
	w.check(err)
	equal(t, "their mode", info.Mode(), 0o600)

	w.run("service", "uninstall", "--user").exits(0)
	w.has(w.read(program+".log"), stopped)
	equal(t, "a file is left", exists(file) || exists(variables), false)
	w.has(w.run("service", "uninstall", "--user").exits(0).stdout, "no service")

	w.check(os.WriteFile(file, []byte("by hand"), 0o600))
	w.has(w.run(install...).exits(1).stderr, "did not write")
	equal(t, "a definition written by hand", w.read(file), "by hand")
}
