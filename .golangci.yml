version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, misspell, nilerr, nolintlint, unconvert, unparam, usestdlibvars]
  settings:
    staticcheck:
      dot-import-whitelist: [github.com/schedtrace/schedtrace/sandbox/sandboxtest]
  exclusions:
    # Leaves out errors from Close, Remove and printing, which have no remedy.
    presets: [std-error-handling]
    rules:
      # An attempt embeds its parts for their hooks, and names the part where it uses one.
      - {path: otel/recorder/attempt\.go, text: QF1008}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/schedtrace/schedtrace]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
