package agent

// RoleNames lists every role, as the configuration spells them.
func RoleNames() []string {
	var names []string
	for _, role := range []Role{Hypotheses, Investigator, Reviewer, RedTeam, Planner, PlanReviewer, Implementer, DiffReviewer} {
		names = append(names, string(role))
	}
	return names
}
