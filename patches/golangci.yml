# These are the linters of ../.golangci.yml, for the files in added/. Upstream's own files are not ours to fix.
version: "2"
run:
  tests: false
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, misspell, nilerr, nolintlint, unconvert, unparam, usestdlibvars]
  exclusions:
    rules:
      - path-except: (^|/)(trace|victimfilter)[^/]*\.go$
        text: .
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
