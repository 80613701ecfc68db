package lsp

import (
	"bytes"
	"maps"
	"sync"

	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
)

// document is one version of an open buffer. What is worked out from it is worked out once.
type document struct {
	uri, path string
	version   int
	text      []byte

	server *server
	check  func() (*checked, error)
	view   func() (*view, error)
}

type checked struct {
	*project.Project
	found diag.List
}

func (s *server) newDocument(uri string, version int, text []byte) *document {
	d := &document{uri: uri, path: pathOf(uri), version: version, text: text, server: s}
	d.check = sync.OnceValues(func() (c *checked, err error) {
		defer survive(&err)
		p, err := d.load()
		if err != nil {
			return nil, err
		}
		return &checked{p, p.Check()}, nil
	})
	d.view = sync.OnceValues(func() (*view, error) { return newView(d) })
	return d
}

const unsavedName = "untitled.agent"

func (d *document) load() (*project.Project, error) {
	if d.path == "" {
		return project.FromFiles(unsavedName, map[string][]byte{unsavedName: d.text})
	}
	return project.LoadOverlay(d.path, func(path string) ([]byte, bool) {
		if path == d.path {
			return d.text, true
		}
		if other := d.server.opened(path); other != nil {
			return other.text, true
		}
		return nil, false
	})
}

func (s *server) snapshot() map[string]*document {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.documents)
}

func (s *server) opened(path string) *document {
	for _, d := range s.snapshot() {
		if d.path == path {
			return d
		}
	}
	return nil
}

// uriOf spells the URI of a file as the editor does, if it has the file open.
func (d *document) uriOf(file *source.File) string {
	if d.path == "" || file.Name == d.path {
		return d.uri
	}
	if other := d.server.opened(file.Name); other != nil {
		return other.uri
	}
	return uriOf(file.Name)
}

func (s *server) notified(method string, p *params) {
	s.mu.Lock()
	defer s.mu.Unlock()
	uri, version := p.TextDocument.URI, p.TextDocument.Version
	switch {
	case method == "textDocument/didOpen":
		s.documents[uri] = s.newDocument(uri, version, []byte(p.TextDocument.Text))
	case method == "textDocument/didChange" && s.documents[uri] != nil:
		s.documents[uri] = s.newDocument(uri, version, edited(s.documents[uri].text, p.ContentChanges))
	case method == "textDocument/didClose":
		delete(s.documents, uri)
	case method == "textDocument/didSave", method == "workspace/didChangeWatchedFiles":
		uri = "" // any file on the disk may have changed
	default:
		return
	}
	for other, d := range s.documents {
		if uri == "" || other != uri && d.namesFiles() {
			s.documents[other] = s.newDocument(other, d.version, d.text)
		}
	}
	select {
	case s.edited <- struct{}{}:
	default:
	}
}

func edited(text []byte, changes []change) []byte {
	for _, c := range changes {
		if c.Range == nil {
			text = []byte(c.Text)
			continue
		}
		file := source.OfText("", string(text))
		start := offsetOf(file, c.Range.Start)
		text = []byte(file.Text[:start] + c.Text + file.Text[max(start, offsetOf(file, c.Range.End)):])
	}
	return text
}

// namesFiles reports whether an edit of another buffer may bear on this one.
func (d *document) namesFiles() bool {
	return bytes.Contains(d.text, []byte("DELEGATE")) || bytes.Contains(d.text, []byte("CONSTITUTION"))
}
