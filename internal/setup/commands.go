package setup

import (
	"encoding/json"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"casework/internal/proof"
	"casework/internal/text"
)

// A tree is a repository's files, seen from one of its folders.
type tree struct {
	files []string // those that are committed
	disk  fs.FS
	dir   string
}

func (t tree) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(t.files, path.Join(t.dir, name)) })
}

// read returns the text of those of the files that there are.
func (t tree) read(names ...string) string {
	var all strings.Builder
	for _, name := range names {
		if f, err := t.disk.Open(path.Join(t.dir, name)); err == nil {
			content, _ := text.Read(f) // what cannot be read tells nothing
			all.WriteString(content + "\n")
			f.Close()
		}
	}
	return all.String()
}

// projects returns the outermost folders that hold one of the manifests, of those that a proof would set up.
func (t tree) projects(manifests ...string) (found []tree) {
	var dirs []string
	for _, file := range t.files {
		if dir := path.Dir(file); slices.Contains(manifests, path.Base(file)) && proof.SetupCommands([]string{path.Join(dir, "go.mod")}) != nil {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	dirs = slices.Compact(dirs)
	for _, dir := range dirs {
		if dir == "." || !slices.Contains(dirs, ".") && !slices.Contains(dirs, path.Dir(dir)) {
			found = append(found, tree{t.files, t.disk, dir})
		}
	}
	return found
}

// here makes commands run in the tree's folder.
func (t tree) here(commands []string) []string {
	for i, command := range commands {
		if t.dir != "." {
			commands[i] = "cd './" + strings.ReplaceAll(t.dir, "'", `'\''`) + "' && " + command
		}
	}
	return commands
}

// commands adds to what a proof infers from the names of files what only their content tells. That is more of a guess,
// so it is written down for a person to see.
func commands(t tree) (setup, verify []string) {
	setup, verify = proof.SetupCommands(t.files), proof.VerifyCommands(t.files)
	for _, p := range t.projects("package.json") {
		verify = append(verify, p.here(p.node())...)
	}
	pythons := t.projects("pyproject.toml", "setup.py", "requirements.txt", "requirements-dev.txt")
	if len(pythons) == 0 {
		pythons = []tree{t} // scripts with no dependencies
	}
	for _, p := range pythons {
		install, test := p.python()
		setup, verify = append(setup, p.here(install)...), append(verify, p.here(test)...)
	}
	if len(verify) == 0 && makeTest.MatchString(t.read("Makefile")) {
		verify = []string{"make test"}
	}
	return setup, verify
}

var makeTest = regexp.MustCompile(`(?m)^test *:`)

func (t tree) node() (verify []string) {
	var manifest struct{ Scripts map[string]string }
	_ = json.Unmarshal([]byte(t.read("package.json")), &manifest) // setup will say what is wrong with it
	manager := "npm"
	switch {
	case t.has("pnpm-lock.yaml"):
		manager = "pnpm"
	case t.has("yarn.lock", ".yarnrc.yml"):
		manager = "yarn"
	case t.has("bun.lock"):
		manager = "bun"
	}
	for _, name := range []string{"build", "test"} {
		if script := manifest.Scripts[name]; script != "" && !strings.Contains(script, "no test specified") {
			verify = append(verify, manager+" run "+name)
		}
	}
	return verify
}

var (
	pythonTest = regexp.MustCompile(`(^|/)(test_[^/]*|[^/]*_test)\.py$`)
	packaged   = regexp.MustCompile(`(?m)^\[(project|build-system)\]`)
	extras     = regexp.MustCompile(`(?ms)^\[project\.optional-dependencies\].*?(^\[|\z)`)
	testExtra  = regexp.MustCompile(`(?m)^(tests?|testing|dev) *=`)
)

func (t tree) python() (setup, verify []string) {
	first := slices.IndexFunc(t.files, func(file string) bool {
		return (t.dir == "." || strings.HasPrefix(file, t.dir+"/")) && pythonTest.MatchString(file)
	})
	if first < 0 {
		return nil, nil
	}
	pyproject := t.read("pyproject.toml")
	pytest := t.has("pytest.ini", "conftest.py", "tests/conftest.py") || strings.Contains(pyproject+t.read(
		"setup.py", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt", "requirements-test.txt"), "pytest")
	if source, _ := fs.ReadFile(t.disk, t.files[first]); !strings.Contains(string(source), "TestCase") {
		pytest = true // unittest would find nothing in it, and pass
	}

	const venv, install = "python3 -m venv .venv && ", ".venv/bin/pip install --quiet "
	python := ".venv/bin/python" // uv and Poetry put theirs there too
	switch {
	case t.has("uv.lock", "poetry.lock"):
	case t.has("requirements.txt", "requirements-dev.txt"):
		if pytest && !strings.Contains(t.read("requirements.txt", "requirements-dev.txt"), "pytest") {
			setup = []string{install + "pytest"}
		}
	case t.has("setup.py") || packaged.MatchString(pyproject):
		target := "."
		if extra := testExtra.FindStringSubmatch(extras.FindString(pyproject)); extra != nil {
			target = "'.[" + extra[1] + "]'"
		}
		if setup = []string{venv + install + "-e " + target}; pytest {
			setup[0] += " pytest"
		}
	case pytest:
		setup = []string{venv + install + "pytest"}
	default:
		python = "python3"
	}

	folder := path.Base(path.Dir(t.files[first]))
	switch {
	case pytest:
		return setup, []string{python + " -m pytest"}
	case (folder == "tests" || folder == "test") && !t.has(folder+"/__init__.py"): // discovery enters only packages
		return setup, []string{python + " -m unittest discover -s " + folder}
	}
	return setup, []string{python + " -m unittest discover"}
}
