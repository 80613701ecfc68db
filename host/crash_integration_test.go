//go:build integration

package host_test

func init() { histories = 2000 }
