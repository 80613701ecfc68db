package impact

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"reflect"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// Shape is a hash of what parts of a tree say, whatever their place, layout and comments.
type Shape [sha256.Size]byte

// ShapeOf goes by reflection, so that a clause which the language gains is compared without a word here.
func ShapeOf(parts ...any) (s Shape) {
	h := sha256.New()
	writeShape(h, reflect.ValueOf(parts))
	h.Sum(s[:0])
	return s
}

func writeShape(h hash.Hash, v reflect.Value) {
	switch {
	case !v.IsValid():
		fmt.Fprint(h, "nil;")
	case v.Type() == reflect.TypeFor[source.Span]():
	case v.Type() == reflect.TypeFor[value.Value]():
		fmt.Fprintf(h, "%q;", value.AppendExact(nil, v.Interface().(value.Value)))
	case v.Type() == reflect.TypeFor[ast.Literal](): // `$5` is `$5.00`
		writeShape(h, v.FieldByName("Value"))
	case v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface:
		writeShape(h, v.Elem())
	case v.Kind() == reflect.Slice:
		fmt.Fprintf(h, "%d[", v.Len())
		for i := range v.Len() {
			writeShape(h, v.Index(i))
		}
	case v.Kind() == reflect.Struct:
		fmt.Fprintf(h, "%s{", v.Type())
		for i := range v.NumField() {
			writeShape(h, v.Field(i))
		}
	default:
		fmt.Fprintf(h, "%#v;", v)
	}
}
