package builtin

import "github.com/agentl-dev/agentl/lang/ast"

var (
	onePath       = []Param{{Name: "path", Type: Path}}
	oneHypothesis = []Param{{Name: "h", Type: Path}}
	severalValues = []Param{{Name: "x", Type: Ordered, Repeats: true}}
	oneText       = []Param{{Name: "text", Type: String}}
)

// join is what a text with values is lowered to. No program calls it by name, so it is not in the table.
var join = &Function{Name: ast.TextName, ID: Join, Params: []Param{{Name: "part", Type: Any, Repeats: true}}, Result: String}

// table holds every function. After a change, `UPDATE_SCRIPTS=1 go test ./cmd/agentl -run TestFunctionsInDocs` rewrites the manual.
var table = []*Function{
	{
		Name: "len", ID: Len, Params: []Param{{Name: "x", Type: Any}}, Result: Int,
		Doc: "the size of a list, record or string, and 0 for anything else",
	},
	{
		Name: "abs", ID: Abs, Params: []Param{{Name: "x", Type: Numeric}}, Result: Numeric,
		Doc: "`x` without its sign",
	},
	{
		Name: "min", ID: Min, Params: severalValues, Result: Ordered,
		Doc: "the least of several values, or of one list",
	},
	{
		Name: "max", ID: Max, Params: severalValues, Result: Ordered,
		Doc: "the greatest of several values, or of one list",
	},
	{
		Name: "sum", ID: Sum, Params: []Param{{Name: "list", Type: List}}, Result: Numeric,
		Doc: "the exact total of a list of numbers or amounts, and 0 for an empty one",
	},
	{
		Name: "round", ID: Round, Params: []Param{{Name: "x", Type: Numeric}, {Name: "digits", Type: Int, Optional: true}}, Result: Numeric,
		Doc: "the nearest whole number, or the nearest with so many decimals; a half goes to the even neighbour",
	},
	{
		Name: "present", ID: Present, Params: onePath, Result: Bool,
		Doc: "whether the path has a value other than null; it is never unknown",
	},
	{
		Name: "lower", ID: Lower, Params: oneText, Result: String,
		Doc: "the text in lower case; on the right of `IN`, also each text of a list",
	},
	{
		Name: "upper", ID: Upper, Params: oneText, Result: String,
		Doc: "the text in upper case; likewise",
	},
	{
		Name: "trim", ID: Trim, Params: oneText, Result: String,
		Doc: "the text without the spaces and line breaks at its ends; likewise",
	},
	{
		Name: "starts_with", ID: StartsWith, Params: []Param{{Name: "text", Type: String}, {Name: "start", Type: String}}, Result: Bool,
		Doc: "whether the text begins with `start`, in the same letter case",
	},
	{
		Name: "ends_with", ID: EndsWith, Params: []Param{{Name: "text", Type: String}, {Name: "end", Type: String}}, Result: Bool,
		Doc: "whether the text ends with `end`, in the same letter case",
	},
	{
		Name: "matches", ID: Matches, Params: []Param{{Name: "text", Type: String}, {Name: "pattern", Type: Pattern}}, Result: Bool,
		Doc: "whether the whole text matches a regular expression in the syntax of RE2",
	},
	{
		Name: "domain", ID: Domain, Params: []Param{{Name: "address", Type: Texts}}, Result: String,
		Doc: "the domain of a mail address or URL, or the one that all in a list share, in lower case; it is unevaluable for anything else",
	},
	{
		Name: "inside", ID: Inside, Params: []Param{{Name: "path", Type: Texts}, {Name: "folder", Type: String}}, Result: Bool,
		Doc: "whether the cleaned path is that folder or lies below it; it is unevaluable where that depends on who reads the path",
	},
	{
		Name: "CONFIDENCE", ID: Confidence, Params: onePath, Result: Number, Reads: Beliefs,
		Doc: "the confidence of that belief, and 0 when there is none",
	},
	{
		Name: "UNCERTAINTY", ID: Uncertainty, Params: onePath, Result: Number, Reads: Beliefs,
		Doc: "1 less the confidence of that belief, and 1 when there is none",
	},
	{
		Name: "P", ID: Posterior, Params: oneHypothesis, Result: Number, Reads: Hypotheses,
		Doc: "the posterior of a hypothesis, and 0 before it is first weighed",
	},
	{
		Name: "PROBABILITY", ID: Posterior, Params: oneHypothesis, Result: Number, Reads: Hypotheses,
		Doc: "the same as `P(h)`",
	},
	{
		Name: "POSTERIOR", ID: Posterior, Params: oneHypothesis, Result: Number, Reads: Hypotheses,
		Doc: "the same as `P(h)`",
	},
	{
		Name: "ORIGIN", ID: Origin, Params: onePath, Result: List, Reads: Sources,
		Doc: "the sources of the value, as a list of symbols",
	},
	{
		Name: "TRUSTED", ID: Trusted, Params: onePath, Result: Bool, Reads: Sources,
		Doc: "whether every source of the value is trusted",
	},
	{
		Name: "UNTRUSTED", ID: Untrusted, Params: onePath, Result: Bool, Reads: Sources,
		Doc: "whether the value has an untrusted source",
	},
	{
		Name: "LLM_DERIVED", ID: LLMDerived, Params: onePath, Result: Bool, Reads: Sources,
		Doc: "whether the value has the source `LLM`",
	},
	{
		Name: "ATTESTED", ID: Attested, Params: []Param{{Name: "path", Type: Path}, {Name: "tool", Type: Tool, Optional: true}},
		Result: Bool, Reads: Attestations,
		Doc: "whether some tool, or that one, has succeeded in this run with an argument of that value",
	},
}
