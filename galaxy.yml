---
namespace: sanmint
name: pki
version: 0.1.0
readme: README.md
authors:
  - The sanmint authors
description: Turns an inventory into the certificates that etcd and Kubernetes clusters need
license_file: LICENSE
tags: [security, infrastructure, etcd, kubernetes, pki, tls]
repository: https://github.com/sanmint/sanmint
# The Go sources stay in: an install from Git builds its binaries from them.
build_ignore:
  - .ansible
  - .ansible-lint
  - .ci
  - .git
  - .github
  - .gitignore
  - .golangci.yml
  - .mypy_cache
  - .ruff_cache
  - "*.pki"
  - "*.tfstate*"
  - "*.terraform*"
  - "*_test.go"
  - "*/testdata"
  - bench
  - dist
  - internal/testkit
  - pki
  - pyproject.toml
  - sanmint
  - test
