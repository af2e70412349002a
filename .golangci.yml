version: "2"
linters:
  default: standard
  disable:
    - govet # make lint runs go vet itself
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gochecknoglobals
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    misspell:
      ignore-rules: [cancelled]
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports run one way: cmd -> phase, watch, view -> fleet, kube -> distro -> host -> remote, plan -> config.
    depguard:
      rules:
        config:
          files: ["**/config/*.go"]
          list-mode: lax
          allow: [github.com/nodectl/nodectl/config/internal/wording, github.com/nodectl/nodectl/internal/argv]
          deny:
            - {pkg: github.com/nodectl/nodectl, desc: config is plain data}
            - {pkg: gopkg.in/yaml.v3, desc: config is plain data}
            - {pkg: os, desc: config is plain data}
        loader:
          files: ["**/config/loader/*.go", "**/config/yamlfile/*.go", "**/config/internal/wording/*.go"]
          list-mode: lax
          allow: [github.com/nodectl/nodectl/config, github.com/nodectl/nodectl/internal/argv, github.com/nodectl/nodectl/internal/download]
          deny: [{pkg: github.com/nodectl/nodectl, desc: loading a file needs only its data types}]
        pure:
          files: ["**/internal/plan/*.go", "**/internal/importer/*.go", "**/internal/argv/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/nodectl/nodectl/config, github.com/nodectl/nodectl/internal/argv]
          deny:
            - {pkg: github.com/nodectl/nodectl, desc: these packages are pure}
            - {pkg: os, desc: these packages do no I/O}
            - {pkg: net/http, desc: these packages do no I/O}
        leaves:
          files: ["**/internal/systemd/*.go", "**/internal/argv/*.go", "**/internal/await/*.go", "**/internal/memo/*.go", "**/internal/download/*.go", "!$test"]
          deny: [{pkg: github.com/nodectl/nodectl, desc: these packages know nothing of the rest}]
        edges:
          files: ["**/internal/kube/*.go", "**/internal/view/*.go", "**/internal/remote/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/nodectl/nodectl/config
            - github.com/nodectl/nodectl/internal/await
            - github.com/nodectl/nodectl/internal/memo
            - github.com/nodectl/nodectl/internal/plan
          deny: [{pkg: github.com/nodectl/nodectl, desc: "the API, SSH and the terminal know nothing of each other"}]
        distro:
          files: ["**/internal/fleet/*.go", "**/internal/distro/**", "**/internal/host/*.go"]
          deny:
            - {pkg: github.com/nodectl/nodectl/internal/kube, desc: a distribution is handled on its hosts alone}
            - {pkg: github.com/nodectl/nodectl/internal/view, desc: only cmd shows things}
        host:
          files: ["**/internal/host/*.go"]
          deny: [{pkg: github.com/nodectl/nodectl/internal/distro, desc: host knows no distribution}]
        distributions:
          files: ["!**/internal/fleet/*.go"]
          deny:
            - {pkg: github.com/nodectl/nodectl/internal/distro/k0s, desc: only internal/fleet lists the distributions}
            - {pkg: github.com/nodectl/nodectl/internal/distro/kubeadm, desc: only internal/fleet lists the distributions}
        workflows:
          files: ["**/phase/*.go", "**/internal/watch/*.go"]
          deny:
            - {pkg: github.com/nodectl/nodectl/internal/view, desc: only cmd shows things}
            - {pkg: github.com/nodectl/nodectl/smoke-test, desc: the test bed is for tests}
        client-go:
          files: ["!**/internal/kube/*.go", "!**/smoke-test/**"]
          deny: [{pkg: k8s.io/client-go, desc: only internal/kube talks to the API}]
        ssh:
          files: ["!**/internal/remote/**", "!**/smoke-test/**"]
          deny:
            - {pkg: github.com/k0sproject/rig, desc: only internal/remote reaches hosts}
            - {pkg: golang.org/x/crypto/ssh, desc: only internal/remote reaches hosts}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/nodectl/nodectl]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
