package replay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"casework/internal/agent"
)

// A step has one of Read, Call and Write.
type step struct {
	Read  string          `json:"read"`
	Call  string          `json:"call"`
	Input json.RawMessage `json:"input"`
	Write string          `json:"write"`
	From  string          `json:"from"`
}

func (s step) check(files fs.FS) error {
	actions := slices.DeleteFunc([]string{s.Read, s.Call, s.Write}, func(a string) bool { return a == "" })
	if len(actions) != 1 {
		return errors.New(`it needs exactly one of "read", "call" and "write"`)
	}
	if s.Write != "" {
		if _, err := fs.ReadFile(files, s.From); err != nil {
			return fmt.Errorf(`"from" must name a file of the recording: %w`, err)
		}
	}
	return nil
}

// perform treats a tool that fails as a model would: as a result, after which the turn goes on.
func (s step) perform(ctx context.Context, files fs.FS, req agent.Request) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var call agent.Call
	var err error
	switch {
	case s.Call != "":
		return callGateway(ctx, req.Gateway, s.Call, s.Input)
	case s.Read != "":
		dir, name := locate(req, s.Read)
		call = agent.Call{Tool: agent.ToolRead, Path: filepath.Join(dir, name)}
		call.Output, call.Image, err = read(req.Access, dir, name)
	default:
		call = agent.Call{Tool: agent.ToolWrite, Path: filepath.Join(req.Dir, s.Write), Output: "The file was written."}
		err = s.write(files, req)
	}
	if err != nil {
		call.Output, call.Failed = err.Error(), true
	}
	call.Input, _ = json.Marshal(map[string]string{"file_path": call.Path}) // strings always marshal
	if req.OnCall != nil {
		req.OnCall(call)
	}
	return nil
}

// locate returns the folder that a recorded path means, and the path within it.
func locate(req agent.Request, path string) (dir, name string) {
	if _, err := os.Stat(filepath.Join(req.Dir, path)); err == nil {
		return req.Dir, path
	}
	base, rest, _ := strings.Cut(path, "/")
	for _, dir := range append([]string{req.Dir}, req.ReadDirs...) {
		if filepath.Base(dir) == base {
			return dir, rest
		}
	}
	return req.Dir, path
}

// read numbers a text's lines, as an agent's own tool does.
func read(access agent.Access, dir, name string) (output string, image bool, err error) {
	if access == agent.NoFiles {
		return "", false, errors.New("this run may not read files")
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", false, err
	}
	defer root.Close()
	data, err := root.ReadFile(name)
	if err != nil {
		return "", false, err
	}
	if strings.HasPrefix(http.DetectContentType(data), "image/") {
		return "", true, nil
	}
	lines := strings.Split(string(data), "\n")
	for i, line := range lines {
		lines[i] = fmt.Sprintf("%d\t%s", i+1, strings.TrimSuffix(line, "\r"))
	}
	return strings.Join(lines, "\n"), false, nil
}

func (s step) write(files fs.FS, req agent.Request) error {
	name := filepath.Clean(s.Write)
	if req.Access != agent.EditFiles {
		return errors.New("this run may not write files")
	}
	if slices.Contains(strings.Split(strings.ToLower(name), "/"), ".git") {
		return errors.New("no run may write in .git")
	}
	content, err := fs.ReadFile(files, s.From)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(req.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return root.WriteFile(name, content, 0o644)
}

// callGateway drops the result, which the gateway has recorded.
func callGateway(ctx context.Context, gateway *agent.Gateway, tool string, input json.RawMessage) error {
	if gateway == nil {
		return fmt.Errorf("the recording calls %s, but this run has no gateway", tool)
	}
	transport := &mcp.StreamableClientTransport{
		Endpoint:             gateway.URL,
		HTTPClient:           &http.Client{Transport: bearer(gateway.Token)},
		DisableStandaloneSSE: true,
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "replay", Version: "1"}, nil).Connect(ctx, transport, nil)
	if err != nil {
		return fmt.Errorf("reach the tool gateway: %w", err)
	}
	defer session.Close()
	if _, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: input}); err != nil {
		return fmt.Errorf("the recording calls %s: %w", tool, err)
	}
	return nil
}

type bearer string

func (token bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	r.Close = true // no connection outlives the run
	return http.DefaultTransport.RoundTrip(r)
}
