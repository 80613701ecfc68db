//go:build integration

package symbolic

func init() { expressionRounds = 10_000 }
