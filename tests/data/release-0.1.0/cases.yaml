# A case file of version 1, with the forms that release 0.1.0 reads.
version: 1
defaults:
  labels: [release]
  mode: C
  expect: {status: passed}

x-conv: &conv
  op: conv
  dir: FWD_I
  problems: [mb2ic19ih9oc21kh3ph1, g8ic8ih9oc8kh3]

cases:
  - <<: *conv
    name: requantised
    dt: [u8:s8:u8, u8:s8:f32]
    attr-scales: src:common:0.25+wei:per_oc
    attr-post-ops: sum:0.5+relu
  - op: [pool]
    alg: [max, avg_np]
    tag: axb
    problems: [ic4ih9kh3]
  - op: matmul
    bia-dt: f32
    bia_mask: [2, 3]
    calls: 12
    problems: [7x67:67x35]
  - op: eltwise
    alg: linear
    alpha: 0.5
    beta: -1
    problems: [4x19]
