# yaml-language-server: $schema=../schema.json
# One decoding step of a Llama-style model of 8 billion parameters: 4096 wide, with 32 query heads
# on 8 key heads, and 2048 tokens of context. The weights' traffic bounds these, so read GB/s.
version: 1
include: inference.yaml
defaults: {op: matmul, bia-dt: undef, labels: [llm]}

x-f32: &f32
  labels: [f32]
x-int8: &int8
  labels: [int8]
  dt: u8:s8:f32
  attr-scales: {src: 0.02, wei: per_oc}
x-projections: &projections
  - 1x4096:4096x4096nquery
  - 1x4096:4096x1024nkey
  - 1x4096:4096x14336nup
  - 1x14336:14336x4096ndown
  - 8x4096:4096x4096nquery.batch8
x-scores: &scores {wtag: acb, problems: 8x4x128:8x128x2048nscores}
x-context: &context {wtag: abc, problems: 8x4x2048:8x2048x128ncontext}

cases:
  - {name: llm-f32, <<: *f32, problems: *projections}
  - {name: llm-f32, <<: [*f32, *scores]}
  - {name: llm-f32, <<: [*f32, *context]}
  - {name: llm-int8, <<: *int8, problems: *projections}
  - {name: llm-int8, <<: [*int8, *scores], attr-scales: {src: 0.02, wei: 0.03}}
  - {name: llm-int8, <<: [*int8, *context], attr-scales: {src: 0.004, wei: 0.03}}
