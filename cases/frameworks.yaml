# yaml-language-server: $schema=schema.json
# What PyTorch and TensorFlow do around a primitive. docs/frameworks.md has the commands.
version: 1
defaults: {dir: FWD_I, labels: [frameworks], expect: {status: passed}}

# One layer of each kind in ResNet-50.
x-layers: &layers
  op: conv
  mb: 1
  bia-dt: f32
  attr-post-ops: relu
  problems:
    - ic64ih56oc64kh3ph1nres2.2
    - ic256ih56oc64kh1nres2.1
    - ic128ih28oc128kh3ph1nres3.2
    - ic1024ih14oc256kh1nres4.1
    - ic512ih7oc512kh3ph1nres5.2
    - ic2048ih7oc512kh1nres5.1

cases:
  # The zero point is known only at run time, and needs compensation in the weights.
  - name: prepacked-conv
    labels: [prepack]
    op: conv
    dt: quint8:qint8:quint8
    stag: axb
    dtag: axb
    attr-scales: {src: 0.5, dst: 2}
    attr-zero-points: {src: 3}
    prepack: [pin, requery]
    problems: mb1ic64ih28oc64kh3ph1
  - name: prepacked-linear
    labels: [prepack]
    op: matmul
    dt: quint8:qint8:quint8
    attr-scales: {dst: 2}
    prepack: [pin, requery]
    prepack-mb: 1
    problems: 128x1024:1024x512

  # The kernel takes the application's layout, or a blocked one between reorders.
  - {<<: *layers, name: native, labels: [layouts], data-format: nhwc, stag: axb, dtag: axb}
  - {<<: *layers, name: blocked, labels: [layouts], data-format: nhwc, stag: aBx8b, dtag: aBx8b}

  - {<<: *layers, name: weights, labels: [constants], const-weights: [true, false]}
