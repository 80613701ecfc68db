//go:build integration

package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agentl-dev/agentl/oracles/oracletest/realserver"
)

// TestRealModels runs testdata/models/*.txtar with the oracles pointed at llama-server and llm2jev.
func TestRealModels(t *testing.T) {
	llama, llm2jev := realserver.Llama(t), realserver.LLM2Jev(t)
	params := scriptParams()
	params.Dir = "testdata/models"
	setUp := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("OPENAI_BASE_URL", llama)
		env.Setenv("TYPESAFE_BASE_URL", llm2jev)
		return setUp(env)
	}
	testscript.Run(t, params)
}
