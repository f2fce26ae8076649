templates = []
foreach op : [
  'binary', 'bnorm', 'concat', 'conv', 'deconv', 'eltwise', 'gnorm', 'graph', 'ip', 'lnorm', 'lrn',
  'matmul', 'pool', 'prelu', 'reduction', 'reorder', 'resampling', 'rnn', 'sdpa', 'shuffle',
  'softmax', 'sum',
]
  templates += files(op + '.c')
endforeach

template_table = custom_target(
  input: templates,
  output: 'templates.inc',
  command: [find_program('../../scripts/embed-templates'), '@INPUT@'],
  depend_files: files('parts/offset.h', 'parts/post_ops.h', 'parts/types.h', 'parts/window.h'),
  capture: true,
)

# Nothing links to this. It shows the templates to the compiler's warnings and to the linters.
static_library(
  'templates', templates,
  c_args: cc.get_supported_arguments('-Wno-double-promotion'),
  include_directories: includes,
  override_options: ['optimization=0'],
)
