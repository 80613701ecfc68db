//go:build integration && linux

package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// This needs the reference servers of .ci/tools in PATH, where `make integration` puts them.
func TestInitGuardsTheRealServers(t *testing.T) {
	params := scriptParams()
	params.Dir = "testdata/reference"
	testscript.Run(t, params)
}
