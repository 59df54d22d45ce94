package config

import (
	"maps"
	"slices"
	"strings"
)

func (c *Config) projectWith(names func(Project) []string, name string) string {
	for _, project := range slices.Sorted(maps.Keys(c.Projects)) {
		if slices.ContainsFunc(names(c.Projects[project]), func(s string) bool {
			return name != "" && strings.EqualFold(strings.Trim(s, "#-"), strings.TrimPrefix(name, "#"))
		}) {
			return project
		}
	}
	return ""
}

// Claimant returns the project that has a Jira issue's prefix, else the one that has a Slack channel, else "".
func (c *Config) Claimant(jiraKey, channel string) string {
	prefix, _, _ := strings.Cut(jiraKey, "-")
	if project := c.projectWith(func(p Project) []string { return p.JiraPrefixes }, prefix); project != "" {
		return project
	}
	return c.projectWith(func(p Project) []string { return p.SlackChannels }, channel)
}

// PagedProject returns the project that has a PagerDuty service, by its name or its id, or "".
func (c *Config) PagedProject(service string) string {
	return c.projectWith(func(p Project) []string { return p.PagerDutyServices }, service)
}

// Fallback returns the project for what no project claims, or "".
func (c *Config) Fallback() string {
	if len(c.Projects) == 1 {
		return slices.Collect(maps.Keys(c.Projects))[0]
	}
	return c.DefaultProject
}

// OperatorsOf returns those who are obeyed in a project's cases.
func (c *Config) OperatorsOf(project string) []string {
	if own := c.Projects[project].Operators; len(own) > 0 {
		return own
	}
	return c.Operators
}
