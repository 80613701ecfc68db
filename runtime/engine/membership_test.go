package engine

import (
	"testing"

	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// The first release took each of these tests for false, and its stored runs must replay.
func TestAnOldRunTakesAnUnknownMembershipForFalse(t *testing.T) {
	for _, body := range []string{
		`IF NOT ("ann" IN unread) THEN mail()`,
		`IF "ann" IN unread THEN ESCALATE ELSE mail()`,
		`SET listed = "ann" IN unread, IF NOT listed THEN mail()`,
		`IF 7 IN notes THEN ESCALATE ELSE mail()`,
		`FOREACH name IN ["ann"] { IF name IN notes THEN ESCALATE ELSE mail() }`,
		`FOREACH name IN ["ann"] { IF "an" IN name THEN ESCALATE ELSE mail() }`,
	} {
		for language, want := range map[program.Language]int{program.Language1: 1, program.Language2: 0} {
			p := resolve(t, `AGENT a { OBSERVE { unread, notes } TOOL mail { } LOOP MAX 1 { OBSERVE IF yes THEN { `+body+` } } }`)
			p.Agents[0].Migrate(language)
			world := &script{sensors: map[string]value.Value{"notes": value.String("ann, flat 7")}}
			world.run(Compile(p, Config{}), Options{})
			if len(world.calls) != want {
				t.Errorf("%s, in language %d: calls %v, want %d", body, language+1, world.calls, want)
			}
		}
	}
}
