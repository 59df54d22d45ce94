package claude

import (
	"context"
	"encoding/json"
	"os"

	"casework/internal/agent/headless"
	"casework/internal/config"
)

// Inspect checks, at no cost, that the CLI starts and has a sign-in in the environment that a run would get.
func Inspect(ctx context.Context, cfg config.Agent) (headless.Standing, error) {
	program, err := vendor.Find(cfg.Command)
	if err != nil {
		return headless.Standing{}, err
	}
	env := environment(os.Environ(), cfg.Env, nil)
	standing, err := vendor.Inspect(ctx, program, env)
	if err != nil {
		return standing, err
	}
	// A run reads no settings, so a key that only they supply does not count. The exit status repeats loggedIn.
	out, _ := headless.Output(ctx, program, env, "--setting-sources=", "auth", "status")
	var status struct {
		LoggedIn   bool
		AuthMethod string
	}
	if json.Unmarshal(out, &status) != nil {
		return standing, vendor.Changed("it does not tell whether it is signed in")
	}
	if standing.Account = status.AuthMethod; !status.LoggedIn {
		return standing, vendor.SignedOut("there is no saved login and no key")
	}
	return standing, nil
}
