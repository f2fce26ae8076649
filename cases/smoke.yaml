# yaml-language-server: $schema=schema.json
# A few typical cases of every op, which are checked and timed within ten seconds.
version: 1
defaults:
  labels: [smoke]
  dir: FWD_I
  max-ms-per-prb: 200
  expect: {status: passed}

x-layers: &layers
  - mb1ic64ih56oc64kh3ph1
  - mb1ic256ih14oc1024kh1
  - g96mb1ic96ih28oc96kh3ph1

cases:
  - name: conv-f32
    op: conv
    bia-dt: f32
    attr-post-ops: sum+relu
    problems: *layers
  - name: conv-int8
    op: conv
    labels: [int8]
    dt: u8:s8:u8
    attr-scales: {src: 0.25, wei: per_oc, dst: 2}
    attr-post-ops: relu
    expect: {since: "3.1"}
    problems: *layers
  - name: conv-gradients
    op: conv
    dir: [BWD_D, BWD_WB]
    problems: mb2ic32ih14oc32kh3ph1
  - name: matmul
    op: matmul
    dt: [f32, u8:s8:f32]
    problems: [128x768:768x3072, 12x128x64:12x64x128]
  - name: other-ops
    args: >-
      --deconv mb1ic32ih14oc16oh28kh4sh2ph1
      --ip mb32ic2048oc1000
      --pool --tag=axb mb1ic64ih112oh56kh3sh2ph1
      --eltwise --alg=gelu_erf 128x3072
      --binary --alg=add 128x768:1x768
      --reorder --stag=abx --dtag=axb 1x64x56x56
      --softmax --axis=3 1x12x128x128
      --lnorm --flags=CH 128x768
      --concat 1x64x56x56:1x32x56x56
      --bnorm --flags=CH --tag=axb mb2ic64ih28
      --reduction --alg=mean 128x768:128x1
      --sum 1x64x28x28
      --shuffle --group=4 1x96x28x28
      --prelu --dir=FWD_D 1x64x28x28:1x64x1x1
      --resampling --alg=linear mb1ic32ih14oh28
      --rnn --alg=VANILLA_LSTM l2t8mb4sic64
  - name: gnorm
    args: --gnorm --flags=CH --tag=axb g8mb2ic64ih28
    expect: {since: "3.3"}
  - name: attention
    args: --sdpa --mask=causal_top_left 1x4x48x32:1x2x32x48:1x2x48x32
    expect: {since: "3.8"}
  # PyTorch does not use this op, so the oneDNN inside it was linked without it.
  - name: lrn
    op: lrn
    expect: {status: [passed, skipped]}
    problems: mb1ic32ih27
