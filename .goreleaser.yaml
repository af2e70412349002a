version: 2
project_name: nodectl
builds:
  - main: ./cmd/nodectl
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/nodectl/nodectl/cmd.release=v{{ .Version }}{{ if .IsGitDirty }}+dirty{{ end }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
archives:
  - files: [README.md, CHANGELOG.md, docs/*.md, docs/*.svg]
    format_overrides: [{goos: windows, formats: [zip]}]
nfpms:
  - formats: [deb, rpm]
    description: Make Kubernetes Nodes, and the hosts under them, match one file.
    maintainer: The nodectl maintainers
    contents: [{src: docs/*.md, dst: /usr/share/doc/nodectl/}]
checksum:
  name_template: checksums.txt
changelog:
  disable: true
