# yaml-language-server: $schema=../schema.json
# oneDNN's semantics on a GPU: one saturation, zero points beside padding, strict f32, any layout.
version: 1
defaults:
  labels: [gpu, correctness]
  engine: gpu
  mode: C

x-windows: &windows
  - mb2ic16ih9oc24kh3ph1
  - mb2ic3ih11oc5oh6kh3sh2ph0                 # padding only at the end
  - mb1ic8ih12oc16oh5kh3sh2ph0                # the last row and column are not used
  - mb1ic4ih7oc8oh13kh3dh1ph5                 # windows that hold only padding
  - g3mb2ic12ih6oc9kh3ph1
  - g16mb1ic16ih10oc16kh5ph2
  - mb2ic8iw21oc8kw4sw3pw2
  - mb1ic4id4ih5iw6oc8kd2kh3kw3pd1ph1pw0

x-matrices: &matrices
  - 32x64:64x48
  - 7x19:19x13
  - 1x33:33x1
  - 3x5x32:1x32x16                            # one set of weights
  - 2x1x9x20:1x3x20x10                        # each factor is broadcast along another axis

cases:
  - name: sum-without-dst-scale
    args: >-
      --conv --skip-impl=ref --dir=FWD_I --dt=s8:s8:s8 --attr-scales=src:common:2
      --attr-post-ops=sum mb1ic512iw121oc512ow122kw6pw3nconv1d:21
  - name: saturation-after-dst-scale
    args: --conv --dir=FWD_I --dt=s8:s8:s8 --attr-scales=dst:common:2 g4ic20ih5oc20oh5kh3ph1

  - name: conv-float
    op: conv
    dir: [FWD_I, FWD_B]
    dt: [f32, f16, bf16, bf16:bf16:f32]
    problems: *windows
  - name: conv-tf32
    op: conv
    attr-fpmath: tf32
    problems: mb2ic64ih14oc64kh3ph1
  - name: conv-long-sums                      # tensor cores round each partial sum toward zero
    op: conv
    dir: FWD_I
    dt: [f32, f16:f16:f32]
    attr-fpmath: tf32
    problems: mb1ic1536ih6oc32kh3
  - name: conv-int8
    op: conv
    dir: FWD_I
    dt: [s8:s8:s32, u8:s8:f32]
    problems: *windows
  - name: conv-zero-points
    op: conv
    dt: [u8:s8:u8, s8:s8:s8]
    attr-scales: {src: 0.25, wei: per_oc, dst: 2}
    attr-zero-points:
      - {src: 7, dst: 3}
      - {src: per_dim_1, dst: per_dim_1}
      - {src: 7, wei: 2}
    attr-post-ops: sum:0.5:3+relu
    problems: *windows
  - name: conv-layouts
    op: conv
    dir: FWD_I
    dt: [f32, u8:s8:s8]
    stag: [abx, axb]
    wtag: [any, abx]
    dtag: [abx, axb]
    problems: mb2ic16ih9oc24kh3ph1
  - name: conv-post-ops
    op: conv
    dt: [f32, f16, s8:s8:bf16]
    attr-post-ops:
      - sum+gelu_erf+linear:2:-1
      - add:f32:per_oc+swish:1+mul:bf16:per_tensor
      - prelu:per_oc+clip:-1:3+max:s8:common
      - tanh+elu:0.5+hardswish:0.2:0.5+mish
      - logistic+pow:2:1.5+log+soft_relu:2
      - gelu_tanh+exp+sqrt+square+sub:f16:12+abs
      - select:f32+div:f32:per_oc
    problems: mb2ic16ih9oc24kh3ph1

  - name: matmul-float
    op: matmul
    dt: [f32, f16, bf16, f16:f16:f32]
    bia-dt: [undef, f32]
    problems: *matrices
  - name: matmul-tf32
    op: matmul
    attr-fpmath: tf32
    problems: 64x256:256x64
  - name: matmul-long-sums
    op: matmul
    dt: [f32, f16:f16:f32]
    attr-fpmath: tf32
    problems: [32x4608:4608x32, 8x65536:65536x8]
  - name: matmul-int8
    op: matmul
    dt: [s8:s8:s32, u8:s8:u8, u8:u8:f32]
    attr-scales: {src: 0.5, wei: per_oc, dst: 2}
    attr-zero-points: ["", {src: 5, wei: per_oc, dst: 1}]
    problems: *matrices
  - name: matmul-layouts
    op: matmul
    dt: [bf16, s8:s8:s32]
    stag: [ab, ba]
    wtag: [ab, ba]
    dtag: [ab, ba]
    problems: 32x64:64x48
  - name: matmul-strides
    op: matmul
    dt: [f32, s8:s8:f32]
    strides: [80x1:1x96:64x1, 130x2::100x2]
    attr-post-ops: ["", sum]
    problems: 32x64:64x48
  - name: matmul-operands                     # each type and broadcast, in each form of our last kernel
    op: matmul
    dt: [bf16, u8:s8:s8]
    attr-post-ops:
      - add:s8:3+mul:u8:2+sub:f16:1+max:s32:3
      - add:bf16:1+mul:s8:0+sum:0.5+tanh+min:u8:3
    problems: [16x32:32x24, 16x32:32x23, 7x32:32x23]
  - name: ip
    op: ip
    dir: [FWD_I, FWD_B]
    dt: [f32, bf16, u8:s8:s8]
    stag: [abx, axb]
    problems: [mb8ic64oc32, mb3ic5ih3oc7]

  - name: pool
    op: pool
    dir: FWD_I
    dt: [f32, f16, bf16, s8, u8]
    tag: [abx, axb]
    alg: [max, avg_np, avg_p]
    problems:
      - mb2ic16ih14oh7kh3sh2ph1
      - mb2ic5iw11ow6kw3sw2pw0                # padding only at the end
      - mb1ic8id5ih7iw7kd2kh3kw3dh1dw1ph1pw1
  - name: pool-post-ops
    op: pool
    dir: FWD_I
    dt: [f32, u8:f32]
    tag: axb
    alg: [max, avg_np]
    attr-post-ops: add:f32:per_oc+relu
    problems: mb2ic16ih14oh7kh3sh2ph1

  - name: attention-masks                     # grouped heads, and a part of a tile of keys
    op: sdpa
    dir: [FWD_D, BWD_D]
    dt: bf16
    mask: [none, buffer, select, causal_top_left, causal_bottom_right]
    problems: 2x4x17x32:2x2x32x141:2x2x141x32
  - name: attention-f16
    op: sdpa
    dir: [FWD_I, BWD_D]
    dt: f16
    ktag: abdc
    mask: buffer_2d
    mdt: f16
    scale: div
    problems: 1x2x40x64:1x2x64x128:1x2x128x64
  - name: attention-one-query
    op: sdpa
    dt: bf16
    ktag: abdc
    mask: [causal_bottom_right, buffer_1d]
    mdt: bf16
    problems: 2x4x1x128:2x1x128x600:2x1x600x128
  - name: attention-head-sizes
    op: sdpa
    dt: bf16
    mask: causal_top_left
    scale: mul
    problems: [1x2x20x192:1x2x192x20:1x2x20x128, 1x2x50x8:1x1x8x20:1x1x20x40]
  - name: attention-heads-of-a-token-together
    op: sdpa
    dir: [FWD_I, BWD_D]
    dt: bf16
    qtag: acbd
    ktag: adbc
    vtag: acbd
    dtag: acbd
    attr-deterministic: true
    problems: 2x3x24x16:2x3x16x40:2x3x40x16
  - name: attention-in-a-longer-cache
    args: >-
      --sdpa --dt=f16 --strides=:8192x4096x1x32:8192x4096x32x1: --mask=select --mask-dims=Bx1x1xK
      --scale=none 2x4x3x32:2x2x32x70:2x2x70x32
  - name: attention-to-f32
    args: --sdpa --dt=bf16:bf16:bf16:f32 --qtag=abdc --dtag=abdc 1x2x24x16:1x2x16x40:1x2x40x16
