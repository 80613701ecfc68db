package check

// W160: the tests on a text that look like tests of a folder, and that a path with `..` gets round.

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/text"
)

// namesFile reports whether e reads a path that is called as a file or a folder would be.
func namesFile(e ast.Expr) bool {
	endings := []string{
		"path", "paths", "file", "files", "filename", "dir", "directory", "folder", "source", "destination", "src", "dest", "cwd",
	}
	return firstRead(e, func(name string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return endsInWord(lastSegment(name), ending) })
	}) != nil
}

// endsInWord knows both `file_path` and `filePath`.
func endsInWord(name, word string) bool {
	lowered := strings.ToLower(name)
	return lowered == word || strings.HasSuffix(lowered, "_"+word) || strings.HasSuffix(name, strings.ToUpper(word[:1])+word[1:])
}

// checkFolderStart looks at `starts_with(subject, start)`. Without a slash, the start may be that of a file's own name.
func (r *reporter) checkFolderStart(test, subject ast.Expr, start string) {
	isFolder := strings.HasSuffix(start, "/") || strings.Contains(start, "/") && !strings.Contains(lastName(start), ".")
	isWholePath := !strings.ContainsAny(start, "./_-") && namesWholePath(subject)
	if namesFile(subject) && (isFolder || isWholePath) {
		r.adviseFolder(test, subject, start)
	}
}

func namesWholePath(e ast.Expr) bool {
	return firstRead(e, func(name string) bool { return endsInWord(lastSegment(name), "path") }) != nil
}

func lastName(path string) string { return path[strings.LastIndexByte(path, '/')+1:] }

// checkFolderSearch looks at `"docs/" IN path`.
func (r *reporter) checkFolderSearch(test *ast.Binary) {
	if part := literalText(test.X); strings.HasSuffix(part, "/") && namesFile(test.Y) {
		r.adviseFolder(test, test.Y, part)
	}
}

// checkFolderPattern knows the patterns that only say how a path starts and ends, such as `docs/.*\.md`.
func (r *reporter) checkFolderPattern(test, subject ast.Expr, pattern string) {
	plain := strings.NewReplacer("(?i)", "", "^", "", `\.`, ".", `\/`, "/", ".+", ".*").Replace(pattern)
	start, _, isOpen := strings.Cut(plain, ".*")
	if isOpen && !strings.ContainsAny(start, `[](){}|?+\`) {
		r.checkFolderStart(test, subject, start)
	}
}

func (r *reporter) adviseFolder(test, subject ast.Expr, start string) {
	folder := strings.TrimRight(start, "/")
	// A test for `/`, `~/`, `./` or `../` asks how the path is written, and not where it leads.
	if _, err := text.ParseFolder(folder); err != nil || strings.Trim(folder, "./~") == "" {
		return
	}
	r.report("W160", test, "this is no test of a folder: it also holds for `%s`", folder+"/../.env").
		help("write `inside(%s, %s)`", ast.Format(subject), ast.Quote(folder))
}

// checkPathSpellings looks at the condition of a rule that restricts a guard's caller, who can spell one path in many ways.
// It does not look under a NOT, where another spelling is restricted.
func (r *reporter) checkPathSpellings(condition ast.Expr) {
	test, isBinary := condition.(*ast.Binary)
	if !isBinary {
		return
	}
	list, inList := test.Y.(*ast.List)
	switch {
	case test.Op == ast.And || test.Op == ast.Or:
		r.checkPathSpellings(test.X)
		r.checkPathSpellings(test.Y)
	case test.Op == ast.Eq:
		r.checkBarredPath(test, test.X, test.Y)
	case test.Op == ast.In && inList && len(list.Items) > 0:
		r.checkBarredPath(test, test.X, list.Items[0])
	case test.Op == ast.In:
		r.checkBarredPath(test, test.Y, test.X)
	case test.Op == ast.Gt || test.Op == ast.Ge:
		r.checkCountedPath(test.X)
	}
}

// checkBarredPath looks at `path == ".env"`, and at `".env" IN paths`.
func (r *reporter) checkBarredPath(test *ast.Binary, subject, barred ast.Expr) {
	path, isPath := subject.(*ast.Path)
	written := literalText(barred)
	if !isPath || !isPathName(path.Name) || written == "" {
		return
	}
	if isSearch := test.Op == ast.In && subject == test.Y; isSearch && !endsInWord(lastSegment(path.Name), "paths") {
		return
	}
	if _, err := text.ParseFolder(written); err == nil {
		r.report("W160", test, "this tests one spelling of the path: it does not hold for `%s`", respelt(written)).
			help("write `inside(%s, %s)`, which also holds for a file", ast.Format(subject), ast.Quote(written))
	}
}

// checkCountedPath looks at `CALLS(read(path: "payroll.csv"))`.
func (r *reporter) checkCountedPath(figure ast.Expr) {
	tally, isTally := figure.(*ast.Tally)
	if !isTally {
		return
	}
	for _, label := range tally.Patterns()[0].Labels {
		if written := literalText(label.Value); written != "" && isPathName(label.Label.Text) {
			r.report("W160", label.Value, "this counts one spelling of the path: a call with `%s` is not counted", respelt(written)).
				help("let only a tool of its own reach that path, by a rule with `inside`, and count the calls of that tool")
		}
	}
}

// isPathName is stricter than namesFile, since a `source` or a `file` is often an id, which has one spelling.
func isPathName(name string) bool {
	return endsInWord(lastSegment(name), "path") || endsInWord(lastSegment(name), "paths")
}

// respelt returns another spelling of a path.
func respelt(path string) string {
	name := lastName(path)
	return strings.TrimSuffix(path, name) + "./" + name
}

// checkFolder reports E022 for a folder that `inside` cannot read.
func (s *sampler) checkFolder(call *ast.Apply) {
	folder, isLiteral := call.Args[1].Value.(*ast.Literal)
	if !isLiteral || !folder.Value.IsText() {
		return
	}
	if _, err := text.ParseFolder(folder.Value.Str()); err != nil {
		s.report("E022", call, "`%s` can never be evaluated: %v", s.text(call), err).within(s.use.Owner).
			help(`write the folder with forward slashes, as in "docs", "/srv/docs" or "C:/docs"`)
	}
}
