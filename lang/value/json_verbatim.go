package value

// ParseVerbatim reads JSON that is to be passed on. Each number becomes a symbol that holds its numeral, so that 1.10 and an
// integer of any width stay as they are written. JSON has no symbols of its own to confuse them with.
// It refuses what ParseJSON does, but has no limit on size.
func ParseVerbatim(data []byte) (Value, error) {
	return (&jsonReader{maxDepth: 2 * MaxDepth, verbatim: true}).document(data)
}

// AppendVerbatim writes what ParseVerbatim has read, on one line.
func AppendVerbatim(out []byte, v Value) []byte {
	switch v.kind {
	case KindSymbol:
		return append(out, v.text...)
	case KindList:
		out = append(out, '[')
		for i, item := range v.Items() {
			if i > 0 {
				out = append(out, ',')
			}
			out = AppendVerbatim(out, item)
		}
		return append(out, ']')
	case KindRecord:
		out = append(out, '{')
		for i, field := range v.Fields() {
			if i > 0 {
				out = append(out, ',')
			}
			out = append(AppendJSONString(out, field.Name), ':')
			out = AppendVerbatim(out, field.Value)
		}
		return append(out, '}')
	default:
		return AppendJSON(out, v)
	}
}
