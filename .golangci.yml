version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, misspell, nilerr, rowserrcheck, unconvert, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
    misspell:
      mode: restricted
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
