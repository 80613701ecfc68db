package main

import (
	"slices"
	"strings"
	"time"
)

func init() { suites["console"] = consoleSuite }

// consoleSuite reports BenchmarkPages, in host/console, which says why it asks for these pages and searches.
func consoleSuite(s *session) error {
	const runs = "/agents/bench/runs"
	pages := []string{
		"/", "/inbox", "/inbox?kind=approval&tool=pay&view=compact", "/inbox?search=supplier+4",
		"/agents/bench/lineage", "/agents/bench/chain",
		runs, runs + "?unfinished", runs + "?outcome=refused", runs + "?outcome=failed", runs + "?tool=pay", runs + "?tool=fax",
		runs + "?rule=ALLOW+fax", runs + "?day=2026-11-10", runs + "?outcome=abstained&tool=file", runs + "?outcome=failed&tool=pay",
	}
	searches := []string{
		"search=inv-0000123", "search=ltd", "search=supplier+4321", "search=zq", "search=file`(bench.agent:23", "key=INV-0500000",
	}
	crowded := []string{"open:/inbox", "open:/inbox?tool=refund&view=compact", "open:/inbox?search=supplier+4321"}
	names := slices.Concat(searches, crowded)
	for _, page := range pages {
		names = append(names, "million:"+page, "thousand:"+page)
	}
	times, err := s.goBenchmark("console", "BenchmarkPages", names...)
	if err != nil {
		return err
	}
	ofPages := times[len(searches)+len(crowded):]
	for i, page := range pages {
		s.within("the page `"+page+"` at a million runs", ofPages[2*i], "at a thousand", ofPages[2*i+1], 2)
	}
	for i, search := range searches {
		s.under("?"+search+" at a million runs", times[i], time.Second)
	}
	for i, name := range crowded {
		s.under("the page `"+strings.TrimPrefix(name, "open:")+"` with 5,000 open requests", times[len(searches)+i], 250*time.Millisecond)
	}
	return booksSuite(s)
}
