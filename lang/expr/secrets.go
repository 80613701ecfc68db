package expr

import (
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
)

// Withheld stands in for a value under NEVER SEND.
const Withheld = secret.Withheld

// Secrets is a set of NEVER SEND paths. The zero Secrets is empty.
type Secrets struct {
	// paths holds true for a secret, and false for a path that only lies above one.
	paths map[string]bool
}

// Add puts a path, and all that lies below it, under NEVER SEND.
func (s *Secrets) Add(path string) {
	if s.paths == nil {
		s.paths = map[string]bool{}
	}
	s.paths[path] = true
	for path = parent(path); path != ""; path = parent(path) {
		if _, known := s.paths[path]; !known {
			s.paths[path] = false
		}
	}
}

// Paths lists the secret paths in order.
func (s Secrets) Paths() []string {
	var paths []string
	for path, secret := range s.paths {
		if secret {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// Prefixes yields a path and then each path above it.
func Prefixes(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for prefix := path; prefix != "" && yield(prefix); {
			prefix = parent(prefix)
		}
	}
}

func parent(path string) string { return path[:max(0, strings.LastIndexByte(path, '.'))] }

// Empty reports whether nothing is secret.
func (s Secrets) Empty() bool { return len(s.paths) == 0 }

// Covers reports whether path is a secret or lies below one.
func (s Secrets) Covers(path string) bool {
	for ; !s.Empty() && path != ""; path = parent(path) {
		if s.paths[path] {
			return true
		}
	}
	return false
}

// Touches reports whether a value at path is a secret or may hold one.
func (s Secrets) Touches(path string) bool {
	_, above := s.paths[path]
	return above || s.Covers(path)
}

// gatheredBy reports whether a path may gather a secret that is named by its position, as `cards.0.number` is by `cards.number`.
func (s Secrets) gatheredBy(path string) bool {
	for secret, isSecret := range s.paths {
		gathered := strings.Join(slices.DeleteFunc(strings.Split(secret, "."), value.StartsWithNumber), ".")
		if isSecret && (value.Under(path, gathered) || value.Under(gathered, path)) {
			return true
		}
	}
	return false
}

// Hides reports whether an argument is secret by its name alone.
// A plain value is not, just for sharing its name with the parent of a secret.
func (s Secrets) Hides(name string, v value.Value) bool {
	return s.Covers(name) || v.Kind() >= value.KindList && s.Touches(name)
}

// Redact returns the value at path with Withheld in place of every secret. Records and lists
// above a secret are walked, and any other value above one is replaced whole. Below the empty path, each field stands under its own name.
func (s Secrets) Redact(path string, v value.Value) value.Value {
	return s.replace(path, v, func(string, value.Value) value.Value { return value.String(Withheld) })
}

// Teach adds the secrets in the value at path to those that are known by their text.
func (s Secrets) Teach(known *secret.Set, path string, v value.Value) {
	s.replace(path, v, func(path string, part value.Value) value.Value {
		known.AddValue(part, secret.Origin{Name: "`" + path + "`"})
		return part
	})
}

// Beside returns the secrets in the value at path that are not at or below the path read. It is a record with a list of them
// for each path under NEVER SEND, and undefined if there is none.
func (s Secrets) Beside(path string, v value.Value, read string) value.Value {
	if !s.Touches(path) {
		return value.Value{}
	}
	parts := map[string][]value.Value{}
	s.replace(path, v, func(path string, part value.Value) value.Value {
		if part.Defined() && !value.Under(path, read) {
			parts[path] = append(parts[path], part)
		}
		return part
	})
	if len(parts) == 0 {
		return value.Value{}
	}
	var fields []value.Field
	for _, path := range slices.Sorted(maps.Keys(parts)) {
		fields = append(fields, value.Field{Name: path, Value: value.List(parts[path]...)})
	}
	return value.Record(fields...)
}

func (s Secrets) replace(path string, v value.Value, with func(path string, part value.Value) value.Value) value.Value {
	switch {
	case path == "" && !s.Empty() && v.Kind() == value.KindRecord:
		fields := slices.Clone(v.Fields())
		for i, field := range fields {
			if field.Name != "" {
				fields[i].Value = s.replace(field.Name, field.Value, with)
			}
		}
		return value.Record(fields...)
	case !s.Touches(path):
		return v
	case s.Covers(path):
	case v.Kind() == value.KindRecord:
		fields := slices.Clone(v.Fields())
		for i, field := range fields {
			fields[i].Value = s.replace(path+"."+field.Name, field.Value, with)
		}
		return value.Record(fields...)
	case v.Kind() == value.KindList:
		items := slices.Clone(v.Items())
		for i, item := range items {
			items[i] = s.replace(path+"."+strconv.Itoa(i), s.replace(path, item, with), with)
		}
		return value.List(items...)
	}
	return with(path, v)
}

// Shown returns a value that may be shown: Withheld if it carries SECRET, and otherwise itself.
func Shown(v value.Labelled) value.Value {
	if v.Sources.Has(value.FromSecret) && v.Value.Defined() {
		return value.String(Withheld)
	}
	return v.Value
}
