package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/agentl-dev/agentl/"

// mayImport says which of the project's folders each one may depend on.
var mayImport = map[string][]string{
	"lang":     {"lang"},
	"runtime":  {"lang", "runtime"},
	"oracles":  {"lang", "runtime", "oracles"},
	"host":     {"lang", "runtime", "oracles", "host"},
	"cmd":      {"lang", "runtime", "oracles", "host", "cmd"},
	"examples": {"lang", "runtime", "oracles", "host", "examples"},
}

// impure lists what would give lang or runtime chance, files or a network of their own.
var impure = []string{"os", "net", "syscall", "math/rand", "crypto/rand", "database", "path/filepath"}

// addressParsers lie under net and open no connection. `domain` is made of them.
var addressParsers = []string{"net/mail", "net/url"}

func TestImportsFollowTheLayers(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		importer := strings.TrimPrefix(paths[0], module)
		for _, imported := range paths[1:] {
			if fault := importFault(importer, imported); fault != "" {
				t.Errorf("%s imports %s: %s", importer, imported, fault)
			}
		}
	}
}

func importFault(importer, imported string) string {
	folder, _, _ := strings.Cut(importer, "/")
	own, isOwn := strings.CutPrefix(imported, module)
	ownFolder, _, _ := strings.Cut(own, "/")
	switch {
	case isOwn && !slices.Contains(mayImport[folder], ownFolder):
		return "a layer imports only itself and those below it"
	case isOwn && own == "host" && folder == "host" && importer != "host/admin":
		return "no subpackage but admin imports host"
	case importer == "lang/text" && slices.Contains(addressParsers, imported):
	case (folder == "lang" || folder == "runtime") && slices.ContainsFunc(impure, func(root string) bool {
		return imported == root || strings.HasPrefix(imported, root+"/")
	}):
		return "lang and runtime are pure"
	}
	return ""
}

func TestTheGateKnowsNoEngineStoreOrNetwork(t *testing.T) {
	// net/mail imports net to parse an IP address, and net/textproto for its headers.
	const importsOfOthers = `{{if not (eq .ImportPath "net/mail" "net/textproto")}}{{join .Imports " "}}{{end}}`
	listing, err := exec.Command("go", "list", "-deps", "-f", importsOfOthers, module+"host/gate").Output()
	if err != nil {
		t.Fatal(err)
	}
	reached := strings.Fields(string(listing))
	for _, forbidden := range []string{module + "runtime/engine", "database/sql", "database/sql/driver", "net/http", "net"} {
		if slices.Contains(reached, forbidden) {
			t.Errorf("host/gate imports %s, directly or not", forbidden)
		}
	}
}

func TestFewPackagesUnderHostArePublic(t *testing.T) {
	listing, err := exec.Command("go", "list", module+"host/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	public := slices.DeleteFunc(strings.Fields(string(listing)), func(path string) bool { return strings.Contains(path, "/internal/") })
	if len(public) > 12 {
		t.Errorf("%d packages can be imported from outside, and the most is 12: %v", len(public), public)
	}
}
