package program

import "slices"

// Groups lists, in order, the groups of approvers that the agent's rules and its constitution name.
func (a *Agent) Groups() []string {
	var groups []string
	for _, rule := range a.AllRules() {
		if rule.By != nil {
			groups = append(groups, rule.By.Group.Text)
		}
	}
	if a.Charter != nil && a.Charter.Constitution != nil && a.Charter.Constitution.EscalateTo != nil {
		groups = append(groups, a.Charter.Constitution.EscalateTo.Group.Text)
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}
