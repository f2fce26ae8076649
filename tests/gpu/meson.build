double = static_library(
  'double',
  'arithmetic.c', 'cublas.c', 'cudnn.c', 'cudnn_attention.c', 'cudnn_graph.c', 'cudnn_pooling.c',
  'double.c', 'runtime.c',
  c_args: cuda_include,
  dependencies: dnnprobe_dep,
)

# The CUDA back end again, with a test double in place of NVIDIA's libraries.
cuda_doubles += shared_module('cuda_double', link_whole: [double, cuda_backend], dependencies: dnnprobe_dep)

# The double as one library that can stand under NVIDIA's three names, for the real module to load.
cuda_major = cc.get_define('CUDART_VERSION', prefix: '#include <cuda_runtime_api.h>',
                           args: cuda_include).to_int() / 1000
versions = configure_file(input: 'versions.map.in', output: 'versions.map',
                          configuration: {'CUDA_MAJOR': cuda_major})
cuda_doubles += shared_module(
  'nvidia_double', link_whole: double, dependencies: dnnprobe_dep,
  link_args: '-Wl,--version-script=' + meson.current_build_dir() / 'versions.map',
  link_depends: versions,
)
