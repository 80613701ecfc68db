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
