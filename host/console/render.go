package console

import (
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// templates are parsed on first use, since every other command would pay for them at its start.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"exact": exact, "short": source.Shorten, "plural": diag.Plural, "untrusted": untrusted, "gauge": gaugeOf,
		"useGauge": useGauge, "recordLink": recordLink,
		"prose":    prose,
		"runCount": runCount,
		"when":     func(t time.Time) string { return t.Local().Format("2 Jan 2006, 15:04:05 MST") },
		"words":    func(name any) string { return strings.ReplaceAll(fmt.Sprint(name), "_", " ") },
		"percent":  func(p float64) string { return percent(100 * p) },
		"chance":   func(p float64) string { return fmt.Sprintf("%.4g", p) },
	}).ParseFS(files, "templates/*.html"))
})

func render[Data any](w http.ResponseWriter, status int, name string, data Data) {
	var text strings.Builder
	if err := templates().ExecuteTemplate(&text, name+".html", data); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	// Escaping markup leaves the characters that reorder text, with which one payee could pass for another.
	_, _ = io.WriteString(w, source.PrintableLines(text.String())) // it fails only if the browser has gone
}

func renderJSON[Data any](w http.ResponseWriter, data Data) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(data) // it fails only if the browser has gone
}

// exact spells a value as a program would, except that a text of several lines, such as an amendment, keeps its lines.
func exact(v value.Value) string {
	if v.Kind() == value.KindString && strings.Contains(v.Str(), "\n") {
		return v.Str()
	}
	return v.String()
}

func untrusted(provenance string) bool {
	return slices.Contains(value.UntrustedSources.Names(), provenance)
}

func percent(share float64) string { return fmt.Sprintf("%.2f%%", share) }
