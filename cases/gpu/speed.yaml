# yaml-language-server: $schema=../schema.json
# Sizes that fill a GPU. The plain cases are those that PyTorch runs as one library call.
version: 1
defaults:
  labels: [gpu, speed]
  engine: gpu

cases:
  - name: plain-conv
    op: conv
    labels: [plain]
    dir: FWD_I
    dt: bf16
    problems:
      - mb64ic64ih56oc64kh3ph1
      - mb64ic256ih14oc1024kh1
      - mb64ic512ih7oc512kh3ph1
  - name: plain-matmul
    op: matmul
    labels: [plain]
    dt: bf16
    wtag: abx
    problems: [4096x4096:4096x4096, 8192x768:768x3072, 16x512x64:16x64x512]
  - name: plain-attention
    op: sdpa
    labels: [plain]
    dt: bf16
    ktag: abdc
    mask: [none, causal_top_left]
    problems: 2x32x2048x128:2x8x128x2048:2x8x2048x128
  - name: epilogue-conv
    op: conv
    labels: [epilogue]
    dt: s8:s8:s8
    attr-scales: {src: 0.25, wei: per_oc, dst: 2}
    attr-post-ops: sum+relu
    problems: mb64ic16ih56oc256kh1
  - name: epilogue-matmul
    op: matmul
    labels: [epilogue]
    dt: [bf16, u8:s8:u8]
    bia-dt: f32
    attr-post-ops: relu
    problems: 16384x64:64x4096
