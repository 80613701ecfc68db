package hostfile

import (
	"slices"
	"strings"
)

// From is the part of the host file that answers a path.
type From uint8

// The parts.
const (
	FromNowhere From = iota
	FromFact         // [facts], or a tool's `sets`
	FromSensor
	FromInput
)

// Origin is where an observed path gets its value.
type Origin struct {
	From From
	Name string // the fact, the sensor or the input's `as`
	Rest string // the part of the path below Name, for value.Value.At; empty when the path is Name
}

// OriginOf finds the longest name that is the path or stands above it. At equal length a fact comes
// before a sensor, and a sensor before the input.
func (f *File) OriginOf(path string) Origin {
	for name := path; name != ""; name = parent(path[:len(name)]) {
		origin := Origin{Name: name, Rest: strings.TrimPrefix(path[len(name):], ".")}
		switch {
		case f.kept[name]:
			origin.From = FromFact
		case f.Sensors[name] != nil:
			origin.From = FromSensor
		case f.Input != nil && f.Input.As == name:
			origin.From = FromInput
		default:
			continue
		}
		return origin
	}
	if f.Input != nil && f.Input.As == "" {
		return Origin{From: FromInput, Rest: path}
	}
	return Origin{}
}

func parent(path string) string { return path[:max(0, strings.LastIndexByte(path, '.'))] }

// Trusted reports whether a reading of the path is free of the provenance EXTERNAL. A path with no source is not.
// Nor is a trusted sensor that is looked up by an untrusted value, since whoever chose that chose the reading.
func (f *File) Trusted(path string) bool {
	return f.trustsSource(path) && !slices.ContainsFunc(f.LookupKeys(path), func(key string) bool { return !f.trustsSource(key) })
}

// LookupKeys lists the placeholders of the sensor that answers a path, and in turn those of the sensors that fill them.
func (f *File) LookupKeys(path string) (keys []string) {
	for next := 0; ; next++ {
		if origin := f.OriginOf(path); origin.From == FromSensor {
			for _, name := range f.Sensors[origin.Name].Placeholders() {
				if !slices.Contains(keys, name) {
					keys = append(keys, name)
				}
			}
		}
		if next == len(keys) {
			return keys
		}
		path = keys[next]
	}
}

func (f *File) trustsSource(path string) bool {
	switch origin := f.OriginOf(path); origin.From {
	case FromFact:
		return true
	case FromSensor:
		return f.Sensors[origin.Name].Trusted
	case FromInput:
		return f.Input.Trusted
	case FromNowhere:
		return false
	}
	return false
}
