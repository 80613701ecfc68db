package lsp

import (
	"net/url"
	"path/filepath"
	"strings"
	"unicode/utf16"

	"github.com/agentl-dev/agentl/lang/source"
)

// The parts of the Language Server Protocol that the server speaks.
type (
	position struct {
		Line      int `json:"line"`
		Character int `json:"character"` // in UTF-16 code units
	}
	textRange struct {
		Start position `json:"start"`
		End   position `json:"end"`
	}
	location struct {
		URI   string    `json:"uri"`
		Range textRange `json:"range"`
	}
	textEdit struct {
		Range   textRange `json:"range"`
		NewText string    `json:"newText"`
	}
	change struct {
		Range *textRange `json:"range"` // nil for the whole text
		Text  string     `json:"text"`
	}
	workspaceEdit struct {
		Changes map[string][]textEdit `json:"changes"`
	}

	// params holds those of every request and notification.
	params struct {
		TextDocument struct {
			URI     string `json:"uri"`
			Version int    `json:"version"`
			Text    string `json:"text"`
		} `json:"textDocument"`
		ContentChanges []change  `json:"contentChanges"`
		Position       position  `json:"position"`
		Range          textRange `json:"range"`
		NewName        string    `json:"newName"`
		Context        struct {
			IncludeDeclaration bool `json:"includeDeclaration"`
		} `json:"context"`
	}

	diagnostic struct {
		Range    textRange `json:"range"`
		Severity int       `json:"severity"`
		Code     string    `json:"code"`
		Source   string    `json:"source"`
		Message  string    `json:"message"`
		Related  []related `json:"relatedInformation,omitempty"`
	}
	related struct {
		Location location `json:"location"`
		Message  string   `json:"message"`
	}
	published struct {
		URI         string       `json:"uri"`
		Version     int          `json:"version,omitempty"`
		Diagnostics []diagnostic `json:"diagnostics"`
	}
	codeAction struct {
		Title       string        `json:"title"`
		Kind        string        `json:"kind"`
		Diagnostics []diagnostic  `json:"diagnostics"`
		IsPreferred bool          `json:"isPreferred"`
		Edit        workspaceEdit `json:"edit"`
	}
	hover struct {
		Contents markup    `json:"contents"`
		Range    textRange `json:"range"`
	}
	markup struct {
		Kind  string `json:"kind"`
		Value string `json:"value"`
	}
	completion struct {
		Label    string   `json:"label"`
		Kind     int      `json:"kind"`
		Detail   string   `json:"detail,omitempty"`
		SortText string   `json:"sortText"`
		TextEdit textEdit `json:"textEdit"`
	}
	documentSymbol struct {
		Name      string           `json:"name"`
		Detail    string           `json:"detail"`
		Kind      int              `json:"kind"`
		Range     textRange        `json:"range"`
		Selection textRange        `json:"selectionRange"`
		Children  []documentSymbol `json:"children,omitempty"`
	}
)

const capabilities = `{
  "textDocumentSync": {"openClose": true, "change": 2, "save": true},
  "hoverProvider": true,
  "definitionProvider": true,
  "referencesProvider": true,
  "documentSymbolProvider": true,
  "documentFormattingProvider": true,
  "completionProvider": {"triggerCharacters": ["."]},
  "renameProvider": {"prepareProvider": true},
  "codeActionProvider": {"codeActionKinds": ["quickfix"]}
}`

func positionOf(file *source.File, offset int32) position {
	at := file.UTF16Position(offset)
	return position{at.Line - 1, at.Column - 1}
}

func rangeOf(file *source.File, span source.Span) textRange {
	return textRange{positionOf(file, span.Start), positionOf(file, span.End)}
}

// offsetOf takes a position past the end of its line, or of the file, as that end.
func offsetOf(file *source.File, at position) int32 {
	if at.Line >= file.Lines() {
		return int32(len(file.Text))
	}
	line, units := file.Line(max(at.Line, 0)+1), 0
	for i, r := range file.Slice(line) {
		if units += utf16.RuneLen(r); units > at.Character {
			return line.Start + int32(i)
		}
	}
	return line.End
}

// pathOf returns the file that a URI names, or "" for a buffer that has none.
func pathOf(uri string) string {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "file" {
		return ""
	}
	path := u.Path
	if u.Host != "" && u.Host != "localhost" {
		path = "//" + u.Host + path
	} else if drive := strings.TrimPrefix(path, "/"); filepath.VolumeName(drive) != "" {
		path = drive
	}
	return filepath.Clean(filepath.FromSlash(path))
}

func uriOf(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}
