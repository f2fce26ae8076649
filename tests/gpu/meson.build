# The CUDA back end again, with a test double in place of NVIDIA's libraries.
cuda_double = shared_module(
  'cuda_double',
  'cublas.c', 'cudnn.c', 'cudnn_pooling.c', 'double.c', 'runtime.c',
  c_args: cuda_include,
  link_whole: cuda_backend,
  dependencies: dnnprobe_dep,
  gnu_symbol_visibility: 'hidden',
)
