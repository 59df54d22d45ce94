# `make packages` builds all of this into dist/ and publishes nothing.
version: 2
project_name: casework

builds:
  - main: ./cmd/casework
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    ldflags: ["-s -w -X casework/internal/cli.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - files: [README*, LICENSE*, docs]

nfpms:
  - formats: [deb]
    maintainer: The casework project
    description: |-
      Turns support tickets into checked diagnoses and proven fixes
      casework runs a coding agent, checks its citations and its tests, and drives the fix to merge.
    section: devel
    dependencies: [bubblewrap, git]
    recommends: [ca-certificates, openssh-client]
    contents:
      - src: docs/*.md
        dst: /usr/share/doc/casework/

changelog:
  disable: true
