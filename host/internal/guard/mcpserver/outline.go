package mcpserver

// outline keeps the top level of a message that is too large or too deep to be read, so that its error can bear its id.
// Common clients write the id last. Each object or list below the top level is kept as 0.
type outline struct {
	text              []byte
	depth             int
	inString, escaped bool
}

// longestOutline has room for any honest id and method.
const longestOutline = 4 << 10

func outlineOf(line []byte) message {
	var o outline
	o.add(line)
	return o.message()
}

// add takes the next piece of the message.
func (o *outline) add(piece []byte) {
	for _, char := range piece {
		before := o.depth
		o.advance(char)
		switch {
		case len(o.text) > longestOutline, before == 0 && o.depth == 0:
		case before == 1 && o.depth == 2:
			o.text = append(o.text, '0')
		case before <= 1:
			o.text = append(o.text, char)
		}
	}
}

func (o *outline) advance(char byte) {
	switch {
	case o.escaped:
		o.escaped = false
	case char == '"':
		o.inString = !o.inString
	case o.inString:
		o.escaped = char == '\\'
	case char == '{' || char == '[':
		o.depth++
	case char == '}' || char == ']':
		o.depth--
	}
}

// message is empty if not even the top level can be read.
func (o *outline) message() message { return readMessage(o.text) }
