package check

import (
	"cmp"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
)

// flowWalk follows the edges that program.Writes gives through one body. Unlike package flow it minds their order, so that
// a path which has been overwritten draws no warning.
//
// It keeps two pictures: one that follows the order of the statements and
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
	if p.IsGuard || !slices.ContainsFunc(p.Tools, func(tool *ast.Tool) bool { return tool.Level.Risky() }) {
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
		calls := slices.Collect(partsOf[*ast.Apply](rule.Guard))
		return refuses(rule) && slices.ContainsFunc(calls, func(e *ast.Apply) bool { return isProvenance(e.Func.Text) })
	})
	for _, w := range walks {
		for _, site := range w.sites {
			w.checkArguments(site, screened.cover(site.tool))
			w.checkInjection(site)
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
		case *ast.Then:
			w.walk(s.Body, under)
		case *ast.If:
			read := under.join(w.reads(s.Cond))
			then := control{reading: read, protected: under.protected || protective(s.Cond, true)}
			otherwise := control{reading: read, protected: under.protected || protective(s.Cond, false)}
			w.state.branch(func() { w.walk(s.Then, then) }, func() { w.walk(s.Else, otherwise) }, join)
		case *ast.Verify:
			w.state.branch(func() { w.walk(s.OnFail, under) }, func() {}, join)
		case *ast.Loop:
			w.repeat(s.Body, func() { w.walk(s.Body, under) })
		case *ast.Foreach:
			element := w.reads(s.Source)
			w.repeat(s.Body, func() {
				w.assign(s.Var.Text, element)
				w.walk(s.Body, under)
			})
		case *ast.Call:
			w.call(s, under)
		case *ast.Reason:
			w.write(s, w.answerTaint(s), w.reads)
		case *ast.Delegate:
			w.write(s, fromTool, w.reads)
		case *ast.Assign, *ast.Ask, *ast.Message, *ast.Queue, *ast.Retry, *ast.Rollback, *ast.Escalate, *ast.Phase:
			w.write(s, 0, w.reads)
		}
	}
}

// repeat gives each path that a loop writes a cell at the loop's head, which the end of the loop feeds.
func (w *flowWalk) repeat(body []ast.Stmt, walk func()) {
	heads := map[string]*cell{}
	for stmt := range ast.Statements(body) {
		for _, write := range w.carriedBy(stmt) {
			if heads[write.Path] == nil {
				heads[write.Path] = join(w.state.get(write.Path), &cell{})
				w.state.set(write.Path, heads[write.Path])
			}
		}
	}
	for path, end := range w.state.try(walk) {
		if head := heads[path]; head != nil && end != nil {
			end.next = append(end.next, head)
		}
	}
}

// carriedBy returns the writes of a statement along which untrusted data is followed.
func (w *flowWalk) carriedBy(stmt ast.Stmt) []program.Write {
	if call, ok := stmt.(*ast.Call); ok {
		if tool := w.ToolNamed[call.Tool.Text]; tool != nil {
			return w.summaryOf(tool).carried
		}
		return nil
	}
	const carrying = program.Assigned | program.Answered | program.Weighed | program.Delegated | program.Replied | program.Returned
	return slices.DeleteFunc(w.Writes(stmt), func(write program.Write) bool { return write.Kind&carrying == 0 })
}

// write carries out the writes of a statement. What it takes from outside has the given taint.
func (w *flowWalk) write(stmt ast.Stmt, outside taint, reads func(ast.Expr) reading) {
	for _, write := range w.carriedBy(stmt) {
		var from reading
		for _, e := range write.From {
			from = from.join(reads(e))
		}
		switch write.Kind {
		case program.Assigned, program.Replied:
		case program.Effected: // the call may fail, and leave the path as it was
			from.ordered = join(from.ordered, w.state.get(write.Path))
		case program.Returned:
			from.ordered = w.source(fromTool)
		default:
			from.ordered = join(from.ordered, w.source(outside))
			w.add(w.anywhere(write.Path), outside&fromModel)
		}
		w.assign(write.Path, from)
	}
}

func (w *flowWalk) assign(path string, from reading) {
	w.state.set(path, from.ordered)
	if from.unordered != nil {
		from.unordered.next = append(from.unordered.next, w.anywhere(path))
	}
}

func (w *flowWalk) call(call *ast.Call, under control) {
	tool := w.ToolNamed[call.Tool.Text]
	if tool == nil || !tool.Level.Risky() && len(w.summaryOf(tool).carried) == 0 {
		return
	}
	s := site{Call: call, tool: tool, control: under}
	arguments := map[string]reading{}
	for arg, input := range program.Arguments(call, tool) {
		read := w.reads(arg.Value)
		s.args = append(s.args, read)
		if input != nil {
			arguments[input.Name.Text] = read
		}
	}
	if tool.Level.Risky() {
		w.sites = append(w.sites, s)
	}
	// In an effect, the name of an input stands for its argument.
	w.write(call, fromTool, func(effect ast.Expr) (r reading) {
		for path := range ast.Reads(effect) {
			if argument, ok := arguments[program.InputRead(path)]; ok {
				r = r.join(argument)
			} else {
				r = r.join(w.reads(path))
			}
		}
		return r
	})
}

// answerTaint returns the taint of what a model answers, and notes the first free text that the body shows it.
func (w *flowWalk) answerTaint(reason *ast.Reason) taint {
	for _, path := range reason.Using {
		if program.FreeText.In(path.Name) {
			w.rawText = cmp.Or(w.rawText, path)
			return fromModel | fromRawText
		}
	}
	return fromModel
}
