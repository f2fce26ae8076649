cuda = get_option('cuda')
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: cuda)
has_cuda = false
cuda_absence = cuda.disabled() ? 'it was built with -Dcuda=disabled' : 'its build found no nvcc'
if not nvcc.found()
  subdir_done()
endif

# nvcc may be a script, but it says where its toolkit is. Debian's has the usual folders.
settings = run_command(nvcc, '--dryrun', '-E', 'none.cu', check: false).stderr().split('#$ TOP=')
toolkit = settings.length() > 1 ? settings[1].split('\n')[0] : '/usr'
cuda_include = toolkit == '/usr' ? [] : ['-isystem', toolkit / 'include']
cuda_folders = [toolkit / 'lib64', toolkit / 'lib']
cuda_libraries = []
foreach name, needed : {
  'cudart': ['cuda_runtime_api.h', 'cudaLibraryLoadData'],
  'cublasLt': ['cublasLt.h', 'cublasLtMatmul'],
  'cudnn': ['cudnn.h', 'CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP'],
}
  cuda_libraries += cc.find_library(name, dirs: cuda_folders, required: cuda)
  if not cuda_libraries[-1].found() or not cc.has_header_symbol(
    needed[0], needed[1], args: cuda_include, required: cuda)
    cuda_absence = 'its build found no lib@0@, or too old a one, in @1@'.format(name, toolkit)
    subdir_done()
  endif
endforeach
has_cuda = true
cuda_absence = 'its module was not built or installed beside it'

# The kernels become an image that the module carries, so that all host code is C.
architectures = []
foreach number : get_option('gpu_architectures')
  architectures += ['-gencode', 'arch=compute_@0@,code=[sm_@0@,compute_@0@]'.format(number)]
endforeach
# In a build for debugging, optimising the kernels would take longer than any other step.
is_quick = get_option('optimization') in ['0', 'g', '1'] and run_command(
  nvcc, '--help', check: true).stdout().contains('--Ofast-compile')
kernel_image = custom_target(
  input: 'kernels/entries.cu',
  output: 'kernels.fatbin',
  depfile: 'kernels.d',
  # Nothing is fused, so that the device rounds where the host build of the same code does.
  command: [nvcc, '-fatbin', '--fmad=false', architectures, is_quick ? '--Ofast-compile=max' : [],
            get_option('werror') ? ['-Werror', 'all-warnings'] : [],
            '-I', meson.project_source_root() / 'src', '-MD', '-MF', '@DEPFILE@',
            '-o', '@OUTPUT@', '@INPUT@'],
)

cuda_backend = static_library(
  'cuda_backend',
  'array.c', 'attention.c', 'attention_graph.c', 'backend.c', 'buffers.c', 'compensation.c',
  'convolution.c', 'descriptors.c', 'device_memory.c', 'engines.c', 'events.c', 'execution.c',
  'folding.c', 'geometry.c', 'gpu.c', 'launches.c', 'matrices.c', 'models.c', 'operations.c',
  'plan.c', 'pooling.c', 'product.c', 'scope.c',
  custom_target(input: kernel_image, output: 'kernels.inc', command: [embed, '@INPUT@'],
                capture: true),
  c_args: cuda_include,
  include_directories: includes,
  dependencies: openmp,
  gnu_symbol_visibility: 'hidden',
)
