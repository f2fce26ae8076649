# yaml-language-server: $schema=../schema.json
# The attention of one layer of public models. A decoder reads a prompt of 512 tokens (prefill), and
# makes one token from 2048 of context (decode). Layouts are those in which frameworks hold them.
version: 1
defaults: {op: sdpa, ktag: abdc, labels: [attention]}

x-f32: &f32 {expect: {status: passed}}
x-bf16: &bf16 {dt: bf16, mdt: bf16}  # skipped on a CPU that lacks the type
x-projected: &projected {qtag: acbd, ktag: adbc, vtag: acbd, dtag: acbd}
x-prefill: &prefill
  <<: *projected
  mask: causal_top_left
  problems:
    - 1x32x512x128:1x8x128x512:1x8x512x128nllama3-8b
    - 1x32x512x64:1x8x64x512:1x8x512x64nllama3.2-1b
    - 1x28x512x128:1x4x128x512:1x4x512x128nqwen2.5-7b
    - 1x4x512x256:1x1x256x512:1x1x512x256ngemma3-1b
    - 1x32x512x96:1x32x96x512:1x32x512x96nphi3-mini
    - 1x16x512x192:1x16x192x512:1x16x512x128ndeepseek-v2-lite
x-decode: &decode
  problems:
    - 1x32x1x128:1x8x128x2048:1x8x2048x128nllama3-8b
    - 1x32x1x64:1x8x64x2048:1x8x2048x64nllama3.2-1b
    - 1x28x1x128:1x4x128x2048:1x4x2048x128nqwen2.5-7b
    - 1x4x1x256:1x1x256x2048:1x1x2048x256ngemma3-1b
    - 1x32x1x96:1x32x96x2048:1x32x2048x96nphi3-mini
    - 1x16x1x192:1x16x192x2048:1x16x2048x128ndeepseek-v2-lite
x-padded-decode: &padded-decode  # a batch of sequences of different lengths
  mask: buffer
  mask-dims: Bx1x1xK
  problems: 8x32x1x64:8x8x64x2048:8x8x2048x64nllama3.2-1b.batch8
x-text: &text
  <<: *projected
  mask: buffer
  mask-dims: Bx1x1xK
  problems:
    - 8x12x128x64:8x12x64x128:8x12x128x64nbert-base.batch8
    - 1x16x384x64:1x16x64x384:1x16x384x64nbert-large
x-unmasked: &unmasked
  <<: *projected
  problems:
    - 1x12x197x64:1x12x64x197:1x12x197x64nvit-b16
    - 1x8x1500x64:1x8x64x1500:1x8x1500x64nwhisper-base

cases:
  - {name: prefill-f32, labels: [prefill, f32], <<: [*f32, *prefill]}
  - {name: prefill-bf16, labels: [prefill, bf16], <<: [*bf16, *prefill]}
  - {name: decode-f32, labels: [decode, f32], <<: [*f32, *decode]}
  - {name: decode-f32, labels: [decode, f32], <<: [*f32, *padded-decode]}
  - {name: decode-bf16, labels: [decode, bf16], <<: [*bf16, *decode]}
  - {name: decode-bf16, labels: [decode, bf16], <<: [*bf16, *padded-decode]}
  - {name: encoder-f32, labels: [encoder, f32], <<: [*f32, *text]}
  - {name: encoder-f32, labels: [encoder, f32], <<: [*f32, *unmasked]}
  - {name: encoder-bf16, labels: [encoder, bf16], <<: [*bf16, *text]}
  - {name: encoder-bf16, labels: [encoder, bf16], <<: [*bf16, *unmasked]}
