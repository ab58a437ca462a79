version: "2"

linters:
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errname
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  exclusions:
    presets: [std-error-handling]
  settings:
    errcheck:
      check-type-assertions: false
    depguard:
      # Each core package may import only those listed for it (see
      # docs/architecture.md). The $ makes a name exact, which keeps out the
      # leaves below it. Leaves, programs and tests may import anything.
      rules:
        routing:
          files: ["${base-path}/routing/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/agentmesh/agentmesh/, desc: it is not below routing}]
          allow:
            - github.com/agentmesh/agentmesh/internal/
        guardrail:
          files: ["${base-path}/guardrail/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/agentmesh/agentmesh/, desc: it is not below guardrail}]
          allow:
            - github.com/agentmesh/agentmesh/internal/
        model:
          files: ["${base-path}/model/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/agentmesh/agentmesh/, desc: it is not below model}]
          allow:
            - github.com/agentmesh/agentmesh/internal/
            - github.com/agentmesh/agentmesh/routing$
        catalog:
          files: ["${base-path}/catalog/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/agentmesh/agentmesh/, desc: it is not below catalog}]
          allow:
            - github.com/agentmesh/agentmesh/internal/
            - github.com/agentmesh/agentmesh/model$
            - github.com/agentmesh/agentmesh/routing$
        run:
          files: ["${base-path}/run/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/agentmesh/agentmesh/, desc: it is not below run}]
          allow:
            - github.com/agentmesh/agentmesh/internal/
            - github.com/agentmesh/agentmesh/model$
            - github.com/agentmesh/agentmesh/routing$
        openrouter:
          files: ["${base-path}/openrouter/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/agentmesh/agentmesh/, desc: it is not below openrouter}]
          allow:
            - github.com/agentmesh/agentmesh/internal/
            - github.com/agentmesh/agentmesh/catalog$
            - github.com/agentmesh/agentmesh/model$
            - github.com/agentmesh/agentmesh/routing$
        tool:
          files: ["${base-path}/tool/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/agentmesh/agentmesh/, desc: it is not below tool}]
          allow:
            - github.com/agentmesh/agentmesh/internal/
            - github.com/agentmesh/agentmesh/run$
            - github.com/agentmesh/agentmesh/model$
            - github.com/agentmesh/agentmesh/routing$
        mesh:
          files: ["${base-path}/mesh/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/agentmesh/agentmesh/, desc: it is not below mesh}]
          allow:
            - github.com/agentmesh/agentmesh/internal/
            - github.com/agentmesh/agentmesh/run$
            - github.com/agentmesh/agentmesh/model$
            - github.com/agentmesh/agentmesh/routing$
        harness:
          files: ["${base-path}/harness/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/agentmesh/agentmesh/, desc: it is not below harness}]
          allow:
            - github.com/agentmesh/agentmesh/internal/
            - github.com/agentmesh/agentmesh/tool$
            - github.com/agentmesh/agentmesh/run$
            - github.com/agentmesh/agentmesh/model$
            - github.com/agentmesh/agentmesh/routing$
            - github.com/agentmesh/agentmesh/catalog$
        agent:
          files: ["${base-path}/agent/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/agentmesh/agentmesh/, desc: it is not below agent}]
          allow:
            - github.com/agentmesh/agentmesh/internal/
            - github.com/agentmesh/agentmesh/harness$
            - github.com/agentmesh/agentmesh/tool$
            - github.com/agentmesh/agentmesh/run$
            - github.com/agentmesh/agentmesh/model$
            - github.com/agentmesh/agentmesh/routing$
            - github.com/agentmesh/agentmesh/catalog$
            - github.com/agentmesh/agentmesh/guardrail$
        serve:
          files: ["${base-path}/serve/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/agentmesh/agentmesh/, desc: it is not below serve}]
          allow:
            - github.com/agentmesh/agentmesh/internal/
            - github.com/agentmesh/agentmesh/harness$
            - github.com/agentmesh/agentmesh/tool$
            - github.com/agentmesh/agentmesh/run$
            - github.com/agentmesh/agentmesh/model$
            - github.com/agentmesh/agentmesh/routing$
            - github.com/agentmesh/agentmesh/catalog$
            - github.com/agentmesh/agentmesh/mesh$
        node:
          files: ["${base-path}/node/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/agentmesh/agentmesh/, desc: it is not below node}]
          allow:
            - github.com/agentmesh/agentmesh/internal/
            - github.com/agentmesh/agentmesh/agent$
            - github.com/agentmesh/agentmesh/harness$
            - github.com/agentmesh/agentmesh/tool$
            - github.com/agentmesh/agentmesh/run$
            - github.com/agentmesh/agentmesh/model$
            - github.com/agentmesh/agentmesh/routing$
            - github.com/agentmesh/agentmesh/catalog$
            - github.com/agentmesh/agentmesh/guardrail$
            - github.com/agentmesh/agentmesh/mesh$
        workflow:
          files: ["${base-path}/workflow/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/agentmesh/agentmesh/, desc: it is not below workflow}]
          allow:
            - github.com/agentmesh/agentmesh/internal/
            - github.com/agentmesh/agentmesh/node$
            - github.com/agentmesh/agentmesh/agent$
            - github.com/agentmesh/agentmesh/harness$
            - github.com/agentmesh/agentmesh/tool$
            - github.com/agentmesh/agentmesh/run$
            - github.com/agentmesh/agentmesh/model$
            - github.com/agentmesh/agentmesh/routing$
            - github.com/agentmesh/agentmesh/catalog$
            - github.com/agentmesh/agentmesh/guardrail$
            - github.com/agentmesh/agentmesh/mesh$
        fxmodule:
          files: ["${base-path}/fxmodule/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/agentmesh/agentmesh/, desc: it is not below fxmodule}]
          allow:
            - github.com/agentmesh/agentmesh/internal/
            - github.com/agentmesh/agentmesh/node$
            - github.com/agentmesh/agentmesh/agent$
            - github.com/agentmesh/agentmesh/harness$
            - github.com/agentmesh/agentmesh/tool$
            - github.com/agentmesh/agentmesh/run$
            - github.com/agentmesh/agentmesh/model$
            - github.com/agentmesh/agentmesh/routing$
            - github.com/agentmesh/agentmesh/catalog$
            - github.com/agentmesh/agentmesh/guardrail$
            - github.com/agentmesh/agentmesh/mesh$
            - github.com/agentmesh/agentmesh/openrouter$
        fx-only-in-fxmodule:
          files: ["$all", "!$test", "!**/fxmodule/*.go", "!**/fx.go", "!**/examples/**"]
          deny: [{pkg: go.uber.org/fx, desc: the rest works without fx}]
        fast-json-behind-one-seam:
          files: ["$all", "!**/internal/wirejson/*.go"]
          deny: [{pkg: github.com/goccy/go-json, desc: use internal/wirejson}]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
