package main

// booksSuite is the part of the suite `console` in which every run has paid.
func booksSuite(s *session) error {
	const agent = "/agents/bench"
	pages := []string{
		agent, agent + "?from=&to=", agent + "?from=2026-11-10&to=2026-11-20", agent + "?from=&to=&before=300", agent + "?rows=models",
		agent + "/chain?record=100", agent + "/kill",
	}
	var names []string
	for _, page := range pages {
		names = append(names, "million:"+page, "thousand:"+page)
	}
	times, err := s.goBenchmark("console", "BenchmarkBooks", names...)
	if err != nil {
		return err
	}
	for i, page := range pages {
		s.within("the page `"+page+"` at a million payments", times[2*i], "at a thousand", times[2*i+1], 2)
	}
	return nil
}
