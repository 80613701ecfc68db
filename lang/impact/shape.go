package impact

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"reflect"
	"strconv"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// Shape is a hash of what parts of a tree say, whatever their place, layout and comments.
type Shape [sha256.Size]byte

// ShapeOf goes by reflection, so that a clause which the language gains is compared without a word here.
func ShapeOf(parts ...any) Shape {
	const usualSize = 512
	return sha256.Sum256(appendShape(make([]byte, 0, usualSize), reflect.ValueOf(parts)))
}

// appendShape spells each part with its kind first, and each text and list with its length, so that no two trees are spelt alike.
func appendShape(out []byte, v reflect.Value) []byte {
	if v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		return appendShape(out, v.Elem())
	}
	if v.IsValid() && v.Type() == reflect.TypeFor[source.Span]() {
		return out
	}
	out = append(out, byte(v.Kind()))
	switch {
	case !v.IsValid():
		return out
	case v.Kind() == reflect.String:
		return appendText(out, v.String())
	case v.Kind() == reflect.Bool:
		return strconv.AppendBool(out, v.Bool())
	case v.CanInt():
		return binary.AppendVarint(out, v.Int())
	case v.CanUint():
		return binary.AppendUvarint(out, v.Uint())
	case v.Type() == reflect.TypeFor[[]byte]():
		return appendText(out, string(v.Bytes()))
	case v.Kind() == reflect.Slice, v.Kind() == reflect.Array:
		out = binary.AppendUvarint(out, uint64(v.Len()))
		for i := range v.Len() {
			out = appendShape(out, v.Index(i))
		}
		return out
	case v.Kind() == reflect.Struct:
		return appendFields(out, v)
	}
	return appendText(out, fmt.Sprintf("%#v", v))
}

func appendFields(out []byte, v reflect.Value) []byte {
	if v.Type() == reflect.TypeFor[ast.Literal]() { // `$5` is `$5.00`
		v = v.FieldByName("Value")
	}
	out = appendText(out, v.Type().String())
	if v.Type() == reflect.TypeFor[value.Value]() {
		return appendText(out, string(value.AppendExact(nil, v.Interface().(value.Value))))
	}
	for i := range v.NumField() {
		out = appendShape(out, v.Field(i))
	}
	return out
}

func appendText(out []byte, text string) []byte {
	return append(binary.AppendUvarint(out, uint64(len(text))), text...)
}
