version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - gosec
    - misspell
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - sqlclosecheck
    - unconvert
    - unparam
    - wastedassign
  settings:
    gosec:
      excludes:
        - G104 # errcheck reports unchecked errors
        - G115 # every integer conversion
        - G204 # every command with a variable argument
        - G304 # every file opened by a variable path
        - G602 # indexes whose bounds it cannot follow
        - G702 # G204 again, by taint analysis
        - G703 # G304 again, by taint analysis
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
    rules:
      # Tests use seeded randomness, made-up credentials and loose file modes on purpose.
      - path: _test\.go$
        linters: [gosec]
      # The harness is the system tests' vocabulary.
      - path: _test\.go$
        linters: [revive]
        text: dot-imports

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
