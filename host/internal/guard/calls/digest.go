package calls

import (
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

// This file says which calls are the same, for a live guard and for a scenario alike.

// Digest is the same for calls of one tool with equal arguments, however their keys are ordered and their numbers spelt.
// The declaration is nil for an unknown tool, and fault says why the arguments could not be read, if so.
func Digest(name string, tool *ast.Tool, args value.Value, fault string) string {
	call := value.List(value.String(name), canonical(asDeclared(tool, args)), value.String(fault))
	sum := sha256.Sum256(value.AppendExact(nil, call))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

// asDeclared reads each argument as the gate will, so that "1.50" and 1.5 are one amount and null is an optional input left out.
func asDeclared(tool *ast.Tool, args value.Value) value.Value {
	if tool == nil {
		return args
	}
	fields := slices.Clone(args.Fields())
	for _, input := range tool.Inputs {
		at := slices.IndexFunc(fields, func(field value.Field) bool { return field.Name == input.Name.Text })
		if at < 0 {
			continue
		}
		accepted, fits := input.Type.Accept(fields[at].Value)
		if input.Absent(fields[at].Value) {
			fields = slices.Delete(fields, at, at+1)
		} else if fits {
			fields[at].Value = accepted
		}
	}
	return value.Record(fields...)
}

func canonical(v value.Value) value.Value {
	if v.Kind() == value.KindRecord {
		fields := slices.Clone(v.Fields())
		for i := range fields {
			fields[i].Value = canonical(fields[i].Value)
		}
		slices.SortFunc(fields, func(a, b value.Field) int { return strings.Compare(a.Name, b.Name) })
		return value.Record(fields...)
	}
	if v.Kind() == value.KindList {
		items := slices.Clone(v.Items())
		for i := range items {
			items[i] = canonical(items[i])
		}
		return value.List(items...)
	}
	if whole, isWhole := value.TypeInt.Accept(v); isWhole {
		return whole
	}
	return v
}
