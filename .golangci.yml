version: "2"
run:
  tests: true
  allow-parallel-runners: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - funlen
    - gocognit
    - gocritic
    - gosec
    - intrange
    - misspell
    - modernize
    - nolintlint
    - predeclared
    - revive
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    funlen:
      lines: 80
      statements: 50
    gocognit:
      min-complexity: 25
    forbidigo:
      forbid:
        - pattern: ^(fmt\.Print(|f|ln)|print|println)$
          msg: only internal/cli prints, and it does so to the writers it was given
    gosec:
      excludes:
        - G204 # running the program that the user names is the job
        - G304 # so is reading the file that the user names
        - G702 # the same two, found by taint analysis
        - G703
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        public-packages-stand-alone:
          files: ["**/pkg/sans/*.go", "**/pkg/signer/*.go", "!$test"]
          deny:
            - pkg: github.com/sanmint/sanmint/internal
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: (_test\.go|internal/testkit/|test/)
        linters: [gosec, funlen, gocognit]
      - path: example_test\.go
        linters: [forbidigo]
formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/sanmint/sanmint]
