package engine

import (
	"slices"
	"testing"

	"github.com/agentl-dev/agentl/lang/program"
)

// The first release showed the model nothing for such a path, and its stored requests must replay.
func TestUsingShowsThePartsOfAPathExceptInAnOldRun(t *testing.T) {
	for language, want := range map[program.Language][]string{
		program.Language1: {"tick", "ticket", "order"},
		program.Language2: {"tick", "ticket.body", "ticket.from.name", "order"},
	} {
		p := resolve(t, `AGENT a {
			OBSERVE { ticket.body, ticket.from.name, tickets.open, order, order.total }
			PLAN p WHEN yes { JUDGE { USING { ticket, order } late: NOUL "Is it late?" } }
		}`)
		p.Agents[0].Migrate(language)
		for reason := range p.Agents[0].Reasons() {
			request, err := Compile(p, Config{}).Pose(reason, nil)
			if err != nil {
				t.Fatal(err)
			}
			var shown []string
			for _, datum := range request.Context {
				shown = append(shown, datum.Path)
			}
			if !slices.Equal(shown, want) {
				t.Errorf("in language %d the request shows %v, want %v", language+1, shown, want)
			}
		}
	}
}
