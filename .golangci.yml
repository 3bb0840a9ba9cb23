version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - exhaustive
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    errorlint:
      errorf: false # a cause is often quoted on purpose, and not wrapped
    exhaustive:
      default-signifies-exhaustive: true
    gocritic:
      enabled-checks: [ruleguard]
      disabled-checks: [mapKey] # the keys of test tables have stray spaces on purpose
      settings:
        ruleguard:
          rules: "${base-path}/testing/lint/rules.go"
          failOn: all
    nolintlint:
      require-explanation: true
      require-specific: true

    # Imports point one way. Tests and testing/ may import anything.
    depguard:
      rules:
        core:
          files: ["${base-path}/core/**", "!$test"]
          list-mode: lax
          allow: [github.com/croftworks/croft/core, net/url]
          deny:
            - {pkg: github.com/croftworks/croft, desc: core imports nothing else of Croft's}
            - {pkg: os, desc: core does no I/O}
            - {pkg: net, desc: core does no I/O}
            - {pkg: syscall, desc: core does no I/O}
            - {pkg: database/sql, desc: core does no I/O}
        state:
          files: ["${base-path}/state/**", "!$test"]
          list-mode: lax
          allow: [github.com/croftworks/croft/core, github.com/croftworks/croft/internal, github.com/croftworks/croft/state/internal]
          deny:
            - {pkg: github.com/croftworks/croft, desc: state imports only core and tools}
        store:
          files: ["${base-path}/state/internal/store/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/croftworks/croft/core/text
            - github.com/croftworks/croft/internal/backoff
            - github.com/croftworks/croft/internal/durable
            - github.com/croftworks/croft/internal/watcher
          deny:
            - {pkg: github.com/croftworks/croft, desc: the store knows nothing of machines}
        environs:
          files: ["${base-path}/environs/**", "!$test"]
          list-mode: lax
          allow: [github.com/croftworks/croft/core, github.com/croftworks/croft/environs, github.com/croftworks/croft/internal]
          deny:
            - {pkg: github.com/croftworks/croft, desc: environs imports only core}
        workers:
          files: ["${base-path}/worker/**", "!${base-path}/worker/agent/**", "!${base-path}/worker/controller/**", "!${base-path}/worker/executoragent/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/croftworks/croft/core
            - github.com/croftworks/croft/environs$
            - github.com/croftworks/croft/environs/forge$
            - github.com/croftworks/croft/internal
            - github.com/croftworks/croft/worker/internal
          deny:
            - {pkg: github.com/croftworks/croft, desc: "a worker imports core and environs, and declares its backend"}
        client-agents:
          files: ["${base-path}/worker/agent/**", "${base-path}/worker/executoragent/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/croftworks/croft/api/server, desc: machines and executors are only clients of the API}
            - {pkg: github.com/croftworks/croft/worker/controller, desc: machines and executors are only clients of the API}
        state-users:
          files: ["!${base-path}/state/**", "!${base-path}/api/server/**", "!${base-path}/worker/controller/**", "!${base-path}/testing/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/croftworks/croft/state, desc: only the API server and worker/controller import state}
        cloud-types:
          files: ["!${base-path}/cmd/*.go", "!${base-path}/cmd/croft-agent/**", "!${base-path}/cmd/internal/containertypes/**", "!${base-path}/environs/**", "!${base-path}/testing/**", "!$test"]
          list-mode: lax
          allow: [github.com/croftworks/croft/environs/forge]
          deny:
            - {pkg: github.com/croftworks/croft/environs/, desc: only cmd knows the list of cloud types}
        test-code:
          files: ["!${base-path}/testing/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/croftworks/croft/testing, desc: the product imports no test code}
            - {pkg: github.com/croftworks/croft/api/server/internal/servertest, desc: the product imports no test code}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/croftworks/croft]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
