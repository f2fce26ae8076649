# yaml-language-server: $schema=schema.json
# The pooling fusions of oneDNN Graph, their limits, and their known bugs.
version: 1
defaults:
  labels: [graph]
  max-ms-per-prb: 100
  expect: {status: passed, partitions: 1, since: "3.1"}

x-shapes: &shapes
  - mb2ic19iw17ow9kw3sw2pw1
  - mb2ic16ih14oh7kh3sh2ph1
  - mb1ic8id6od3kd2sd2pd0
x-bug-shape: &bug-shape mb1ic16ih8oh4kh2sh2ph0

cases:
  - name: 1-average
    op: graph
    format: [NCX, NXC]
    chain: [avgpool, avgpool:exclude_pad, avgpool:ceil:exclude_pad, avgpool:same_upper,
            avgpool:same_lower:exclude_pad, avgpool:valid]
    problems: *shapes
  - name: 2-unary
    op: graph
    chain: [maxpool+abs, "maxpool+clip:-1:3", maxpool+elu:0.7, maxpool+exp, maxpool+gelu_erf,
            maxpool+hardsigmoid:0.2:0.5, maxpool+hardswish, maxpool+relu,
            avgpool+relu:0.1, avgpool+log, avgpool+mish, avgpool+round, avgpool+logistic,
            avgpool+soft_relu, avgpool+sqrt, avgpool+square, avgpool+tanh]
    problems: mb2ic16ih14oh7kh3sh2ph1
    expect: {since: "3.3"}
  - name: 2-unary
    op: graph
    chain: maxpool+gelu_tanh
    problems: mb2ic16ih14oh7kh3sh2ph1
    expect: {since: "3.9"}
  - name: 2-binary
    op: graph
    chain: [maxpool+add:f32:per_oc, maxpool:ceil+sub:f32:1, maxpool+mul+relu+add:f32:per_tensor,
            avgpool+div:f32:per_oc, avgpool+max:f32:per_oc+min:f32:4]
    problems: *shapes
    expect: {since: "3.3"}
  - name: 2-dilated
    op: graph
    format: [NCX, NXC]
    chain: maxpool+mul+tanh+add:f32:per_oc
    problems: mb2ic16ih14oh6kh3sh2ph1dh1
    expect: {since: "3.3"}
  - name: 3-int8
    op: graph
    labels: [int8]
    format: [NCX, NXC]
    chain:
      - deq:0.37:100+maxpool+quant:u8:0.59:25
      - deq:0.37:100+avgpool:exclude_pad+reshape:0x-1+quant:u8:0.21:90
    problems: *shapes
  - name: 3-int8-transposed
    op: graph
    labels: [int8]
    dt: s8
    chain: deq:0.37:-9+maxpool+transpose:0x2x3x1+quant:s8:0.59:-40
    problems: mb2ic16ih14oh7kh3sh2ph1
  - name: 4-int8-post-ops
    op: graph
    labels: [int8]
    chain:
      - deq:0.37:100+maxpool+mul:f32:per_oc+quant:u8:0.59:120
      - deq:0.37:100+avgpool:exclude_pad+add:f32:per_oc+relu+quant:u8:0.21:7
    problems: *shapes
    expect: {since: "3.3"}
  - name: 5-int8-second-input
    op: graph
    labels: [int8]
    chain:
      - deq:0.37:100+avgpool:exclude_pad+add:u8:per_tensor:0.59:25+quant:u8:0.71:60
      - deq:0.37:100+maxpool+add:s8:per_oc:0.59:-25+mul:f32:per_oc+quant:u8:0.83:128
    problems: *shapes
    expect: {since: "3.3"}

  - name: limit-19-ops-fuse
    op: graph
    chain: maxpool+mul+tanh+mul+tanh+mul+tanh+mul+tanh+mul+tanh+mul+tanh+mul+tanh+mul+tanh+mul+tanh+add
    problems: *bug-shape
    expect: {since: "3.10"}
  - name: limit-the-20th-does-not
    op: graph
    chain: maxpool+mul+tanh+mul+tanh+mul+tanh+mul+tanh+mul+tanh+mul+tanh+mul+tanh+mul+tanh+mul+tanh+add+exp
    problems: *bug-shape
    expect: {since: "3.10", partitions: 2}
  - name: limit-ceil-counts-padding
    op: graph
    chain: avgpool:ceil
    problems: mb1ic16ih9oh5kh2sh2ph0
    expect: {status: skipped}
  - name: limit-per-channel
    op: graph
    chain: deq:0.37:0:per_oc+maxpool+quant:u8:0.59:0:per_oc
    problems: *bug-shape
    expect: {partitions: 3}
  - name: limit-other-output-type
    op: graph
    chain: deq:0.37:100+maxpool+quant:s8:0.59:3
    problems: *bug-shape
    expect: {status: skipped}

  - name: bug-second-zero-point
    op: graph
    chain: deq:0.37+maxpool+add:u8:per_tensor:0.59:25+quant:u8:0.59
    problems: *bug-shape
    expect: {status: failed, known-bug: "docs/deviations.md#graph-second-zero-point"}
  - name: bug-unary-abort
    op: graph
    chain: deq:0.37:100+maxpool+relu+quant:u8:0.37:100
    problems: *bug-shape
    expect: {since: "3.3", status: crashed, known-bug: "docs/deviations.md#graph-unary-abort"}
  - name: bug-int8-between-primitives
    op: graph
    chain: deq:0.37+maxpool+relu+quant:u8:0.21
    problems: *bug-shape
    expect: {since: "3.3", status: failed, known-bug: "docs/deviations.md#graph-int8-between-primitives"}
  - name: bug-padding-zero-point
    op: graph
    chain: deq:0.37:100+avgpool+quant:u8:0.59:120
    problems: mb1ic16ih8oh8kh3ph1
    expect: {status: failed, known-bug: "docs/deviations.md#graph-padding-zero-point"}
  - name: bug-nxc-operand
    op: graph
    format: NXC
    chain: maxpool+add:f32:per_oc
    problems: *bug-shape
    expect: {status: failed, known-bug: "docs/deviations.md#graph-nxc-operand"}
  - name: bug-ceil-empty-window
    op: graph
    chain: avgpool:ceil:exclude_pad
    problems: mb1ic16ih8oh4kh1sh2ph0
    expect: {status: crashed, known-bug: "docs/deviations.md#graph-ceil-empty-window"}
