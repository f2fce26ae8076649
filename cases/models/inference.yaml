# yaml-language-server: $schema=../schema.json
# Not a suite, since it has no cases. It lends these defaults to the files that include it.
version: 1
defaults:
  dir: FWD_I
  bia-dt: f32
  expect: {status: passed, kernel-not: ref}
