# yaml-language-server: $schema=../schema.json
# Sizes at which the libraries choose the kernels that models get, and no longer split their sums.
version: 1
defaults:
  labels: [gpu, large]
  engine: gpu
  mode: C

cases:
  - name: matmul-long-sums
    op: matmul
    dt: [f32, f16:f16:f32, bf16:bf16:f32, f16]
    attr-fpmath: tf32
    problems: [2048x4608:4608x2048, 2048x16384:16384x2048]
  - name: conv-long-sums
    op: conv
    dir: FWD_I
    dt: [f32, f16:f16:f32, bf16:bf16:f32, f16]
    attr-fpmath: tf32
    problems: mb32ic1024ih14oc512kh3ph1
  - name: strict-f32
    op: matmul
    problems: 2048x4608:4608x2048
  - name: strict-f32
    op: conv
    problems: mb32ic512ih14oc512kh3ph1
  - name: matmul-int8
    op: matmul
    dt: [s8:s8:s32, u8:s8:u8]
    attr-zero-points: ["", {src: 5, wei: per_oc}]
    problems: [1x4096:4096x4096, 3x4096:4096x1000, 2048x4096:4096x2048]
  - name: conv-int8
    op: conv
    dt: [s8:s8:s32, u8:s8:u8]
    attr-zero-points: ["", {src: 7, dst: 3}]
    problems: [mb32ic3ih224oc64oh112kh7sh2ph3, mb32ic512ih14oc512kh3ph1, g96mb32ic96ih56oc96kh3ph1]
  - name: pool
    op: pool
    dir: FWD_I
    dt: [f32, bf16, s8]
    tag: [abx, axb]
    alg: [max, avg_np]
    problems: [mb32ic64ih112oh56kh3sh2ph1, mb32ic2048ih7kh7]
  - name: attention-prefill
    op: sdpa
    dir: [FWD_D, BWD_D]
    dt: [bf16, f16]
    ktag: abdc
    mask: causal_top_left
    problems: 1x8x2048x128:1x2x128x2048:1x2x2048x128
  - name: attention-decode                    # the keys are split among the multiprocessors
    op: sdpa
    dt: [bf16, f16]
    ktag: abdc
    problems: 1x32x1x128:1x8x128x32768:1x8x32768x128
