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
    thelper:
      test:
        begin: false # a function that runs a subtest is no helper
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        # Imports point down the layers of docs/architecture.md.
        jobs:
          files: ["**/internal/terraform/**", "**/internal/standin/**", "**/internal/doctor/**", "!$test"]
          deny:
            - pkg: github.com/sanmint/sanmint/modules
            - pkg: github.com/sanmint/sanmint/internal/cli
        engine:
          files: ["**/internal/engine/**", "!$test"]
          deny:
            - pkg: github.com/sanmint/sanmint/modules
            - pkg: github.com/sanmint/sanmint/internal/cli
            - pkg: github.com/sanmint/sanmint/internal/terraform
            - pkg: github.com/sanmint/sanmint/internal/standin
            - pkg: github.com/sanmint/sanmint/internal/doctor
        decisions:
          files: ["**/internal/plan/**", "**/internal/profile/**", "**/internal/authority/**", "!$test"]
          deny:
            - pkg: github.com/sanmint/sanmint/modules
            - pkg: github.com/sanmint/sanmint/internal/cli
            - pkg: github.com/sanmint/sanmint/internal/terraform
            - pkg: github.com/sanmint/sanmint/internal/standin
            - pkg: github.com/sanmint/sanmint/internal/doctor
            - pkg: github.com/sanmint/sanmint/internal/engine
        data:
          files: ["**/internal/spec/**", "**/internal/state/**", "**/internal/option/**", "**/internal/finding/**", "!$test"]
          deny:
            - pkg: github.com/sanmint/sanmint/modules
            - pkg: github.com/sanmint/sanmint/internal/cli
            - pkg: github.com/sanmint/sanmint/internal/terraform
            - pkg: github.com/sanmint/sanmint/internal/standin
            - pkg: github.com/sanmint/sanmint/internal/doctor
            - pkg: github.com/sanmint/sanmint/internal/engine
            - pkg: github.com/sanmint/sanmint/internal/plan
            - pkg: github.com/sanmint/sanmint/internal/profile
            - pkg: github.com/sanmint/sanmint/internal/authority
        input-and-output:
          files: ["**/internal/inventory/**", "**/internal/resolve/**", "**/internal/store/**", "!$test"]
          deny:
            - pkg: github.com/sanmint/sanmint/modules
            - pkg: github.com/sanmint/sanmint/internal/cli
            - pkg: github.com/sanmint/sanmint/internal/terraform
            - pkg: github.com/sanmint/sanmint/internal/standin
            - pkg: github.com/sanmint/sanmint/internal/doctor
            - pkg: github.com/sanmint/sanmint/internal/engine
            - pkg: github.com/sanmint/sanmint/internal/plan
            - pkg: github.com/sanmint/sanmint/internal/profile
            - pkg: github.com/sanmint/sanmint/internal/authority
            - pkg: github.com/sanmint/sanmint/internal/spec
            - pkg: github.com/sanmint/sanmint/internal/state
            - pkg: github.com/sanmint/sanmint/internal/option
            - pkg: github.com/sanmint/sanmint/internal/finding
        formats:
          files: ["**/internal/pki/**", "**/internal/kubeconfig/**", "**/internal/export/**", "**/internal/textfile/**", "**/internal/fault/**", "**/pkg/**", "!$test"]
          deny:
            - pkg: github.com/sanmint/sanmint/modules
            - pkg: github.com/sanmint/sanmint/internal/cli
            - pkg: github.com/sanmint/sanmint/internal/terraform
            - pkg: github.com/sanmint/sanmint/internal/standin
            - pkg: github.com/sanmint/sanmint/internal/doctor
            - pkg: github.com/sanmint/sanmint/internal/engine
            - pkg: github.com/sanmint/sanmint/internal/plan
            - pkg: github.com/sanmint/sanmint/internal/profile
            - pkg: github.com/sanmint/sanmint/internal/authority
            - pkg: github.com/sanmint/sanmint/internal/spec
            - pkg: github.com/sanmint/sanmint/internal/state
            - pkg: github.com/sanmint/sanmint/internal/option
            - pkg: github.com/sanmint/sanmint/internal/finding
            - pkg: github.com/sanmint/sanmint/internal/inventory
            - pkg: github.com/sanmint/sanmint/internal/resolve
            - pkg: github.com/sanmint/sanmint/internal/store
        planner-is-pure:
          files: ["**/internal/plan/**", "!$test"]
          deny:
            - pkg: os
            - pkg: github.com/sanmint/sanmint/internal/inventory
            - pkg: github.com/sanmint/sanmint/internal/resolve
            - pkg: github.com/sanmint/sanmint/internal/store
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
