backend_sources = files('backend.c', 'module.c')

onednn_sources = files(
  'onednn/api.c',
  'onednn/attributes.c',
  'onednn/backend.c',
  'onednn/conversion.c',
  'onednn/descriptor.c',
  'onednn/deviations/deviations.c',
  'onednn/deviations/graph_deviations.c',
  'onednn/deviations/matmul_deviations.c',
  'onednn/deviations/suspect.c',
  'onednn/deviations/symptoms.c',
  'onednn/device.c',
  'onednn/device_memory.c',
  'onednn/dispatch.c',
  'onednn/graph/graph_api.c',
  'onednn/graph/graph_limits.c',
  'onednn/graph/graph_partitions.c',
  'onednn/graph/graph_plan.c',
  'onednn/limits/common.c',
  'onednn/limits/gpu.c',
  'onednn/limits/limits.c',
  'onednn/limits_elementwise.c',
  'onednn/limits_gpu_elementwise.c',
  'onednn/limits_gpu_products.c',
  'onednn/limits_groups.c',
  'onednn/limits_product_types.c',
  'onednn/limits_products.c',
  'onednn/offer.c',
  'onednn/packing.c',
  'onednn/plan.c',
  'onednn/primitives.c',
  'onednn/steps.c',
  'onednn/tag_order.c',
)

# Only this library is told where oneDNN's headers are.
onednn_backend = static_library(
  'onednn_backend', onednn_sources,
  c_args: onednn_include,
  include_directories: includes,
  dependencies: [system, deps['jansson']],
)
