package project

import (
	"cmp"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/agentl-dev/agentl/lang/diag"
)

// CheckAll checks the files and folders that Expand gives, in parallel. It returns all that it found, in order,
// and how many files it read.
func CheckAll(paths []string) (found diag.List, files int, err error) {
	paths, err = Expand(withPrograms(paths))
	if err != nil {
		return nil, 0, err
	}
	findings, names, failures := make([]diag.List, len(paths)), make([][]string, len(paths)), make([]error, len(paths))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, path := range paths {
		group.Go(func() error {
			var p *Project
			p, failures[i] = Load(path)
			if p != nil {
				findings[i] = p.Check()
				for name := range p.Files {
					names[i] = append(names[i], filepath.Join(p.Dir, name))
				}
			}
			return failures[i]
		})
	}
	if group.Wait() != nil {
		return nil, 0, cmp.Or(failures...) // the first in order, whichever was met first
	}
	read := map[string]bool{}
	for i := range paths {
		found = append(found, findings[i]...)
		for _, name := range names[i] {
			read[name] = true
		}
	}
	return found.Distinct(), len(read), nil
}
