version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - exhaustive
    - gochecksumtype
    - gocritic
    - lll
    - misspell
    - nilerr
    - rowserrcheck
    - unconvert
    - usestdlibvars
  exclusions:
    presets: [std-error-handling]
  settings:
    # A switch over a kind of rule or a verdict names every member, so that whoever adds one is shown each place to decide on.
    # A default does not excuse it: that is where a value which is no member is refused.
    exhaustive:
      default-signifies-exhaustive: false
      # Every enumeration is held to this but those below, of whose many members a switch rightly picks out a few.
      ignore-types: "\
        ^(reflect|time|syscall|go/token|golang.org/.*)\\.|\
        /lang/value\\.(Kind|Type|Sources|Level)$|/lang/ast\\.Op$|/lang/syntax\\.|/lang/program\\.(WriterKind|Role)$|\
        /symbolic\\.Kinds$|/runtime/event\\.Kind$|/oracletest\\.Fault$"
    # The same holds for a type switch over an interface marked //sumtype:decl, which ast.Stmt and ast.Expr are.
    gochecksumtype:
      default-signifies-exhaustive: false
    lll:
      line-length: 140
      tab-width: 4
    misspell:
      mode: restricted
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
  uniq-by-line: false
