project(
  'dnnprobe', 'c',
  version: '0.2.0',
  meson_version: '>= 1.0.0',
  default_options: ['c_std=c11', 'buildtype=release', 'warning_level=3'],
)

cc = meson.get_compiler('c')
fs = import('fs')

add_project_arguments(
  '-D_GNU_SOURCE',
  # Test data and error bounds must have the same bits on every CPU, so nothing is fused. The
  # other two change no result, and let loops with comparisons and square roots vectorise.
  '-ffp-contract=off', '-fno-trapping-math', '-fno-math-errno',
  cc.get_supported_arguments(
    '-Wshadow', '-Wconversion', '-Wdouble-promotion', '-Wformat=2', '-Wmissing-prototypes',
    '-Wstrict-prototypes', '-Wundef', '-Wvla', '-Wwrite-strings',
    '-Wno-missing-field-initializers',
  ),
  language: 'c',
)

deps_prefix = get_option('deps_prefix')
if deps_prefix == '' and fs.is_dir('.deps')
  deps_prefix = meson.project_source_root() / '.deps'
endif

# A library in the prefix wins over the system's.
deps = {}
library_folders = []
foreach name, facts : {
  # A header, the name for pkg-config, and whether it is required.
  'jansson': ['jansson.h', 'jansson', true],
  'yaml': ['yaml.h', 'yaml-0.1', true],
  'elf': ['gelf.h', 'libelf', true],
  'openblas': ['openblas_config.h', 'openblas', true],
  'cmocka': ['cmocka.h', 'cmocka', get_option('tests')],
}
  if deps_prefix != '' and fs.is_file(deps_prefix / 'include' / facts[0])
    deps += {name: declare_dependency(
      compile_args: ['-isystem', deps_prefix / 'include'],
      dependencies: cc.find_library(name, dirs: deps_prefix / 'lib'),
    )}
    folder = deps_prefix / 'lib'
  else
    deps += {name: dependency(facts[1], required: facts[2], include_type: 'system')}
    folder = deps[name].found() ? deps[name].get_variable(pkgconfig: 'libdir', default_value: '/lib') : '/lib'
  endif
  if not (folder.startswith('/lib') or folder.startswith('/usr/lib') or folder in library_folders)
    library_folders += folder
  endif
endforeach

# OpenBLAS is opened when it is first needed.
openblas_library = 'libopenblas.so.0'
if deps_prefix != '' and fs.exists(deps_prefix / 'lib' / openblas_library)
  openblas_library = deps_prefix / 'lib' / openblas_library
endif
deps += {'openblas': deps['openblas'].partial_dependency(compile_args: true, includes: true)}

# oneDNN is never linked: its headers are needed, and the path of the library to open by default.
onednn_prefixes = [get_option('onednn_prefix')]
if onednn_prefixes == ['']
  onednn_prefixes = [deps_prefix, deps['jansson'].get_variable(pkgconfig: 'prefix', default_value: ''),
                     '/usr/local', '/usr']
endif
multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()
onednn_include = []
onednn_library = 'libdnnl.so.3'
foreach prefix : onednn_prefixes
  if prefix != '' and fs.is_file(prefix / 'include/oneapi/dnnl/dnnl.h')
    onednn_include = prefix == '/usr' ? [] : ['-isystem', prefix / 'include']
    foreach folder : ['lib', 'lib64', 'lib' / multiarch]
      link = prefix / folder / 'libdnnl.so'
      if fs.exists(link + '.3')
        onednn_library = link + '.3'
      elif fs.is_symlink(link)
        # Debian's library has another name, such as libdnnl.so.3.6, to which this link leads.
        onednn_library = prefix / folder / run_command('readlink', link, check: true).stdout().strip()
      elif fs.exists(link)
        onednn_library = link
      endif
    endforeach
    break
  endif
endforeach
if not cc.has_header('oneapi/dnnl/dnnl_version.h', args: onednn_include) or cc.get_define(
  'DNNL_VERSION_MAJOR', prefix: '#include <oneapi/dnnl/dnnl_version.h>', args: onednn_include) != '3'
  error('oneDNN 3.x was not found. Name its prefix with -Donednn_prefix=DIR, or let scripts/run install it.')
endif

module_folder = get_option('libdir') / 'dnnprobe'
suites_folder = get_option('datadir') / 'dnnprobe/cases'
docs_folder = get_option('datadir') / 'doc/dnnprobe'
includes = include_directories('.', 'src', 'include')
plugin_header = files('include/dnnprobe/plugin.h')
openmp = dependency('openmp')
system = [openmp, cc.find_library('m'), dependency('dl'), dependency('threads')]
# GNU libiconv comes into a prefix with other packages, and its header then hides the C library's.
if deps_prefix != '' and fs.is_file(deps_prefix / 'include/iconv.h')
  deps += {'iconv': cc.find_library('iconv', dirs: deps_prefix / 'lib')}
endif

subdir('src')
subdir('src/backend/cuda')
subdir('src/template')
subdir('cli')

if get_option('load_by_name')
  libraries_to_load = [fs.name(onednn_library), fs.name(openblas_library)]
else
  libraries_to_load = [onednn_library, openblas_library]
endif
configure_file(output: 'config.h', configuration: {
  'DNNPROBE_VERSION': '"@0@"'.format(meson.project_version()),
  'ONEDNN_LIBRARY': '"@0@"'.format(libraries_to_load[0]),
  'OPENBLAS_LIBRARY': '"@0@"'.format(libraries_to_load[1]),
  'CUDA_MODULE': '"libdnnprobe_cuda.so"',
  'CUDA_ABSENCE': '"@0@"'.format(cuda_absence),
  'MODULE_FOLDER': '"../@0@"'.format(module_folder),
  'SUITES_FOLDER': '"../@0@"'.format(suites_folder),
  'INSTALLED_SUITES': '"@0@"'.format(get_option('prefix') / suites_folder),
  'INSTALLED_DOCS': '"@0@"'.format(get_option('prefix') / docs_folder),
})

program_link_args = get_option('b_sanitize') == 'none' ? [] : [
  # The sanitizers' tables hold half a million addresses, and relocating them slows every start.
  '-no-pie',
  # AddressSanitizer passes oneDNN's exceptions on only to a libstdc++ that was there at the start.
  '-Wl,--push-state,--no-as-needed,-l:libstdc++.so.6,--pop-state',
]
dnnprobe = executable(
  'dnnprobe',
  cli_sources,
  include_directories: 'cli',
  dependencies: dnnprobe_dep,
  link_args: program_link_args,
  install: true,
  install_rpath: ':'.join(library_folders),
)

install_headers(plugin_header, subdir: 'dnnprobe')
import('pkgconfig').generate(
  name: 'dnnprobe',
  description: 'The header for kernels that dnnprobe checks and times',
)
install_subdir('cases', install_dir: suites_folder, strip_directory: true)
install_subdir('docs', install_dir: docs_folder)
install_subdir('results', install_dir: docs_folder)
install_data('README.md', 'CONTRIBUTING.md', install_dir: docs_folder)
subdir('cli/help')
if deps_prefix.startswith(meson.project_source_root() + '/')
  meson.add_install_script(
    find_program('echo'), 'The installed dnnprobe needs the libraries in', deps_prefix + '.',
    'To be free of the checkout, build with -Ddeps_prefix=DIR; see docs/install.md.')
endif

product = [dnnprobe]
product += shared_module(
  'dnnprobe_cblas',
  'src/plugins/cblas/kernels.c', 'src/plugins/cblas/library.c', 'src/plugins/cblas/product.c',
  include_directories: include_directories('.', 'include'),
  dependencies: system,
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: module_folder,
  install_rpath: ':'.join(library_folders),
)
# These modules steer the threads of a threadpool build and of a TBB build.
if add_languages('cpp', native: false, required: get_option('thread_modules'))
  if deps_prefix != '' and fs.is_file(deps_prefix / 'include/oneapi/tbb.h')
    tbb = declare_dependency(
      compile_args: ['-isystem', deps_prefix / 'include'],
      dependencies: cc.find_library('tbb', dirs: deps_prefix / 'lib'),
    )
  else
    tbb = dependency('tbb', version: '>= 2021', method: 'pkg-config', include_type: 'system',
                     required: get_option('thread_modules'))
  endif
  foreach name, facts : {
    'threadpool': ['onednn', declare_dependency(compile_args: onednn_include)],
    'tbb': ['threading', tbb],
  }
    if facts[1].found()
      product += shared_module(
        'dnnprobe_' + name,
        'src/backend' / facts[0] / name + '_module.cpp',
        include_directories: includes,
        dependencies: facts[1],
        override_options: ['cpp_std=c++17'],
        install: true,
        install_dir: module_folder,
      )
    endif
  endforeach
endif
if has_cuda
  product += shared_module(
    'dnnprobe_cuda',
    link_whole: cuda_backend,
    dependencies: [dnnprobe_dep, cuda_libraries],
    install: true,
    install_dir: module_folder,
    install_rpath: ':'.join(cuda_folders + library_folders),
  )
endif
alias_target('product', product)

if deps['cmocka'].found() and not get_option('tests').disabled()
  subdir('tests/fuzz')
  cuda_doubles = []
  if has_cuda
    subdir('tests/gpu')
  endif
  subdir('tests')
endif
