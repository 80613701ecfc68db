package metrics

import "testing"

func TestLabelsUseOnlyTheFormatsEscapes(t *testing.T) {
	got := Labels("tool", "a\"b\\c\nd\te\u00a0f\xff", "rule", "")
	want := `{tool="a\"b\\c\nd` + "\te\u00a0f\uFFFD" + `",rule=""}`
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
