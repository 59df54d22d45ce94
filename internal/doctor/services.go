package doctor

import (
	"context"
	"errors"
	"slices"

	"casework/internal/app"
	"casework/internal/jira"
	"casework/internal/pagerduty"
	"casework/internal/secret"
	"casework/internal/slack"
)

func (d *doctor) services() (checks []check) {
	if d.Config.Slack.BotToken != "" {
		checks = append(checks, check{name: "slack", run: d.checkSlack})
	}
	if d.Config.Jira.URL != "" {
		checks = append(checks, check{name: "jira", run: d.checkJira})
	}
	if d.Config.PagerDuty.Token != "" {
		checks = append(checks, check{name: "pagerduty", run: d.checkPagerDuty})
	}
	used := map[string]bool{}
	for _, repo := range d.allRepos() {
		name, _ := d.workspace.ForgeOf(repo.Forge, repo.URL)
		used[name] = true
	}
	for _, name := range sorted(d.Config.Forges) {
		if !used[name] { // a token is tried on each repository that it serves
			checks = append(checks, check{name: "forge " + name, run: func(context.Context) Result {
				return warning("no repository of the configuration uses it, so its token was not tried",
					"run `casework init` in a checkout from it, or write `forge: "+name+"` under a repository")
			}})
		}
	}
	return checks
}

func (d *doctor) checkSlack(ctx context.Context) Result {
	var channels []string
	operators := slices.Clone(d.Config.Operators)
	for _, name := range sorted(d.Config.Projects) {
		channels = append(channels, d.Config.Projects[name].SlackChannels...)
		operators = append(operators, d.Config.Projects[name].Operators...)
	}
	slices.Sort(operators)
	s := d.Config.Slack
	client := slack.New(slack.Config{URL: s.URL, BotToken: s.BotToken, AppToken: s.AppToken, HTTP: app.Throttled(10), Scrub: secret.Scrub})
	found, err := client.Check(ctx, channels)
	if found.User != "" {
		err = errors.Join(err, client.Door(slices.Compact(operators)).Check(ctx))
	}
	if err != nil {
		return advised(err, "check the network, the tokens, and that `operators` are member ids such as U012ABCDEF")
	}
	return fine("@%s in %s has both tokens, every scope and channel, and can write to the operators", found.Name, found.Team)
}

func (d *doctor) checkJira(ctx context.Context) Result {
	j := d.Config.Jira
	account, err := jira.New(jira.Config{
		URL: j.URL, Site: j.Site, Email: j.Email, Token: j.Token, HTTP: app.Throttled(10), Scrub: secret.Scrub,
	}).Check(ctx)
	if err != nil {
		return advised(err, "check jira.url and the network")
	}
	return fine("signed in as %s", account)
}

func (d *doctor) checkPagerDuty(ctx context.Context) Result {
	p := d.Config.PagerDuty
	if err := pagerduty.New(pagerduty.Config{URL: p.URL, Token: p.Token, HTTP: app.Throttled(10)}).Check(ctx); err != nil {
		return advised(err, "check pagerduty.url and the network")
	}
	return fine("the token can read incidents")
}
