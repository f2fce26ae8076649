# yaml-language-server: $schema=../schema.json
# The gated MLP of one layer of public models, as a graph: a decoder's at a prompt of 128 tokens
# (prefill) and at one token (decode), and an encoder's. Tensor 0 is the input, and 1, 2 and 3 are
# the weights of gate, up and down. The bf16 cases are skipped on a CPU that lacks the type.
version: 1
defaults: {op: graph, labels: [gated-mlp]}

x-llama3-8b: &llama3-8b {in-shapes: "0:1x4096+1:4096x14336+2:4096x14336+3:14336x4096"}
x-llama3.2-1b: &llama3-2-1b {in-shapes: "0:1x2048+1:2048x8192+2:2048x8192+3:8192x2048"}
x-qwen3-0.6b: &qwen3-0-6b {in-shapes: "0:1x1024+1:1024x3072+2:1024x3072+3:3072x1024"}
x-gemma3-1b: &gemma3-1b {in-shapes: "0:1x1152+1:1152x6912+2:1152x6912+3:6912x1152"}
x-modernbert-base: &modernbert-base {in-shapes: "0:1x768+1:768x1152+2:768x1152+3:1152x768"}
x-t5-v1.1-base: &t5-v1-1-base {in-shapes: "0:1x768+1:768x2048+2:768x2048+3:2048x768"}

x-swiglu-f32: &swiglu-f32 {case: graphs/swiglu-f32.json, expect: {status: passed}}
x-swiglu-bf16: &swiglu-bf16 {case: graphs/swiglu-bf16.json}
x-geglu-f32: &geglu-f32 {case: graphs/geglu-f32.json, expect: {status: passed}}
x-geglu-bf16: &geglu-bf16 {case: graphs/geglu-bf16.json}

cases:
  - {name: prefill-f32/llama3-8b, labels: [prefill, f32], mb: 128, <<: [*swiglu-f32, *llama3-8b]}
  - {name: prefill-f32/llama3.2-1b, labels: [prefill, f32], mb: 128, <<: [*swiglu-f32, *llama3-2-1b]}
  - {name: prefill-f32/qwen3-0.6b, labels: [prefill, f32], mb: 128, <<: [*swiglu-f32, *qwen3-0-6b]}
  - {name: prefill-f32/gemma3-1b, labels: [prefill, f32], mb: 128, <<: [*geglu-f32, *gemma3-1b]}
  - {name: prefill-bf16/llama3-8b, labels: [prefill, bf16], mb: 128, <<: [*swiglu-bf16, *llama3-8b]}
  - {name: prefill-bf16/llama3.2-1b, labels: [prefill, bf16], mb: 128, <<: [*swiglu-bf16, *llama3-2-1b]}
  - {name: prefill-bf16/qwen3-0.6b, labels: [prefill, bf16], mb: 128, <<: [*swiglu-bf16, *qwen3-0-6b]}
  - {name: prefill-bf16/gemma3-1b, labels: [prefill, bf16], mb: 128, <<: [*geglu-bf16, *gemma3-1b]}
  - {name: decode-f32/llama3-8b, labels: [decode, f32], mb: 1, <<: [*swiglu-f32, *llama3-8b]}
  - {name: decode-f32/llama3.2-1b, labels: [decode, f32], mb: 1, <<: [*swiglu-f32, *llama3-2-1b]}
  - {name: decode-f32/qwen3-0.6b, labels: [decode, f32], mb: 1, <<: [*swiglu-f32, *qwen3-0-6b]}
  - {name: decode-f32/gemma3-1b, labels: [decode, f32], mb: 1, <<: [*geglu-f32, *gemma3-1b]}
  - {name: decode-bf16/llama3-8b, labels: [decode, bf16], mb: 1, <<: [*swiglu-bf16, *llama3-8b]}
  - {name: decode-bf16/llama3.2-1b, labels: [decode, bf16], mb: 1, <<: [*swiglu-bf16, *llama3-2-1b]}
  - {name: decode-bf16/qwen3-0.6b, labels: [decode, bf16], mb: 1, <<: [*swiglu-bf16, *qwen3-0-6b]}
  - {name: decode-bf16/gemma3-1b, labels: [decode, bf16], mb: 1, <<: [*geglu-bf16, *gemma3-1b]}
  - {name: encoder-f32/modernbert-base, labels: [encoder, f32], mb: 512, <<: [*geglu-f32, *modernbert-base]}
  - {name: encoder-f32/t5-v1.1-base, labels: [encoder, f32], mb: 512, <<: [*geglu-f32, *t5-v1-1-base]}
  - {name: encoder-bf16/modernbert-base, labels: [encoder, bf16], mb: 512, <<: [*geglu-bf16, *modernbert-base]}
  - {name: encoder-bf16/t5-v1.1-base, labels: [encoder, bf16], mb: 512, <<: [*geglu-bf16, *t5-v1-1-base]}
