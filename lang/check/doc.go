// Package check finds the mistakes in a program, and builds the tables that the runtime and the verifier start from.
package check
