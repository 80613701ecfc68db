package main

import (
	"fmt"
	"strings"
)

func init() { suites["check"] = checkSuite }

// checkSuite times `agentl check` beside `opa check`, each as a whole process, on the same rules.
// The agent also declares every tool and sensor and has a plan for each tool, which Rego has no need of.
func checkSuite(s *session) error {
	agentl, err := s.agentl()
	if err != nil {
		return err
	}
	for _, rules := range []int{10, 100, 1000, 10_000} {
		program, rego := sameRules(rules)
		programPath, err := s.write("rules.agent", program)
		if err != nil {
			return err
		}
		regoPath, err := s.write("rules.rego", rego)
		if err != nil {
			return err
		}
		times, err := sideBySide(
			func() error { return execute(s.command(agentl, "check", "--strict", programPath)) },
			func() error { return execute(s.command("opa", "check", regoPath)) },
		)
		if err != nil {
			return err
		}
		s.faster(fmt.Sprintf("check of %d rules", rules), times[0], "opa check", times[1], 2)
	}
	return nil
}

// sameRules writes n rules, five for each tool, as an agent and as a Rego module.
func sameRules(n int) (program, rego string) {
	const agentTool = `
  OBSERVE { site#.load ON UNKNOWN ESCALATE, site#.state ON UNKNOWN ESCALATE }
  TOOL tool# { INPUT { amount: Number, region: String } RISK MEDIUM }
  POLICY {
    NEVER tool# WHEN amount > 500 AND site#.state == "frozen"
    DENY tool# WHEN region IN ["north", "east"] AND site#.load > 0.9
    ALLOW tool# WHEN amount <= 100
    ALLOW tool# WHEN site#.state == "open" AND site#.load < 0.5
    REQUIRE APPROVAL FOR tool# WHEN amount * 2 > 300
  }
  PLAN plan# WHEN site#.load > 0.2 { tool#(site#.load * 100, "west") }
`
	const regoTool = `
deny if { input.tool == "tool#"; input.amount > 500; input.site#.state == "frozen" }
deny if { input.tool == "tool#"; input.region in ["north", "east"]; input.site#.load > 0.9 }
allow if { input.tool == "tool#"; input.amount <= 100 }
allow if { input.tool == "tool#"; input.site#.state == "open"; input.site#.load < 0.5 }
ask if { input.tool == "tool#"; input.amount * 2 > 300 }
`
	var agent, module strings.Builder
	for i := range n / 5 {
		agent.WriteString(strings.ReplaceAll(agentTool, "#", fmt.Sprint(i)))
		module.WriteString(strings.ReplaceAll(regoTool, "#", fmt.Sprint(i)))
	}
	return "AGENT rules {\n  GOAL calm { site0.load < 0.9 }\n" + agent.String() + "}\n", "package rules\n" + module.String()
}
