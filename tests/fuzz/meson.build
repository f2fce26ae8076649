fuzz_targets = static_library('fuzz_targets', 'targets.c', dependencies: dnnprobe_dep)
fuzz_entry = static_library('fuzz_entry', 'fuzzer.c', dependencies: dnnprobe_dep)
if '-fsanitize=fuzzer-no-link' in get_option('c_args')
  executable(
    'fuzzer',
    link_whole: [fuzz_entry, fuzz_targets],
    link_args: '-fsanitize=fuzzer',
    dependencies: dnnprobe_dep,
  )
endif
