version: "2"
run:
  allow-parallel-runners: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - exhaustive
    - gocritic
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - rowserrcheck
    - unconvert
    - unparam
    - usetesting
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
    rules:
      # An event's apply has its interface's signature, which the linter cannot see from inside the package.
      - {path: internal/cases, linters: [unparam], text: '\.apply - result 0'}
      # A test's few concatenations read better than a builder.
      - {path: _test\.go, linters: [modernize], text: stringsbuilder}
formatters:
  enable:
    - gofmt
