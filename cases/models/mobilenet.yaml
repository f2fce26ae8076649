# yaml-language-server: $schema=../schema.json
# Each distinct convolution of MobileNetV2 at 224x224, for one image. --mb=N makes it a batch.
version: 1
include: inference.yaml
defaults: {op: conv, mb: 1, labels: [mobilenet]}

x-f32: &f32
  labels: [f32]
x-int8: &int8
  labels: [int8]
  dt: u8:s8:u8
  attr-scales: {src: 0.02, wei: per_oc, dst: 0.0235}
x-relu6: &relu6 {op: clip, alpha: 0, beta: 6}
x-expansions: &expansions
  - ic3ih224oc32oh112kh3sh2ph1nstem
  - ic16ih112oc96oh112kh1ph0nblock2.expand
  - ic24ih56oc144oh56kh1ph0nblock3.expand
  - ic32ih28oc192oh28kh1ph0nblock5.expand
  - ic64ih14oc384oh14kh1ph0nblock8.expand
  - ic96ih14oc576oh14kh1ph0nblock12.expand
  - ic160ih7oc960oh7kh1ph0nblock15.expand
  - ic320ih7oc1280oh7kh1ph0nhead
x-depthwise: &depthwise
  - g32ic32ih112oc32oh112kh3ph1nblock1.depthwise
  - g96ic96ih112oc96oh56kh3sh2ph1nblock2.depthwise
  - g144ic144ih56oc144oh56kh3ph1nblock3.depthwise
  - g144ic144ih56oc144oh28kh3sh2ph1nblock4.depthwise
  - g192ic192ih28oc192oh28kh3ph1nblock5.depthwise
  - g192ic192ih28oc192oh14kh3sh2ph1nblock7.depthwise
  - g384ic384ih14oc384oh14kh3ph1nblock8.depthwise
  - g576ic576ih14oc576oh14kh3ph1nblock12.depthwise
  - g576ic576ih14oc576oh7kh3sh2ph1nblock14.depthwise
  - g960ic960ih7oc960oh7kh3ph1nblock15.depthwise
x-projections: &projections
  - ic32ih112oc16oh112kh1ph0nblock1.project
  - ic96ih56oc24oh56kh1ph0nblock2.project
  - ic144ih56oc24oh56kh1ph0nblock3.project
  - ic144ih28oc32oh28kh1ph0nblock4.project
  - ic192ih28oc32oh28kh1ph0nblock5.project
  - ic192ih14oc64oh14kh1ph0nblock7.project
  - ic384ih14oc64oh14kh1ph0nblock8.project
  - ic384ih14oc96oh14kh1ph0nblock11.project
  - ic576ih14oc96oh14kh1ph0nblock12.project
  - ic576ih7oc160oh7kh1ph0nblock14.project
  - ic960ih7oc160oh7kh1ph0nblock15.project
  - ic960ih7oc320oh7kh1ph0nblock17.project

cases:
  - {name: mobilenet-f32, <<: *f32, attr-post-ops: *relu6, problems: *expansions}
  - {name: mobilenet-f32, <<: *f32, attr-post-ops: *relu6, problems: *depthwise}
  - {name: mobilenet-f32, <<: *f32, problems: *projections}
  - {name: mobilenet-int8, <<: *int8, attr-post-ops: *relu6, problems: *expansions}
  - {name: mobilenet-int8, <<: *int8, attr-post-ops: *relu6, problems: *depthwise}
  - {name: mobilenet-int8, <<: *int8, dt: u8:s8:s8, problems: *projections}
