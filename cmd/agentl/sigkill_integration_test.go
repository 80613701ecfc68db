//go:build integration && unix

package main

func init() { sigkills = 200 }
