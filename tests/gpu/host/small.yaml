# Stands for the larger suites in scripts/check-bundle, since the test double computes on the host.
version: 1
defaults: {engine: gpu, dt: bf16}
cases:
  - {op: matmul, labels: [plain], wtag: abx, problems: 2x16x64:2x64x16}
  - {op: conv, labels: [plain], dir: FWD_I, problems: g2mb2ic16ih8oc16kh3sh2ph1}
  - {op: sdpa, labels: [plain], ktag: abdc, problems: 1x4x8x16:1x2x16x8:1x2x8x16}
  - {op: conv, labels: [epilogue], attr-post-ops: relu, problems: mb2ic16ih8oc16kh1}
