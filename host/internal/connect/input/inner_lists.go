package input

// A service that puts a list inside a record may put only its first page there, as Stripe does with the lines of an invoice.
// Nothing in a host file leads to the other pages, so a program that reads such a list must look at the sign itself.
// Most fields of a record are its own, so only the few signs that can mean nothing else count here.

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agentl-dev/agentl/lang/value"
)

// checkInnerLists refuses a value in which the program would take a part of a list for the whole.
func (u Usage) checkInnerLists(v value.Value) error {
	for _, path := range u.whole {
		names := strings.Split(path, ".")
		for i, name := range names {
			if takesOneEntry(names[i+1:]) {
				continue
			}
			if err := u.checkListsAt(v, names[:i:i], name); err != nil {
				return err
			}
		}
	}
	return nil
}

func takesOneEntry(rest []string) bool {
	if len(rest) == 0 {
		return false
	}
	position, err := strconv.Atoi(rest[0])
	return err == nil && position >= 0
}

// checkListsAt looks at the list of one name in each record at a path.
func (u Usage) checkListsAt(v value.Value, above []string, name string) error {
	pathOf := func(field string) string { return strings.Join(append(above, field), ".") }
	isKnown := func(sign string) bool { return holds(u.read, pathOf(sign)) || holds(u.known, pathOf(sign)) }
	return eachAt(v, strings.Join(above, "."), func(holder value.Value, _ []step) error {
		list := holder.Field(name)
		if list.Kind() != value.KindList {
			return nil
		}
		signs := signsOfMore(holder, name, list.Len())
		if len(signs) == 0 || slices.ContainsFunc(signs, isKnown) {
			return nil
		}
		return fmt.Errorf("`%s` is only a part of the list: `%s` says that there is more; "+
			"read the whole list with a sensor of its own, or test that field in the program", pathOf(name), pathOf(signs[0]))
	})
}

// signsOfMore names the fields of a record which say that its list goes on.
func signsOfMore(holder value.Value, list string, length int) (signs []string) {
	for _, field := range holder.Fields() {
		switch field.Name {
		case "has_more", "hasMore", "nextRecordsUrl", list + "@odata.nextLink":
			if field.Value.Truthy() && field.Value.Str() != "false" {
				signs = append(signs, field.Name)
			}
		case "pageInfo":
			if field.Value.Field("hasNextPage").Truthy() {
				signs = append(signs, "pageInfo.hasNextPage")
			}
		case "total":
			if holder.Field("maxResults").Defined() && field.Value.Kind() == value.KindInt && field.Value.Int() > int64(length) {
				signs = append(signs, field.Name)
			}
		}
	}
	return signs
}
