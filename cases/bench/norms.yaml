# yaml-language-server: $schema=../schema.json
# The normalisations of transformers, of ResNet-50 and of Stable Diffusion's U-Net.
version: 1
defaults: {dir: [FWD_D, BWD_DW], dt: [f32, bf16]}

cases:
  - op: lnorm
    flags: CH
    problems: [32x128x768nbert.base, 16x384x1024nbert.large]
  - op: lnorm
    flags: CM
    dir: FWD_I  # its gradient has a known bug
    problems: [1x2048x4096nllama.prefill]
  - op: bnorm
    flags: CH
    dt: f32
    tag: [axb, abx]
    problems: [mb16ic512ih28nresnet.res3, mb32ic2048ih7nresnet.res5]
  - op: bnorm
    flags: CHR
    dir: BWD_DW
    tag: axb
    problems: [mb32ic1024ih14nresnet.res4]
  - op: bnorm
    flags: GCH
    dir: FWD_I
    tag: axb
    problems: [mb8ic64ih112nresnet.conv1, mb32ic1024ih14nresnet.res4]
  - op: gnorm
    flags: CH
    dir: [FWD_D, FWD_I]  # its gradient has only a reference kernel
    tag: axb
    problems: [mb2g32ic320ih64nunet.down1, mb2g32ic1280ih16nunet.down3]
