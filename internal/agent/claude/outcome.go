package claude

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"casework/internal/agent"
	"casework/internal/secret"
)

const reinstall = "install the version that casework is tested with: `npm install -g @anthropic-ai/claude-code@" +
	testedVersion + "`"

// errDeadEnd marks an ErrNoAnswer whose conversation is no use to resume.
var errDeadEnd = errors.New("the conversation cannot go on")

// outcome trusts neither the exit status nor the result's subtype: both say "success" for some failures.
func (s *stream) outcome(exit error, stderr string) (json.RawMessage, error) {
	r := s.result
	if r == nil {
		return nil, crashed(exit, stderr)
	}
	said := secret.Scrub(cmp.Or(r.Result, strings.Join(r.Errors, "; "), r.Subtype))
	switch {
	case r.Subtype == "error_max_budget_usd":
		return nil, agent.ErrBudget
	case r.Subtype == "error_max_structured_output_retries":
		return nil, fmt.Errorf("%w: %s", agent.ErrNoAnswer, said)
	case r.Reason == "prompt_too_long":
		return nil, fmt.Errorf("%w: the prompt is too long for the model, so %w", agent.ErrNoAnswer, errDeadEnd)
	case r.IsError && (s.apiError != "" || r.APIStatus != 0):
		return nil, apiFailure(s.apiError, r.APIStatus, said, cmp.Or(s.req.Model, "that Claude Code chose"))
	case r.IsError && s.init == nil && s.req.Resume == "":
		return nil, &agent.Unavailable{Cause: "Claude Code could not start a conversation (" + said + ")", Remedy: reinstall}
	case r.IsError:
		return nil, fmt.Errorf("the agent failed: %s", said)
	case s.init == nil:
		return nil, misconfigured("without listing its tools")
	case r.Answer == nil || string(r.Answer) == "null":
		return nil, agent.ErrNoAnswer
	default:
		return r.Answer, nil
	}
}

var (
	usageLimit = regexp.MustCompile(`(?i)usage limit|hit your .*limit|limit reached`)
	badFlag    = regexp.MustCompile(`(?i)unknown (option|argument)|option '.*' argument .* is invalid`)
)

func apiFailure(class string, status int, said, model string) error {
	unavailable := func(cause, remedy string, transient bool) error {
		return &agent.Unavailable{Cause: cause + " (" + said + ")", Remedy: remedy, Transient: transient}
	}
	switch {
	case class == "authentication_failed" || status == http.StatusUnauthorized || status == http.StatusForbidden:
		return signedOut(said)
	case class == "billing_error":
		return unavailable("the model account cannot be billed", "add credit to it, or sign in to another", false)
	case usageLimit.MatchString(said) && !strings.Contains(said, "not your usage limit"):
		return unavailable("the model account has reached its usage limit", "wait until it resets, or raise it", true)
	case class == "rate_limit" || status == http.StatusTooManyRequests:
		return unavailable("the model's API is rate-limiting this account",
			"wait; if it keeps happening, lower limits.agents", true)
	case class == "model_not_found" || status == http.StatusNotFound:
		return unavailable("the model "+model+" does not exist, or this account may not use it",
			"correct agent.model or agent.models in casework.yaml", false)
	case status >= http.StatusInternalServerError:
		return unavailable("the model's API is overloaded or down", "wait, and see https://status.claude.com", true)
	case status != 0:
		return fmt.Errorf("the model's API turned down the request: %s", said)
	case class == "invalid_request" || class == "max_output_tokens": // a refusal, or a reply without end
		return fmt.Errorf("%w: %s", agent.ErrNoAnswer, said)
	default:
		return unavailable("the model's API cannot be reached", "check the network, the proxy and ANTHROPIC_BASE_URL", true)
	}
}

// crashed explains a process that ended without a result.
func crashed(exit error, stderr string) error {
	switch {
	case badFlag.MatchString(stderr):
		firstLine, _, _ := strings.Cut(stderr, "\n")
		return &agent.Unavailable{Cause: "this Claude Code is too old, or has changed (" + firstLine + ")", Remedy: reinstall}
	case strings.Contains(stderr, "--json-schema"):
		return fmt.Errorf("the agent rejects the schema of its answer: %s", stderr)
	case exit == nil:
		return fmt.Errorf("%w: Claude Code ended without a result, so %w", agent.ErrNoAnswer, errDeadEnd)
	default:
		return &agent.Unavailable{
			Cause:     "Claude Code ended without a result (" + strings.TrimSuffix(exit.Error()+": "+stderr, ": ") + ")",
			Remedy:    "check that `claude -p hello` works for this user, and that memory and disk are not full",
			Transient: true,
		}
	}
}

func signedOut(said string) error {
	return &agent.Unavailable{
		Cause: "Claude Code is signed out, or its key was refused (" + said + ")",
		Remedy: "run `claude auth login` as the user that runs casework, or set a valid ANTHROPIC_API_KEY in " +
			"casework's environment or under agent.env",
	}
}

func silent(limit time.Duration) error {
	return &agent.Unavailable{
		Cause:     fmt.Sprintf("Claude Code showed no sign of life for %s and was stopped", limit),
		Remedy:    "check the network and https://status.claude.com, or raise limits.silence",
		Transient: true,
	}
}

func misconfigured(how string) error {
	return &agent.Unavailable{
		Cause:  "Claude Code started " + how + ", which is not what casework asked for",
		Remedy: "check agent.command and the machine's managed settings for Claude Code, or " + reinstall,
	}
}

func unsaved(err error) error {
	return fmt.Errorf("the agent was stopped because its events cannot be saved; is the disk full? %w", err)
}
