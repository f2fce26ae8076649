# yaml-language-server: $schema=../schema.json
# The matmuls of one encoder layer: BERT-base at 128 tokens, and BERT-large at 384.
version: 1
include: inference.yaml
defaults: {op: matmul, labels: [bert]}

x-f32: &f32
  labels: [f32]
x-int8: &int8
  labels: [int8]
  dt: u8:s8:f32
  attr-scales: {src: 0.02, wei: per_oc}
x-projections: &projections
  - 128x768:768x768nbase.projection
  - 128x3072:3072x768nbase.output
  - 384x1024:1024x1024nlarge.projection
  - 384x4096:4096x1024nlarge.output
x-intermediate: &intermediate
  - 128x768:768x3072nbase.intermediate
  - 384x1024:1024x4096nlarge.intermediate
x-scores: &scores
  bia-dt: undef
  wtag: acb  # the keys, transposed in place
  problems: [12x128x64:12x64x128nbase.scores, 16x384x64:16x64x384nlarge.scores]
x-context: &context
  bia-dt: undef
  wtag: abc
  problems: [12x128x128:12x128x64nbase.context, 16x384x384:16x384x64nlarge.context]

cases:
  - {name: bert-f32, <<: *f32, problems: *projections}
  - {name: bert-f32, <<: *f32, attr-post-ops: gelu_erf, problems: *intermediate}
  - {name: bert-f32, <<: [*f32, *scores]}
  - {name: bert-f32, <<: [*f32, *context]}
  - {name: bert-int8, <<: *int8, problems: *projections}
  - {name: bert-int8, <<: *int8, attr-post-ops: gelu_erf, problems: *intermediate}
  - {name: bert-int8, <<: [*int8, *scores], attr-scales: {src: 0.02, wei: 0.03}}
  - {name: bert-int8, <<: [*int8, *context], attr-scales: {src: 0.004, wei: 0.03}}
