support = static_library(
  'support', 'support/brief.c', 'support/exported.c',
  'support/planted.c', 'support/plugin.c', 'support/random_case.c', 'support/sample.c', 'support/tool.c',
  dependencies: [dnnprobe_dep, deps['cmocka']],
)
executable('random_cases', 'support/random_cases.c', link_with: support, dependencies: dnnprobe_dep)

# Unlike dnnprobe, this links to oneDNN, and passes every call that it does not define on to it.
wrapper = shared_module(
  'dnnl_wrapper',
  'wrapper/attention_backward_bugs.c',
  'wrapper/attention_bugs.c', 'wrapper/attention_pattern.c',
  'wrapper/attribute_bugs.c', 'wrapper/emulation.c', 'wrapper/epilogue_bugs.c', 'wrapper/gpu.c',
  'wrapper/graph_bugs.c', 'wrapper/input_bugs.c', 'wrapper/lrn_bugs.c', 'wrapper/norm_bugs.c',
  'wrapper/process_bugs.c', 'wrapper/reduction_bugs.c', 'wrapper/refusals.c',
  'wrapper/rnn_bugs.c', 'wrapper/row_bugs.c', 'wrapper/sanitizer_bugs.c',
  'wrapper/small_op_bugs.c', 'wrapper/speed_bugs.c',
  'wrapper/state_bugs.c', 'wrapper/sycl.c', 'wrapper/tensors.c', 'wrapper/value_bugs.c',
  'wrapper/wrapper.c',
  c_args: onednn_include,
  dependencies: [
    system,
    cc.find_library('dnnl', dirs: fs.is_absolute(onednn_library) ? [fs.parent(onednn_library)] : []),
  ],
)

# A plug-in for every op, which uses nothing of dnnprobe's but the public header.
complete_plugin = shared_module(
  'complete_plugin',
  'plugin/arrays.c', 'plugin/attention.c', 'plugin/attributes.c', 'plugin/elements.c',
  'plugin/functions.c', 'plugin/kernels.c', 'plugin/products.c', 'plugin/rnn.c', 'plugin/rows.c',
  'plugin/windows.c',
  include_directories: include_directories('../include'),
  dependencies: cc.find_library('m'),
)

# Tests read reports back with Python's parsers, and Debian's own Python sees Debian's packages.
python = find_program('/usr/bin/python3', 'python3')
test_environment = environment({
  'CMOCKA_MESSAGE_OUTPUT': 'TAP',
  'DNNPROBE': dnnprobe.full_path(),
  'WRAPPER': wrapper.full_path(),
  'COMPLETE_PLUGIN': complete_plugin.full_path(),
  'PYTHON': python.full_path(),
  # No test pays for measuring the machine's peaks, or leaves them in the user's home.
  'DNNPROBE_PEAKS': meson.current_source_dir() / 'data/peaks.json',
  'SOURCE_ROOT': meson.project_source_root(),
  # Meson's default would fill every allocation, which the tests of memory limits would notice.
  'MALLOC_PERTURB_': '0',
})
if get_option('b_sanitize') != 'none'
  # The sanitizers' runtime would load the system's libstdc++, which may be too old for oneDNN.
  test_environment.prepend('LD_LIBRARY_PATH', fs.parent(onednn_library))
  # The caller's own options come last, so they win.
  test_environment.prepend('ASAN_OPTIONS',
    'allocator_may_return_null=1:handle_segv=0:handle_abort=0:handle_sigfpe=0:verify_asan_link_order=0',
    # A brief run traps on undefined behaviour, which must not pass for a planted crash.
    'handle_sigill=1:handle_sigtrap=1',
    # oneDNN allocates so often that the defaults, 30 frames and 256 MiB, take much of the time.
    'malloc_context_size=4:quarantine_size_mb=16',
    # The check of C++'s one-definition rule slows the start of every process.
    'detect_odr_violation=0', separator: ':')
  test_environment.set('UBSAN_OPTIONS', 'halt_on_error=1:print_stacktrace=1')
endif

# These time kernels or watch the scheduler, so they run alone.
serial_tests = ['compare', 'contention', 'disturbance', 'explain', 'gate', 'measure', 'replay']
parallel_tests = [
  'aarch64_rules',
  'architectures',
  'launcher',
  'history',
  'page',
  'params',
  'attention_logs',
  'attention',
  'attention_backward',
  'attributes', 'build', 'case_files', 'ci_recipes', 'commands', 'concat', 'cuda',
  'cuda_attention', 'data',
  'deviations', 'drivers', 'export', 'faults', 'frameworks', 'fuzz_command', 'fuzz_inputs',
  'goldens', 'gpu_engine', 'gpu_kernels', 'gpu_limits', 'gradients', 'graph', 'hidden_bugs',
  'graph_nodes',
  'graph_values',
  'old_version',
  'models',
  'ranges',
  'roofs',
  'peaks',
  'precision',
  'input', 'labels', 'limits', 'loading', 'log_order', 'logs', 'lrn', 'manual', 'memory', 'norms', 'ops',
  'outputs', 'pasted', 'planted_bugs', 'plugins', 'real_kernels', 'reference', 'refusals', 'release',
  'reports', 'reproducers', 'resume', 'rnn', 'rows', 'shards', 'small_ops', 'sycl_suite',
  'tensor', 'user_data', 'without_blas',
  'threads',
  'attention_kernels',
  'plugin_commands',
  'plugin_trust',
  'jobs',
  'elementwise_paths',
  'judge_paths',
  'fast_paths',
  'without_vnni',
  'plugin_cuda',
  'plugin_timing',
  'plugin_arithmetic',
  'plugin_claims',
  'plugin_ops',
  'templates',
]
# Programs share the cores, where a thread that spins keeps the one that it waits for from running.
shared_environment = test_environment
shared_environment.set('OMP_WAIT_POLICY', 'passive')
# These start first, so that no core is idle at the end.
long_tests = [
  'attention', 'attention_backward', 'cuda', 'export', 'fuzz_command', 'jobs', 'labels', 'real_kernels',
  'refusals',
]
if get_option('b_sanitize') == 'address,undefined'
  parallel_tests += 'sanitizers'
else
  # Here it only meets the warnings and the linter.
  static_library('sanitizers', 'test_sanitizers.c', dependencies: [dnnprobe_dep, deps['cmocka']])
endif
more_sources = {'without_blas': ['test_fast_paths.c'], 'without_vnni': ['test_fast_paths.c']}
foreach name : parallel_tests + serial_tests
  test(
    name,
    executable(
      'test_' + name, 'test_' + name + '.c', more_sources.get(name, []),
      link_with: [support, fuzz_targets],
      link_args: program_link_args,
      dependencies: [dnnprobe_dep, deps['cmocka']],
    ),
    depends: [product, complete_plugin, wrapper, name.contains('cuda') ? cuda_doubles : []],
    env: name in parallel_tests ? shared_environment : test_environment,
    protocol: 'tap',
    is_parallel: name in parallel_tests,
    priority: name in long_tests ? 1 : 0,
    timeout: 1800,
  )
endforeach

# Users and scripts compile these themselves. Here they meet the warnings and the linter.
foreach source : [
  'bench/kernel.c', 'bench/loop.c', '../docs/examples/attention_online.c',
  '../docs/examples/conv_int8.c', '../docs/examples/gemm_packed.c', '../docs/examples/gemm_tiled.c',
]
  static_library(fs.stem(source), source, include_directories: includes, dependencies: openmp)
endforeach
