package main

import (
	"fmt"
	"strings"
)

func init() { suites["mutate"] = mutateSuite }

// defendedProgram has 40 rules and 40 scenarios in about 1,000 lines. Every scenario attempts every tool,
// and the policy blocks a quarter of the calls.
func defendedProgram() string {
	const rules = 40
	var sensors, tools, policy, calls, scenarios strings.Builder
	for i := range rules {
		fmt.Fprintf(&sensors, "    line%d.load\n      ON UNKNOWN DEGRADE %d\n", i, 30*(i%4))
		fmt.Fprintf(&tools, "  TOOL start%d {\n    INPUT { speed: Int }\n    RISK MEDIUM\n    EFFECT { line%[1]d.speed = speed }\n  }\n\n",
			i)
		fmt.Fprintf(&policy, "    NEVER start%d\n      WHEN line%[1]d.load + speed > 100\n", i)
		fmt.Fprintf(&calls, "    IF shift.speed > 0 THEN {\n      start%d(shift.speed)\n    }\n", i)
		fmt.Fprintf(&scenarios, "  SCENARIO overloaded%d {\n    GIVEN {\n      shift.state = starting\n      shift.speed = 20\n "+
			"     line%[1]d.load = 90\n    }\n"+
			"    EXPECT { line%[2]d.speed == 20 }\n    EXPECT BLOCKED start%[1]d\n    EXPECT NEVER CALL start%[1]d\n "+
			"   WITHIN 1\n  }\n\n", i, (i/4*4+4)%rules)
	}
	return fmt.Sprintf("AGENT plant {\n  GOAL { shift.state == running }\n  OBSERVE {\n    shift.state\n    shift.speed\n%s "+
		" }\n\n%s  POLICY {\n%s  }\n\n"+
		"  PLAN begin WHEN shift.state == starting {\n%s  }\n\n%s}\n", &sensors, &tools, &policy, &calls, &scenarios)
}

func mutateSuite(s *session) error {
	text := defendedProgram()
	file, err := s.write("plant.agent", text)
	if err != nil {
		return err
	}
	agentl, err := s.agentl()
	if err != nil {
		return err
	}
	process := func(command string) func() error {
		return func() error { return execute(s.command(agentl, command, "--format", "json", file)) }
	}
	times, err := sideBySide(process("mutate"), process("check"))
	if err != nil {
		return err
	}
	s.within(fmt.Sprintf("40 rules, 40 scenarios, %d lines", strings.Count(text, "\n")), times[0], "check", times[1], 20)
	return nil
}
