//go:build !integration

package verify_test

const randomPrograms = 18
