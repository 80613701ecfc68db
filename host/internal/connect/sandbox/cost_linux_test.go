package sandbox_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/hosttest"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/connect/sandbox"
)

// BenchmarkBesideBwrap gives the `confine` rows of docs/performance.md. It runs `true` bare, in a jail that is kept for a batch,
// in a new jail, and under bwrap with the same mounts.
func BenchmarkBesideBwrap(b *testing.B) {
	dir := b.TempDir()
	host, err := hostfile.Empty("a.host.toml").Resolve(dir, os.LookupEnv)
	if err != nil {
		b.Fatal(err)
	}
	box := sandbox.New(sandbox.Config{Host: host})
	defer box.Close()
	data, out := dir+"/data", dir+"/out"
	prepare := func(confine bool) (*sandbox.Program, error) {
		return box.Prepare(&hostfile.Process{Command: []string{"true"}, Confine: confine, Reads: []string{data}, Writes: []string{out}})
	}
	run := func(program *sandbox.Program, err error) error {
		if err == nil {
			_, err = program.Run(context.Background(), sandbox.Call{Variable: "KEY=k"}, []byte("{}"))
		}
		return err
	}
	err = errors.Join(os.Mkdir(data, 0o700), os.Mkdir(out, 0o700))
	bare, bareErr := prepare(false)
	kept, keptErr := prepare(true)
	wrapped, wrappedErr := box.Prepare(&hostfile.Process{Command: bwrapCommand(data, out)})
	if err := errors.Join(err, bareErr, keptErr, wrappedErr); err != nil {
		b.Fatal(err)
	}
	hosttest.Compare(b,
		hosttest.Job{Name: "bare", Call: func() error { return run(bare, nil) }},
		hosttest.Job{Name: "batch", Call: func() error { return run(kept, nil) }},
		hosttest.Job{Name: "first", Call: func() error { return run(prepare(true)) }},
		hosttest.Job{Name: "bwrap", Call: func() error { return run(wrapped, nil) }},
	)
}

func bwrapCommand(reads, writes string) []string {
	command := []string{
		"bwrap", "--unshare-all", "--new-session", "--proc", "/proc", "--tmpfs", "/tmp",
		"--ro-bind", reads, reads, "--bind", writes, writes,
	}
	for _, path := range sandbox.System() {
		if target, err := os.Readlink(path); err == nil {
			command = append(command, "--symlink", target, path)
		} else if strings.HasPrefix(path, "/dev/") {
			command = append(command, "--dev-bind", path, path)
		} else {
			command = append(command, "--ro-bind-try", path, path)
		}
	}
	return append(command, "--remount-ro", "/", "true")
}
