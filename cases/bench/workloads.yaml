# yaml-language-server: $schema=../schema.json
# What scripts/bench runs where it is given no lists. Each label is one list.
version: 1
cases:
  - include: ../models/resnet50.yaml
    labels: [conv]
  - include: [../models/bert.yaml, ../models/llm-decode.yaml]
    labels: [matmul]
  - include: softmax.yaml
    labels: [softmax]
  - include: norms.yaml
    labels: [norms]
  - include: rnn.yaml
    labels: [rnn]
  - op: conv
    labels: [many_small]
    dir: FWD_I
    mb: [1, 3]
    dt: [f32, u8:s8:s8, s8:s8:s32]
    stag: [any, axb]
    attr-post-ops: ["", relu, sum, "add:f32:per_oc"]
    problems:
      [ic4ih6oc8kh1, ic4ih6oc8kh3ph1, ic4ih6oc21kh1, ic4ih6oc21kh3ph1,
       ic9ih6oc8kh1, ic9ih6oc8kh3ph1, ic9ih6oc21kh1, ic9ih6oc21kh3ph1,
       ic16ih6oc8kh1, ic16ih6oc8kh3ph1, ic16ih6oc21kh1, ic16ih6oc21kh3ph1,
       ic18ih8oc8kh1, ic18ih8oc8kh3ph1, ic18ih8oc21kh1, ic18ih8oc21kh3ph1,
       ic24ih8oc8kh1, ic24ih8oc8kh3ph1, ic24ih8oc21kh1, ic24ih8oc21kh3ph1,
       ic33ih8oc8kh1, ic33ih8oc8kh3ph1, ic33ih8oc21kh1, ic33ih8oc21kh3ph1]
