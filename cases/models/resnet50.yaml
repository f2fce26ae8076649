# yaml-language-server: $schema=../schema.json
# Each distinct layer of ResNet-50 v1.5 at 224x224, for one image. --mb=N makes it a batch.
version: 1
include: inference.yaml
defaults: {op: conv, mb: 1, labels: [resnet50]}

x-f32: &f32
  labels: [f32]
x-int8: &int8
  labels: [int8]
  dt: u8:s8:u8
  attr-scales: {src: 0.02, wei: per_oc, dst: 0.05}
x-plain: &plain
  - ic3ih224oc64oh112kh7sh2ph3nconv1
  - ic64ih56oc64oh56kh1ph0nres2a.1
  - ic64ih56oc64oh56kh3ph1nres2a.2
  - ic256ih56oc64oh56kh1ph0nres2b.1
  - ic256ih56oc128oh56kh1ph0nres3a.1
  - ic128ih56oc128oh28kh3sh2ph1nres3a.2
  - ic512ih28oc128oh28kh1ph0nres3b.1
  - ic128ih28oc128oh28kh3ph1nres3b.2
  - ic512ih28oc256oh28kh1ph0nres4a.1
  - ic256ih28oc256oh14kh3sh2ph1nres4a.2
  - ic1024ih14oc256oh14kh1ph0nres4b.1
  - ic256ih14oc256oh14kh3ph1nres4b.2
  - ic1024ih14oc512oh14kh1ph0nres5a.1
  - ic512ih14oc512oh7kh3sh2ph1nres5a.2
  - ic2048ih7oc512oh7kh1ph0nres5b.1
  - ic512ih7oc512oh7kh3ph1nres5b.2
x-residual: &residual
  - ic64ih56oc256oh56kh1ph0nres2.3
  - ic128ih28oc512oh28kh1ph0nres3.3
  - ic256ih14oc1024oh14kh1ph0nres4.3
  - ic512ih7oc2048oh7kh1ph0nres5.3
x-shortcuts: &shortcuts
  - ic64ih56oc256oh56kh1ph0nres2a.shortcut
  - ic256ih56oc512oh28kh1sh2ph0nres3a.shortcut
  - ic512ih28oc1024oh14kh1sh2ph0nres4a.shortcut
  - ic1024ih14oc2048oh7kh1sh2ph0nres5a.shortcut

cases:
  - {name: resnet50-f32, <<: *f32, attr-post-ops: relu, problems: *plain}
  - {name: resnet50-f32, <<: *f32, attr-post-ops: sum+relu, problems: *residual}
  - {name: resnet50-f32, <<: *f32, problems: *shortcuts}
  - {name: resnet50-f32, <<: *f32, op: ip, problems: ic2048oc1000nfc}
  - {name: resnet50-int8, <<: *int8, attr-post-ops: relu, problems: *plain}
  - {name: resnet50-int8, <<: *int8, attr-post-ops: sum+relu, problems: *residual}
  - {name: resnet50-int8, <<: *int8, dt: u8:s8:s8, problems: *shortcuts}
  - {name: resnet50-int8, <<: *int8, dt: u8:s8:f32, op: ip, problems: ic2048oc1000nfc}
