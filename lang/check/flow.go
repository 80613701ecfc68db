package check

import (
	"cmp"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
)

// flowWalk builds the graph of one body. It keeps two pictures: one that follows the order of the statements and
// reaches across bodies, and one that ignores their order, in which a path is a single cell.
type flowWalk struct {
	*pass
	*graph
	body      *program.Body
	state     flowState[*cell]
	entries   map[string]*cell
	unordered map[string]*cell
	rawText   *ast.Path // the first USING path of the body that is named like free text
	sites     []site
}

// reading is what an expression reads, in both pictures.
type reading struct{ ordered, unordered *cell }

func (r reading) join(s reading) reading {
	return reading{join(r.ordered, s.ordered), join(r.unordered, s.unordered)}
}

// control is what the enclosing IFs say of a statement.
type control struct {
	reading
	protected bool
}

// site is a call of a risky tool.
type site struct {
	*ast.Call
	tool *ast.Tool
	args []reading
	control
}

// dataFlow reports W119, W125, W140 and W141.
func dataFlow(p *pass) {
	if !slices.ContainsFunc(p.Tools, func(tool *ast.Tool) bool { return tool.Level.Risky() }) {
		return
	}
	g := &graph{exports: map[string]*export{}}
	bodies := p.Bodies
	if reason := p.Decide.Reason; reason != nil {
		bodies = append(slices.Clip(bodies), &program.Body{Stmts: []ast.Stmt{reason}})
	}
	walks := make([]*flowWalk, len(bodies))
	for i, body := range bodies {
		walks[i] = &flowWalk{pass: p, graph: g, body: body, entries: map[string]*cell{}, unordered: map[string]*cell{}}
		walks[i].run()
	}
	g.spread()
	screened := p.targetsOf(func(rule *ast.Rule) bool {
		return rule.Kind <= ast.Deny && slices.ContainsFunc(slices.Collect(partsOf[*ast.Apply](rule.Guard)), func(e *ast.Apply) bool { return isProvenance(e.Func.Text) })
	})
	for _, w := range walks {
		for _, site := range w.sites {
			w.judgeArguments(site, screened.cover(site.tool))
			w.judgeInjection(site)
		}
	}
}

func (w *flowWalk) run() {
	w.state.outside = w.unset
	w.add(w.anywhere("payload"), fromPayload)
	if w.body.Handles() {
		w.state.set("payload", w.source(fromPayload))
	}
	w.walk(w.body.Stmts, control{})
	for path, c := range w.state.known {
		w.leave(w.body, path, c)
	}
}

// unset returns the value of a path that the body has not set: what other bodies left there, or a field of what is above it.
func (w *flowWalk) unset(path string) *cell {
	if path == "" {
		return nil
	}
	if w.entries[path] == nil && (w.Paths.Written(path) != 0 || path == "payload") {
		w.entries[path] = w.enter(w.body, path)
	}
	return join(w.entries[path], w.state.get(parentOf(path)))
}

func (w *flowWalk) anywhere(path string) *cell {
	if w.unordered[path] == nil {
		w.unordered[path] = &cell{}
	}
	return w.unordered[path]
}

func (w *flowWalk) reads(e ast.Expr) reading {
	var r reading
	for path := range ast.Reads(e) {
		name := path.Name
		if rootOf(name) == "payload" {
			name = "payload"
		}
		r = r.join(reading{w.state.get(path.Name), w.anywhere(name)})
	}
	return r
}

func (w *flowWalk) walk(stmts []ast.Stmt, under control) {
	for _, stmt := range stmts {
		switch s := stmt.(type) {
		case *ast.Assign:
			from := w.reads(s.Value)
			w.state.set(s.Target.Name, from.ordered)
			if from.unordered != nil {
				from.unordered.next = append(from.unordered.next, w.anywhere(s.Target.Name))
			}
		case *ast.Then:
			w.walk(s.Body, under)
		case *ast.If:
			read := under.join(w.reads(s.Cond))
			w.state.branch(
				func() { w.walk(s.Then, control{read, under.protected || protective(s.Cond, true)}) },
				func() { w.walk(s.Else, control{read, under.protected || protective(s.Cond, false)}) }, join)
		case *ast.Verify:
			w.state.branch(func() { w.walk(s.OnFail, under) }, func() {}, join)
		case *ast.Loop:
			w.repeat(s.Body, func() { w.walk(s.Body, under) })
		case *ast.Foreach:
			element := w.reads(s.Source).ordered
			w.repeat(s.Body, func() {
				w.state.set(s.Var.Text, element)
				w.walk(s.Body, under)
			})
		default:
			w.act(stmt, under)
		}
	}
}

// repeat gives each path that a loop writes a cell at the loop's head, which the end of the loop feeds.
func (w *flowWalk) repeat(body []ast.Stmt, walk func()) {
	heads := map[string]*cell{}
	for stmt := range ast.Statements(body) {
		paths, _ := w.untrustedWrites(stmt)
		if assign, ok := stmt.(*ast.Assign); ok {
			paths = []string{assign.Target.Name}
		}
		for _, path := range paths {
			if heads[path] == nil {
				heads[path] = join(w.state.get(path), &cell{})
				w.state.set(path, heads[path])
			}
		}
	}
	for path, end := range w.state.try(walk) {
		if head := heads[path]; head != nil && end != nil {
			end.next = append(end.next, head)
		}
	}
}

func (w *flowWalk) act(stmt ast.Stmt, under control) {
	if call, ok := stmt.(*ast.Call); ok {
		if tool := w.ToolNamed[call.Tool.Text]; tool != nil && tool.Level.Risky() {
			s := site{Call: call, tool: tool, control: under}
			for _, arg := range call.Args {
				s.args = append(s.args, w.reads(arg.Value))
			}
			w.sites = append(w.sites, s)
		}
	}
	paths, t := w.untrustedWrites(stmt)
	if len(paths) == 0 {
		return
	}
	origin := w.source(t)
	for _, path := range paths {
		w.state.set(path, origin)
		w.add(w.anywhere(path), t&fromModel)
	}
}

// untrustedWrites returns the paths that a statement fills from outside.
func (w *flowWalk) untrustedWrites(stmt ast.Stmt) (paths []string, t taint) {
	switch s := stmt.(type) {
	case *ast.Reason:
		t = fromModel
		for _, path := range s.Using {
			if containsAny(path.Name, "body", "content", "log", "message", "raw") {
				t, w.rawText = t|fromRawText, cmp.Or(w.rawText, path)
			}
		}
		for _, field := range s.Fields {
			paths = append(paths, fieldSpellings(field)...)
		}
		return paths, t
	case *ast.Delegate:
		for _, key := range s.Expect {
			paths = append(paths, key.Name, s.Name.Text+"."+key.Name)
		}
	case *ast.Call:
		if tool := w.ToolNamed[s.Tool.Text]; tool != nil {
			paths = w.summaryOf(tool).results
		}
	}
	return paths, fromTool
}
