support = static_library(
  'support', 'support/random_case.c', 'support/sample.c', 'support/tool.c',
  dependencies: [dnnprobe_dep, deps['cmocka']],
)
executable('random_cases', 'support/random_cases.c', link_with: support, dependencies: dnnprobe_dep)

# Unlike dnnprobe, this links to oneDNN, and passes every call that it does not define on to it.
wrapper = shared_module(
  'dnnl_wrapper',
  'wrapper/emulation.c', 'wrapper/epilogue_bugs.c', 'wrapper/gpu.c', 'wrapper/graph_bugs.c',
  'wrapper/input_bugs.c', 'wrapper/process_bugs.c', 'wrapper/refusals.c', 'wrapper/speed_bugs.c',
  'wrapper/row_bugs.c', 'wrapper/sycl.c', 'wrapper/tensors.c', 'wrapper/wrapper.c',
  c_args: onednn_include,
  dependencies: [
    system,
    cc.find_library('dnnl', dirs: fs.is_absolute(onednn_library) ? [fs.parent(onednn_library)] : []),
  ],
)

python = find_program('python3').full_path()
more_sources = {'without_blas': ['test_reference.c']}
foreach name : [
  'tensor', 'input', 'reference', 'without_blas', 'data', 'measure', 'commands', 'faults',
  'user_data', 'case_files', 'gate', 'reports', 'shards', 'compare', 'explain', 'frameworks',
  'graph', 'gpu_engine', 'gpu_kernels', 'cuda', 'manual',
  'logs', 'pasted', 'replay', 'limits', 'fuzz_inputs', 'planted_bugs', 'drivers', 'deviations',
  'real_kernels', 'gpu_limits', 'sycl_suite', 'disturbance', 'contention', 'refusals', 'labels',
  'outputs', 'resume', 'reproducers', 'memory', 'ci_recipes', 'build', 'release',
]
  test(
    name,
    executable(
      'test_' + name, 'test_' + name + '.c', more_sources.get(name, []),
      link_with: [support, fuzz_targets],
      dependencies: [dnnprobe_dep, deps['cmocka']],
    ),
    depends: [dnnprobe, wrapper],
    env: {
      'CMOCKA_MESSAGE_OUTPUT': 'TAP',
      'DNNPROBE': dnnprobe.full_path(),
      'WRAPPER': wrapper.full_path(),
      'PYTHON': python,
      'SOURCE_ROOT': meson.project_source_root(),
    },
    is_parallel: false,
    timeout: 900,
  )
endforeach
