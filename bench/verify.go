package main

import "github.com/agentl-dev/agentl/lang/verify/verifytest"

func init() { suites["verify"] = verifySuite }

// verifySuite measures two shapes of program: one whose parts are independent, and one whose parts share their sensors and goal.
func verifySuite(s *session) error {
	if err := verifyShape(s, "desks", verifytest.Desks); err != nil {
		return err
	}
	return verifyShape(s, "payers", verifytest.Payers)
}

// verifyShape times `agentl verify` beside `agentl check`, each as a whole process, and again on ten times the program.
func verifyShape(s *session, shape string, program func(lines int) string) error {
	agentl, err := s.agentl()
	if err != nil {
		return err
	}
	small, err := s.write("few_"+shape+".agent", program(1000))
	if err != nil {
		return err
	}
	large, err := s.write("many_"+shape+".agent", program(10_000))
	if err != nil {
		return err
	}
	times, err := sideBySide(
		func() error { return execute(s.command(agentl, "verify", "--require-proved", small)) },
		func() error { return execute(s.command(agentl, "check", small)) },
		func() error { return execute(s.command(agentl, "verify", "--require-proved", large)) },
	)
	if err != nil {
		return err
	}
	s.within("verify of 1,000 lines of "+shape, times[0], "its check", times[1], 10)
	s.within("verify of 10,000 lines of "+shape, times[2], "1,000 lines", times[0], 15)
	return nil
}
