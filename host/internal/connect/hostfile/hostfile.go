// Package hostfile reads X.host.toml, which says what an agent's sensors and tools are connected to.
//
// Parse gives the file as written, which is all that check, test and verify need. Resolve gives the
// copy that a run uses, with absolute paths and with ${NAME} read from the environment.
package hostfile

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// DefaultTimeout bounds a sensor, tool or model call for which the file gives no timeout.
const DefaultTimeout = 30 * time.Second

// NameFor returns the name of the host file that belongs to a program.
func NameFor(program string) string {
	if extension := filepath.Ext(program); strings.EqualFold(extension, ".agent") {
		program = strings.TrimSuffix(program, extension)
	}
	return program + Suffix
}

// Suffix ends the name of a host file.
const Suffix = ".host.toml"

// File is a host file. What it leaves out holds its default.
type File struct {
	Source *source.File
	Dir    string // the absolute folder of the file, once it is resolved

	Timezone  *time.Location
	Breaker   Breaker
	Oracle    Oracle
	Input     *Input // nil without [input]
	Facts     []Fact
	Sensors   map[string]*Binding
	Tools     map[string]*Binding // functions behind DELEGATE too
	Servers   map[string]*Server
	Approvals Approvals
	Kill      *Process // nil without [kill]
	Wallet    Wallet

	root    *node
	kept    map[string]bool // the paths of Facts and of every Sets
	secrets *secret.Set
}

// Breaker stops the calls of a tool for Ticks ticks once it has failed Failures times in a row. Zero Failures turns it off.
type Breaker struct{ Failures, Ticks int }

// Input is the file or the service whose records each start a run.
type Input struct {
	HTTP    *Binding // nil unless a service lists the records
	Webhook *Webhook // nil unless a sender posts them
	File    string   // "-" is standard input; empty leaves it to --input
	As      string   // the path that the columns stand below; empty makes each column a sensor of its own name
	Key     []string // the columns that tell records apart
	Repeat  bool     // the whole input is run each time
	Trusted bool
	Cells
	// Unresolved says why File, HTTP or Webhook cannot be used, as when a variable is unset. Only whoever reads that source needs to care.
	Unresolved error
}

// Cells says how the cells of an input file, or of a sensor's table, are read.
type Cells struct {
	Types []ColumnType
	Conventions
}

// ColumnType overrides the type that the checker inferred for a column.
type ColumnType struct {
	Column string
	Type   value.Type
	Date   bool
	place  source.Span
}

// Fact is a value that the host keeps for the length of a run.
type Fact struct {
	Path  string
	Value value.Value
}

// Kind is what a sensor or a tool is bound to, by the key that says so.
type Kind string

// The kinds of binding. KindFile is only for sensors, KindAppend and KindBuiltin only for tools.
const (
	KindFile    Kind = "file"
	KindAppend  Kind = "append"
	KindHTTP    Kind = "http"
	KindCommand Kind = "command"
	KindMCP     Kind = "mcp"
	KindBuiltin Kind = "builtin"
)

// The builtins.
const (
	Reproduce = "reproduce"
	Amend     = "amend"
)

// Binding is an entry of [sensors] or [tools].
type Binding struct {
	Name    string
	Kind    Kind
	Timeout time.Duration

	Path     string    // of KindFile and KindAppend
	Endpoint *Endpoint // of KindHTTP
	Process  *Process  // of KindCommand
	Remote   *Remote   // of KindMCP
	Builtin  string

	// Body is a tool's `form` or `json`, which is sent in place of its arguments, or a sensor's `args`. It may be nil.
	Body *ValueTemplate
	// Outputs, Success and Declined say how a reply is read.
	Outputs           []Output
	Success, Declined Match

	// These belong to a sensor.
	Cells   Cells      // all but its Types are for KindFile
	Type    value.Type // of the whole reading, if `types` is one word
	Trusted bool
	Paging  Paging // of KindHTTP

	// These belong to a tool.
	Idempotent bool // always true of KindAppend
	// KeyLifetime is how long the other side remembers an idempotency key.
	KeyLifetime time.Duration
	Sets        []Fact
	Unsent      []string // the inputs that only the program needs

	arguments []commandArgument // of KindCommand
	entry     *node
}

// Endpoint is a URL that the host itself calls.
type Endpoint struct {
	URL     Template
	Method  string
	Headers map[string]string // those that are the same in every call
	Network []string          // private addresses that the URL's host name may resolve to

	// These belong to a sensor or a tool.
	FilledHeaders []Header
	Query         *ValueTemplate // it may be nil
	Form          bool           // the body is a form, and not JSON
}

// Process is a program that the host starts.
type Process struct {
	Command []string
	Env     []string // NAME=value, once the file is resolved
	Dir     string   // the folder that it starts in, if that is not the host file's
	Confine bool
	Reads   []string
	Writes  []string
	Network []string
	Model   bool // it may use the agent's model token
	Timeout time.Duration
}

// Remote is a tool of an MCP server.
type Remote struct {
	Server string
	Tool   string
	Schema string // the pinned hash of the tool's schemas, if any
	// MayAsk lists whom a guard's tool may ask during a call: AskUser, AskModel and AskRoots.
	MayAsk []string
}

// Server is an [mcp.NAME] table. Exactly one of Process and Endpoint is set.
type Server struct {
	Name     string
	Process  *Process
	Endpoint *Endpoint
	Timeout  time.Duration
	// Concurrency is how many calls the server is given at once. Zero sets no limit.
	Concurrency int
	// MayAsk is that of each of its tools which has none of its own.
	MayAsk []string
	// Protocol is the latest version of MCP that the server is offered, or empty for the latest that there is.
	Protocol string
}

// Approvals is the [approvals] table.
type Approvals struct {
	Notify  *Endpoint // nil without a hook
	Timeout time.Duration
	// Console is the address at which those who are told can open the console, without a last slash. It may be empty.
	Console string
}

// Empty returns what a host file of the given name would be with nothing in it.
func Empty(name string) *File {
	file, _ := Parse(&source.File{Name: name})
	return file
}

// Processes returns every program that the file may start.
func (f *File) Processes() []*Process {
	processes := []*Process{f.Kill}
	for _, binding := range slices.Concat(sorted(f.Sensors), sorted(f.Tools)) {
		processes = append(processes, binding.Process)
	}
	for _, server := range f.Servers {
		processes = append(processes, server.Process)
	}
	return slices.DeleteFunc(processes, func(p *Process) bool { return p == nil })
}
