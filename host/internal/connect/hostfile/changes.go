package hostfile

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/agentl-dev/agentl/lang/impact"
)

// Bindings returns what the file adds to a program's flow of data.
func (f *File) Bindings() impact.Bindings {
	found := impact.Bindings{Sets: map[string][]string{}, Needs: map[string][]string{}, Zone: f.Timezone}
	found.MayAsk = map[string][]string{}
	for _, binding := range slices.Concat(sorted(f.Sensors), sorted(f.Tools)) {
		for _, fact := range binding.Sets {
			found.Sets[binding.Name] = append(found.Sets[binding.Name], fact.Path)
		}
		if names := binding.Placeholders(); len(names) > 0 {
			found.Needs[binding.Name] = append(found.Needs[binding.Name], names...)
		}
	}
	readers := f.readers()
	for name, tool := range f.Tools {
		found.MayAsk[name] = f.MayAsk(name)
		if tool.Kind == KindAppend {
			found.Sets[name] = append(found.Sets[name], readers[path.Clean(tool.Path)]...)
		}
	}
	return found
}

// readers lists, for each file that is observed, the paths that change when a tool appends to it.
func (f *File) readers() map[string][]string {
	paths := map[string][]string{}
	for _, sensor := range sorted(f.Sensors) {
		if sensor.Kind == KindFile {
			file := path.Clean(sensor.Path)
			paths[file] = append(paths[file], sensor.Name, "sensors."+sensor.Name)
		}
	}
	return paths
}

// ReadsCells reports whether some values take their type from the way in which the program uses them.
func (f *File) ReadsCells() bool { return f.Input != nil || len(f.Sensors) > 0 }

// ChangesTo lists the settings in which a newer file differs, whatever their order and layout. Every key counts, and so does one
// that the format gains, except for those that only say where something is reported.
func (f *File) ChangesTo(newer *File) (changes []impact.HostChange) {
	before, after := f.settings(), newer.settings()
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if before[key] == after[key] {
			continue
		}
		change := all[key].of
		change.Words = "the host file changes `" + key + "`"
		changes = append(changes, change)
	}
	return changes
}

// setting is one value of the file, and what it is of.
type setting struct {
	text string
	of   impact.HostChange
}

func (f *File) settings() map[string]setting {
	all := map[string]setting{}
	whole := f.wholeValues()
	var walk func(keys []string, n *node)
	walk = func(keys []string, n *node) {
		if isMayAsk(keys) { // Bindings has it, so that a comparison can say which way it has moved
			return
		}
		if !n.isTable() || whole[n] {
			all[strings.Join(keys, ".")] = setting{spell(n), f.subjectOf(keys)}
			return
		}
		if len(keys) == 1 && keys[0] == "input" { // it makes the sensors columns, even with no key
			all["input"] = setting{text: "present"}
		}
		for _, child := range n.children {
			walk(append(slices.Clip(keys), child.key), child)
		}
	}
	if f.root != nil {
		walk(nil, f.root)
	}
	maps.DeleteFunc(all, func(key string, _ setting) bool { return strings.HasPrefix(key+".", "approvals.notify.") })
	delete(all, "approvals.console")
	readers := f.readers()
	for name, tool := range f.Tools {
		if tool.Kind == KindAppend && readers[path.Clean(tool.Path)] == nil {
			all["tools."+name+".append"] = setting{"a file", impact.HostChange{Tool: name}}
		}
	}
	return all
}

// wholeValues finds the tables that are one setting each. In them an empty table counts, and "a.b" is not a.b.
func (f *File) wholeValues() map[*node]bool {
	whole := map[*node]bool{}
	bindings := slices.Concat(sorted(f.Sensors), sorted(f.Tools))
	if f.Input != nil && f.Input.HTTP != nil {
		bindings = append(bindings, f.Input.HTTP)
	}
	for _, binding := range bindings {
		for _, key := range slices.Concat(requestKeys, replyKeys) {
			whole[binding.entry.named[key]] = true
		}
	}
	return whole
}

// subjectOf says which path, tool or oracle a key is of. The zero answer stands for everything.
func (f *File) subjectOf(keys []string) impact.HostChange {
	rest := strings.Join(keys[1:], ".")
	switch keys[0] {
	case "oracle":
		return impact.HostChange{Oracle: true}
	case "facts":
		return impact.HostChange{Path: rest}
	case "tools":
		// `sets` makes a path a fact, even if the tool is never called.
		if len(keys) > 2 && keys[2] != "sets" && f.Tools[keys[1]] != nil {
			return impact.HostChange{Tool: keys[1]}
		}
	case "sensors":
		for i := len(keys); i > 1; i-- {
			if name := strings.Join(keys[1:i], "."); f.Sensors[name] != nil {
				return impact.HostChange{Path: name}
			}
		}
	}
	return impact.HostChange{}
}

// spell gives two values the same text only if they are the same, whatever the order of their keys. An absent one has none.
func spell(n *node) string {
	if n == nil {
		return ""
	}
	parts := make([]string, len(n.children))
	for i, child := range n.children {
		parts[i] = strconv.Quote(child.key) + spell(child)
	}
	if n.isTable() {
		slices.Sort(parts)
	}
	return n.kind.String() + strconv.Quote(n.text) + "(" + strings.Join(parts, "") + ")"
}
