//go:build !integration

package symbolic

const expressionRounds = 800
