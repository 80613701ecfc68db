package viz

import (
	_ "embed"
	"html/template"
	"io"
)

//go:embed page.html
var page string

// writeHTML writes a page that needs no script and loads nothing.
func writeHTML(w io.Writer, title string, pictures []*Picture) error {
	drawings := make([]*drawing, len(pictures))
	for i, p := range pictures {
		drawings[i] = draw(i, p)
	}
	return template.Must(template.New("page").Parse(page)).Execute(w, struct {
		Title    string
		Drawings []*drawing
	}{title, drawings})
}
