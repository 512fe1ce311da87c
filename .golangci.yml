version: "2"

run:
  tests: true
  build-tags:
    - integration
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - misspell
    - nilerr
    - unconvert
    - usetesting
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
