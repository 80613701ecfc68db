// Package gate is the one door between a program and the world. Every action passes, in order:
// the kill switch, its contract, the constitution, the policy, the treasury, approval and the audit chain.
package gate
