# The case file of ../tutorial.md.
defaults:
  op: matmul
  expect: {status: passed}
cases:
  - {name: decode, problems: 1x576:576x1536}
  - {name: prefill, problems: 128x576:576x1536, precision: [f32, w8a8]}
