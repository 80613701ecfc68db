//go:build !integration

package storetest

import "testing"

// New returns the place of a new store.
func New(t testing.TB) Place { return Folder(t) }
