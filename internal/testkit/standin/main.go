// Command standin takes the place of the Claude Code CLI where a test needs hundreds of runs, or their exact times.
// It speaks the same events, in a few milliseconds.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"casework/internal/testkit/standin/script"
)

type object = map[string]any

func main() {
	started := time.Now()
	if option("--resume") == "" { // it is asked for its version, or whether it is signed in
		fmt.Println(map[bool]string{true: "2.1.358", false: `{"loggedIn":true}`}[slices.Contains(os.Args, "--version")])
		return
	}
	var s script.Script
	check(json.Unmarshal(must(os.ReadFile(os.Getenv(script.Variable))), &s))
	run := filepath.Dir(option("--resume")) // <case>/runs/<number>-<role>
	mark := script.Mark{Case: filepath.Base(filepath.Join(run, "../..")), Role: strings.Split(filepath.Base(run)+"-", "-")[1], At: started}
	marks := json.NewEncoder(must(os.OpenFile(s.Log, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)))
	check(marks.Encode(mark))

	status := 0
	if part, ok := s.Parts[mark.Role]; ok {
		play(part)
	} else {
		cli := exec.Command(s.Real, os.Args[1:]...)
		cli.Stdin, cli.Stdout, cli.Stderr = os.Stdin, os.Stdout, os.Stderr
		_ = cli.Run() // the status says it
		status = cli.ProcessState.ExitCode()
	}
	mark.End, mark.At = true, time.Now()
	check(marks.Encode(mark))
	os.Exit(status)
}

func play(part script.Part) {
	must(io.Copy(io.Discard, os.Stdin))
	events := json.NewEncoder(os.Stdout)
	tools, servers := append(strings.FieldsFunc(option("--tools"), func(r rune) bool { return r == ',' }), "StructuredOutput"), []object{}
	if option("--mcp-config") != "" {
		servers = append(servers, object{"name": "casework", "status": "connected"})
	}
	check(events.Encode(object{"type": "system", "subtype": "init", "tools": tools, "mcp_servers": servers, "permissionMode": option("--permission-mode")}))
	time.Sleep(part.Wait)
	for _, name := range part.Read {
		use := object{"type": "tool_use", "id": name, "name": "Read", "input": object{"file_path": name}}
		result := object{"type": "tool_result", "tool_use_id": name, "content": string(must(os.ReadFile(name)))}
		check(events.Encode(object{"type": "assistant", "message": object{"content": []object{use}}}))
		check(events.Encode(object{"type": "user", "message": object{"content": []object{result}}}))
	}
	for name, content := range part.Write {
		check(os.MkdirAll(filepath.Dir(name), 0o700))
		check(os.WriteFile(name, []byte(content), 0o600))
	}
	check(events.Encode(object{"type": "result", "subtype": "success", "structured_output": part.Answer}))
}

func option(name string) string {
	if i := slices.Index(os.Args, name); i >= 0 {
		return os.Args[i+1]
	}
	return ""
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
