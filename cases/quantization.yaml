# yaml-language-server: $schema=schema.json
# The places where int8 kernels go wrong. These cases are checked, and not timed.
version: 1
defaults:
  labels: [int8, quantization]
  mode: C
  dir: FWD_I
  expect: {status: passed}

x-conv: &conv
  op: conv
  problems: [mb2ic19ih9oc21kh3ph1, mb1ic64ih7oc35kh1, g24mb1ic24ih9oc24kh3ph1]
x-matmul: &matmul
  op: matmul
  problems: [7x67:67x35, 1x256:256x97]

cases:
  # One conversion, last: a result that is out of range may come back into it.
  - &late-saturation
    <<: *conv
    name: saturation-after-dst-scale
    dt: [u8:s8:u8, s8:s8:s8]
    attr-scales: [{dst: 4}, {src: 0.5, wei: per_oc, dst: 64}]
    expect: {since: "3.1"}
  - <<: [*matmul, *late-saturation]
  - &sum
    <<: *conv
    name: sum-before-saturation
    dt: [u8:s8:u8, u8:s8:s8]
    attr-scales: {dst: 2}
    attr-post-ops: [sum, sum:0.5+relu, {chain: [{op: sum, scale: 2, zero-point: 3}]}]
  - <<: [*matmul, *sum]

  # A power of two puts many results exactly between two integers.
  - &ties
    <<: *conv
    name: ties-to-even
    dt: [u8:s8:s8, u8:s8:s32]
    attr-scales: {dst: 2}
  - <<: [*matmul, *ties]

  - name: zero-point-and-padding
    op: conv
    dt: u8:s8:f32
    attr-zero-points: [{src: 3}, {src: 128}, {src: 255}]
    problems: [mb1ic16ih5oc16kh5ph2, mb1ic8ih9oc16oh5kh3sh2ph1, mb1ic8ih9oc16kh3dh1ph2]
  - &zero-points
    <<: *conv
    name: zero-points-at-the-ends
    dt: s8:s8:s8
    attr-scales: {dst: 8}
    attr-zero-points: [{src: -128, dst: 127}, {src: 127, dst: -128}]
  - <<: [*matmul, *zero-points]
  - <<: *matmul
    name: weights-zero-point
    dt: u8:s8:f32
    attr-zero-points: [{wei: 2}, {src: 5, wei: -3}]

  # Channel counts one past a vector, each channel with a scale of its own.
  - name: per-channel-tails
    op: conv
    dt: u8:s8:u8
    bia-dt: [f32, s32]
    attr-scales: {src: 0.25, wei: per_oc, dst: 2}
    problems: [mb1ic5ih4oc9kh1, mb1ic17ih4oc17kh3ph1, g3mb1ic12ih4oc51kh3ph1, mb1ic33ih4oc65kh1]
    expect: {since: "3.1"}

  # Without VNNI, kernels shift a signed source and halve the weights.
  - <<: *conv
    name: signed-source
    dt: [s8:s8:f32, s8:s8:u8]
  - name: long-sums
    op: matmul
    dt: [u8:s8:s32, s8:s8:f32]
    problems: 4x16385:16385x17

  - name: quantize
    op: reorder
    ddt: [s8, u8]
    stag: abx
    dtag: axb
    attr-scales: [{dst: 0.5}, {dst: per_dim_1}]
    attr-zero-points: {dst: 7}
    problems: 2x19x5x5
  - name: requantize
    op: reorder
    sdt: u8
    ddt: s8
    attr-scales: {src: 0.3, dst: 0.2}
    attr-zero-points: {src: 128}
    problems: 2x19x5x5
  - name: average-rounding
    op: pool
    dt: [u8, s8]
    tag: axb
    alg: [avg_np, avg_p]
    problems: [mb1ic19ih8oh4kh2sh2, mb1ic19ih7kh3ph1]
