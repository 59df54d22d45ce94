package claude

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"casework/internal/agent"

	"github.com/google/uuid"
)

const startFile = "start.json"

type start struct {
	Conversation string  `json:"conversation"`
	CostUSD      float64 `json:"cost_usd"`
}

// startConversation writes the file that the CLI will resume and append to: a copy of resume, or else a blank one.
// Left to start its own, the CLI would keep it in the user's home. It must be named after its session's id.
func startConversation(runDir, resume string) (string, error) {
	var history []byte
	if resume == "" {
		history = []byte(encode(object{
			"type": "system", "subtype": "informational", "content": "", "isMeta": true, "isSidechain": false,
			"uuid": uuid.NewString(), "parentUuid": nil, "sessionId": uuid.NewString(),
			"timestamp": time.Now().UTC().Format(time.RFC3339),
		}) + "\n")
	} else {
		var err error
		if history, err = os.ReadFile(resume); err != nil {
			return "", err
		}
	}
	id, cost := survey(history)
	if uuid.Validate(id) != nil {
		return "", fmt.Errorf("%s is not a conversation of Claude Code: %w", resume, agent.ErrForeign)
	}
	begin := start{Conversation: id + ".jsonl", CostUSD: cost}
	file := filepath.Join(runDir, begin.Conversation)
	if err := os.WriteFile(file, history, 0o600); err != nil {
		return "", err
	}
	return file, os.WriteFile(filepath.Join(runDir, startFile), []byte(encode(begin)), 0o600)
}

// Spent is exact if the CLI had a moment to save its cost, as it has when casework is killed, and else an estimate.
func (cli) Spent(runDir string) float64 {
	var begin start
	data, err := os.ReadFile(filepath.Join(runDir, startFile))
	if err != nil || json.Unmarshal(data, &begin) != nil {
		return 0 // the CLI never started
	}
	history, _ := os.ReadFile(filepath.Join(runDir, begin.Conversation)) // what is gone shows no cost
	_, cost := survey(history)
	return max(0, cost-begin.CostUSD)
}

// survey returns a conversation's id and cost: the last total that the CLI saved, and an estimate of the replies since.
func survey(history []byte) (id string, costUSD float64) {
	since := map[string]tokens{} // by reply, each of which may take several lines
	for line := range bytes.Lines(history) {
		var entry struct {
			Type         string
			SessionID    string
			TotalCostUSD float64
			Message      struct {
				ID    string
				Usage tokens
			}
		}
		if json.Unmarshal(line, &entry) != nil {
			continue // a kill can cut the last line short
		}
		if entry.SessionID != "" {
			id = entry.SessionID
		}
		switch entry.Type {
		case "cost-state":
			costUSD = entry.TotalCostUSD
			clear(since)
		case "assistant":
			since[entry.Message.ID] = entry.Message.Usage
		}
	}
	for _, used := range since {
		costUSD += used.estimateUSD()
	}
	return id, costUSD
}

type tokens struct {
	Input      float64 `json:"input_tokens"`
	Output     float64 `json:"output_tokens"`
	CacheRead  float64 `json:"cache_read_input_tokens"`
	CacheWrite float64 `json:"cache_creation_input_tokens"`
}

// estimateUSD uses the list prices of the CLI's default model, whichever model ran.
func (t tokens) estimateUSD() float64 {
	return (4*t.Input + 20*t.Output + 0.4*t.CacheRead + 5*t.CacheWrite) / 1e6
}
