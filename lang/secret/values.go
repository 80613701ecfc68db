package secret

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/value"
)

// AddValue makes a secret of each text and number in a value.
func (s *Set) AddValue(v value.Value, origin Origin) {
	// Only the new parts are kept, or a long list that gains an entry at each reading would be kept whole each time.
	var fresh []value.Value
	eachPart(v, func(part value.Value) {
		before := s.countNamed()
		s.addPart(part, origin)
		if origin.Name != "" && s.countNamed() > before {
			fresh = append(fresh, part)
		}
	})
	if fresh == nil {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.named = append(s.named, value.Field{Name: origin.Name, Value: value.List(fresh...)})
}

func (s *Set) countNamed() int {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return s.namedTexts
}

// AddFoundIn adds those secrets of another set, which may be nil, that a value holds, as the value spells them.
func (s *Set) AddFoundIn(v value.Value, other *Set) {
	if !other.GuardsData() {
		return
	}
	for _, item := range v.Items() {
		s.AddFoundIn(item, other)
	}
	for _, field := range v.Fields() {
		s.AddFoundIn(value.String(field.Name), other)
		s.AddFoundIn(field.Value, other)
	}
	text, _ := textOf(v)
	for layer := range layersOf(text, false) {
		for _, m := range other.matches(layer.text) {
			s.AddValue(value.String(layer.text[m.start:m.end]), *m.origin)
		}
	}
}

// Named returns, for each value that AddValue was given with a name, a list of its parts that were new. It leaves out the empty lists.
func (s *Set) Named() []value.Field {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return slices.Clip(s.named)
}

// eachPart visits the texts and numbers in a value that can be secrets.
func eachPart(v value.Value, visit func(part value.Value)) {
	for _, item := range v.Items() {
		eachPart(item, visit)
	}
	for _, field := range v.Fields() {
		// The names of fields are ordinary words, unless a record is keyed by accounts or addresses.
		if !isShort(field.Name) && strings.ContainsAny(field.Name, "0123456789@") {
			visit(value.String(field.Name))
		}
		eachPart(field.Value, visit)
	}
	// Yes and no stand everywhere, and cannot be told from their echoes.
	text, isLeaf := textOf(v)
	if !isLeaf || v.IsText() && (value.FalseWord(text) || value.TruthWord(text) == value.True) {
		return
	}
	visit(v)
}

func (s *Set) addPart(v value.Value, origin Origin) {
	text, _ := textOf(v)
	s.Add(text, origin)
	if number, isFigure := figureOf(text); isFigure {
		s.addFigure(number, v, origin)
	}
}

func textOf(v value.Value) (text string, isLeaf bool) {
	switch {
	case v.Kind() == value.KindMoney:
		return v.Money().Decimal(), true
	case v.IsText(), v.IsNumber():
		return v.Text(), true
	}
	return "", false
}

// FindIn returns the name of a secret that some text, number or key in a value holds.
func (s *Set) FindIn(v value.Value) (name string, found bool) {
	if !s.GuardsData() {
		return "", false
	}
	if text, isLeaf := textOf(v); isLeaf {
		return s.Find(text)
	}
	for _, item := range v.Items() {
		if name, found := s.FindIn(item); found {
			return name, true
		}
	}
	for _, field := range v.Fields() {
		if name, found := s.Find(field.Name); found {
			return name, true
		}
		if name, found := s.FindIn(field.Value); found {
			return name, true
		}
	}
	return "", false
}

// Redact returns a value as it may be shown. Each field that holds a secret is Withheld whole, and is remembered as an echo.
func (s *Set) Redact(v value.Value) value.Value {
	if !s.GuardsData() {
		return v
	}
	shown, _ := s.redact(v)
	return shown
}

// redact copies only the lists and records in which something changes.
func (s *Set) redact(v value.Value) (shown value.Value, changed bool) {
	if text, isLeaf := textOf(v); isLeaf && s.noteEcho(text) {
		return value.String(Withheld), true
	}
	var items []value.Value
	for i, item := range v.Items() {
		shown, changed := s.redact(item)
		if changed && items == nil {
			items = slices.Clone(v.Items())
		}
		if changed {
			items[i] = shown
		}
	}
	if items != nil {
		return value.List(items...), true
	}
	var fields []value.Field
	for i, field := range v.Fields() {
		shown, changed := s.redactField(field, i)
		if changed && fields == nil {
			fields = slices.Clone(v.Fields())
		}
		if changed {
			fields[i] = shown
		}
	}
	if fields != nil {
		return value.Record(fields...), true
	}
	return v, false
}

func (s *Set) redactField(field value.Field, place int) (shown value.Field, changed bool) {
	if s.noteEcho(field.Name) {
		// The place keeps two such names apart.
		return value.Field{Name: fmt.Sprintf("%s %d", Withheld, place+1), Value: value.String(Withheld)}, true
	}
	field.Value, changed = s.redact(field.Value)
	return field, changed
}

// noteEcho reports whether a text holds a secret.
func (s *Set) noteEcho(text string) bool {
	_, found := s.Find(text)
	if !found || text == Withheld {
		return false
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.echoes == nil {
		s.echoes = map[string]bool{}
	}
	s.echoes[text] = true
	s.hasEchoes.Store(true)
	return true
}

// HasEchoes reports whether Redact has withheld anything.
func (s *Set) HasEchoes() bool { return s != nil && s.hasEchoes.Load() }

// IsEcho reports whether a value is a field that Redact has withheld. It searches no text, so every read can afford it.
func (s *Set) IsEcho(v value.Value) bool {
	text, isLeaf := textOf(v)
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return isLeaf && s.echoes[text]
}
