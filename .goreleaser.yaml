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
  - files: [README.md, CHANGELOG.md, docs/*.md, docs/*.svg, examples]
    format_overrides: [{goos: windows, formats: [zip]}]
nfpms:
  - formats: [deb, rpm]
    description: Make a Kubernetes cluster, its hosts and its Nodes match one file.
    maintainer: The nodectl maintainers
    contents: # laid out as in the repository, so that the pages' links work
      - {src: README.md, dst: /usr/share/doc/nodectl/README.md}
      - {src: CHANGELOG.md, dst: /usr/share/doc/nodectl/CHANGELOG.md}
      - {src: docs/*.md, dst: /usr/share/doc/nodectl/docs/}
      - {src: docs/*.svg, dst: /usr/share/doc/nodectl/docs/}
      - {src: examples, dst: /usr/share/doc/nodectl/examples, type: tree}
checksum:
  name_template: checksums.txt
changelog:
  disable: true
