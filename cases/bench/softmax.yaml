# yaml-language-server: $schema=../schema.json
# Softmax where models have it: over attention scores, classes, words and the classes of each pixel.
version: 1
defaults: {op: softmax, dir: [FWD_D, BWD_D]}

x-scores: &scores
  axis: 3
  problems: [16x12x128x128nbert.base, 4x16x384x384nbert.large, 1x12x1024x1024ngpt2.prefill]
x-classes: &classes
  axis: 1
  alg: LOGSOFTMAX
  problems: [256x32000nllama.vocabulary, 1024x1000nimagenet]
x-pixels: &pixels
  dir: FWD_D  # its gradient has only a reference kernel
  axis: 1
  problems: [2x21x513x513ndeeplab]

cases:
  - {<<: *scores, sdt: f32, ddt: f32}
  - {<<: *scores, sdt: bf16, ddt: bf16}
  - {<<: *classes, sdt: f32, ddt: f32}
  - {<<: *classes, sdt: bf16, ddt: bf16}
  - {<<: *pixels, sdt: f32, ddt: f32}
  - {<<: *pixels, sdt: bf16, ddt: bf16}
