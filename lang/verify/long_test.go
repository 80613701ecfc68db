//go:build integration

package verify_test

func init() { randomPrograms = 1000 }
