// Package syntax reads programs and constitutions into trees.
//
// The scanner cuts the file into tokens and pairs its braces. The grammar is a set of participle
// productions, one for each kind of item that a block can hold, and to a production a nested block is
// a single token. Lowering opens a block, has participle parse one item at a time, builds its node and
// opens the blocks inside it. So nothing backtracks, depth is bounded before it is entered, a mistake
// costs one item, and only the productions that a file uses are ever built.
package syntax

import (
	"iter"
	"reflect"
	"slices"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
)

// Parse reads a program or a constitution. It always returns a tree, and reports only CodeSyntax and CodeRepeat.
//
// After a syntax error the tree lacks the items that could not be read, and a Literal without a value
// stands for a condition that could not. Such a tree serves an editor; it must not be checked or run.
func Parse(file *source.File) (*ast.File, diag.List) {
	tree, _, faults := ParseTokens(file)
	return tree, faults
}

// ParseTokens is Parse for tools that need the text as it was written. It also returns the tokens, with their roles.
func ParseTokens(file *source.File) (*ast.File, []Token, diag.List) { return parseIn(file, dialect{}) }

// ParsePlainStrings is Parse for a file of the first release, in whose strings `${` and `\${` are only characters.
func ParsePlainStrings(file *source.File) (*ast.File, diag.List) {
	tree, _, faults := parseIn(file, dialect{plainStrings: true})
	return tree, faults
}

func parseIn(file *source.File, d dialect) (*ast.File, []Token, diag.List) {
	p := newParser(file, d)
	tree := p.document()
	if p.sawRunaway && Broken(p.faults) {
		d.cutRunaways = true
		p = newParser(file, d)
		tree = p.document()
	}
	p.faults.Sort()
	return tree, p.tokens, p.faults
}

// KeywordsAt returns the keywords that may begin an item of the block around offset, and whether a name may too.
func KeywordsAt(file *source.File, offset int32) (words []string, names bool) {
	p := newParser(file, dialect{})
	p.probe, p.probed = offset, &fileList
	p.document()
	return p.probed.words, p.probed.open
}

// Broken reports whether faults hold a syntax error.
func Broken(faults diag.List) bool {
	return slices.ContainsFunc(faults, func(d diag.Diagnostic) bool { return d.Code == CodeSyntax })
}

// ParseExpr reads a file that holds one expression. It returns nil if there is any fault.
func ParseExpr(file *source.File) (ast.Expr, diag.List) {
	p := newParser(file, dialect{})
	var e ast.Expr
	p.enter(0, len(p.tokens), func() { e = p.soleExpr() })
	if len(p.faults) > 0 {
		return nil, p.faults
	}
	return e, nil
}

type parser struct {
	*scanner
	frame
	misspelt     map[int]bool // the lines on which the scanner found a fault
	depth, chain int          // of statements within statements, and of ELSE IF
	silences     []*ast.Fact  // the facts whose only value is the word SILENT
	silentWords  int          // how often that word stands in a GIVEN
	probe        int32        // the offset that KeywordsAt asks about
	probed       *list
}

// frame is the state of reading one block.
type frame struct {
	lex     *lexer.PeekingLexer
	list    *list
	item    *lexer.Token // the first token of the current item
	failed  bool         // the current item could not be read
	unsure  bool         // the item before it could not, so this may be its remains
	suspect *lexer.Token // an earlier item that looks like a keyword in lower case
}

// list describes what one kind of block holds.
type list struct {
	what     string   // for "expected …"
	words    []string // the keywords that begin an item
	open     bool     // an item may also begin with a name or an expression
	noCommas bool
}

func newParser(file *source.File, d dialect) *parser {
	s := &scanner{reporter: &reporter{file: file}, text: file.Text, dialect: d}
	s.scan()
	if !s.stopped {
		s.pairBraces()
	}
	p := &parser{scanner: s, misspelt: map[int]bool{}}
	for _, fault := range s.faults {
		p.misspelt[file.LineOf(fault.Span.Start)] = true
	}
	if s.stopped {
		s.tokens = nil
	}
	return p
}

// enter reads the tokens in a range as a block of their own.
func (p *parser) enter(from, to int, read func()) {
	outer := p.frame
	lex, _ := lexer.Upgrade(&level{scanner: p.scanner, next: from, end: to}) // a level never fails
	p.frame = frame{lex: lex, item: lex.Peek()}
	read()
	p.frame = outer
}

func (p *parser) inside(b block, read func()) {
	if b.written() {
		p.tokens[b.open].Role |= OpensBlock
		p.enter(b.open+1, int(p.tokens[b.open].Partner), read)
	}
}

// each calls item at the first token of every item in b.
func (p *parser) each(b block, l *list, item func(first *lexer.Token)) {
	if b.Start < p.probe && p.probe <= p.closer(b).Start {
		p.probed = l
	}
	p.inside(b, func() { p.items(l, "", item) })
}

func (p *parser) closer(b block) source.Span {
	if !b.written() {
		return source.Span{}
	}
	return p.tokens[p.tokens[b.open].Partner].Span
}

// items reads items up to the end of the block, or up to the keyword until.
func (p *parser) items(l *list, until string, item func(first *lexer.Token)) {
	outer := p.list
	p.list = l
	for first := p.lex.Peek(); !first.EOF() && first.Value != until && !p.stopped; first = p.lex.Peek() {
		p.begin(first)
		item(first)
		p.unsure = p.failed
		if p.failed {
			p.skipItem()
		} else if l.noCommas || !accept(p.lex, ",") {
			p.noteSuspect(first)
		}
	}
	p.list = outer
}

func (p *parser) begin(first *lexer.Token) {
	p.item = first
	t := &p.tokens[indexOf(first)]
	t.Role |= StartsItem
	switch {
	case t.Kind == Ident && !p.list.open:
		p.promote(first)
		t.Kind = Keyword
	case t.Kind == Keyword && p.list.open && p.list != &statementList && first.Value != "NOT" &&
		!slices.Contains(p.list.words, first.Value):
		t.Role |= StartsTerm // a reserved word that serves as a name
	}
}

// clauses yields every item of b that can be read as a T, with its first token.
func clauses[T any](p *parser, b block, l *list) iter.Seq2[*lexer.Token, *T] {
	return func(yield func(*lexer.Token, *T) bool) {
		wanted := true
		p.each(b, l, func(first *lexer.Token) {
			if item := parse[T](p); item != nil && wanted {
				wanted = yield(first, item)
			}
		})
	}
}

// grammars holds the parser of each production that has been needed so far.
var grammars sync.Map

func grammarOf[T any]() *participle.Parser[T] {
	built, ok := grammars.Load(reflect.TypeFor[T]())
	if !ok {
		options := []participle.Option{participle.Lexer(definition{}), participle.UseLookahead(0), participle.ParseTypeWith(parseExpr)}
		if _, anyCase := any((*T)(nil)).(*assertion); anyCase {
			options = append(options, participle.CaseInsensitive("Ident"))
		}
		built = participle.MustBuild[T](options...)
		grammars.Store(reflect.TypeFor[T](), built)
	}
	return built.(*participle.Parser[T])
}

var allowTrailing = []participle.ParseOption{participle.AllowTrailing(true)}

// parse reads the production T at the next token. It returns nil once the current item has failed.
func parse[T any](p *parser) *T {
	if p.failed {
		return nil
	}
	start := p.lex.MakeCheckpoint()
	node, err := grammarOf[T]().ParseFromLexer(p.lex, allowTrailing...)
	if err == nil && !p.stoppedShort() {
		return node
	}
	err = p.repair(start, err, func() (err error) {
		node, err = grammarOf[T]().ParseFromLexer(p.lex, allowTrailing...)
		return err
	})
	if err == nil {
		return node
	}
	p.fail(err)
	if head, ok := any(node).(interface{ body() *block }); ok && p.skipToBody(head.body()) {
		return node
	}
	return nil
}

// braced ends a production with a block, which is read even when what comes before it cannot be.
type braced struct {
	Body block `parser:"@@"`
}

func (b *braced) body() *block { return &b.Body }

// span returns the span from first to the last token read.
func (p *parser) span(first *lexer.Token) source.Span { return since(p.lex, first) }

// clause reports E102 if the keyword first has been seen in this block.
func (p *parser) clause(seen firsts, first *lexer.Token) bool {
	return p.once(seen, first.Value, spanOf(first))
}

// mark gives a role to the token that ends at the end of s.
func (p *parser) mark(s source.Span, role Role) {
	p.tokens[TokenAt(p.tokens, s.End-1)].Role |= role
}

// orBroken stands in for a condition that could not be read.
func orBroken(e ast.Expr, at source.Span) ast.Expr {
	if e == nil {
		return &ast.Literal{Span: at}
	}
	return e
}

type expression struct {
	Expr ast.Expr `parser:"@@"`
}

// soleExpr reads an expression that must be all that is left of the block.
func (p *parser) soleExpr() ast.Expr {
	e := parse[struct {
		Expr ast.Expr `parser:"@@"`
		End  end      `parser:"@@"`
	}](p)
	if e == nil {
		return orBroken(nil, spanOf(p.item))
	}
	return e.Expr
}

// end matches where a block has nothing more.
type end struct{}

func (*end) Parse(lex *lexer.PeekingLexer) error {
	if !lex.Peek().EOF() {
		return expected("an operator or the end of the expression")
	}
	return nil
}

var (
	exprList = list{what: "an expression", open: true}
	pathList = list{what: "a name", open: true}
)

func (p *parser) exprs(b block) (exprs []ast.Expr) {
	for _, item := range clauses[expression](p, b, &exprList) {
		exprs = append(exprs, item.Expr)
	}
	return exprs
}

// paths is one path, or any number in braces.
type paths struct {
	Many block `parser:"  @@"`
	One  *path `parser:"| @@"`
}

func (p *parser) paths(written paths) (list []*ast.Path) {
	if written.One != nil {
		return []*ast.Path{written.One.node()}
	}
	for _, item := range clauses[struct {
		Path *path `parser:"@@"`
	}](p, written.Many, &pathList) {
		list = append(list, item.Path.node())
	}
	return list
}
