package: openapi
output: openapi.gen.go
generate:
  models: true
  client: true
  echo-server: true
compatibility:
  always-prefix-enum-values: true
output-options:
  # Nova's and Limes' calls have hand-written types, in novaclient and limes.
  exclude-tags: [nova, liquid, probes]
  name-normalizer: ToCamelCaseWithInitialisms
  additional-initialisms: [MB, GB, VCPU, PCPU]
  prefer-skip-optional-pointer: true
  prefer-skip-optional-pointer-with-omitzero: true
  skip-response-body-getters: true
  skip-client-response-content-type: true
