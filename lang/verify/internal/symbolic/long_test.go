//go:build integration

package symbolic

const expressionRounds = 10_000
