//go:build !integration

package symbolic

const expressionRounds = 1500
