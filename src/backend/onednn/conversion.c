#include "backend/onednn/conversion.h"

dnnl_status_t conversion_create(const struct device *device, dnnl_memory_t from, dnnl_memory_t to,
                                struct reorder *reorder) {
    const struct api *api = &device->api;
    const_dnnl_memory_desc_t descriptors[2] = {0};
    dnnl_primitive_desc_t primitive_desc = NULL;
    *reorder = (struct reorder){.arguments = {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}};
    api->memory_get_memory_desc(from, &descriptors[0]);
    api->memory_get_memory_desc(to, &descriptors[1]);
    dnnl_status_t status = api->reorder_primitive_desc_create(
        &primitive_desc, descriptors[0], device->engine, descriptors[1], device->engine, NULL);
    if (status != dnnl_success)
        return status;
    status = api->primitive_create(&reorder->primitive, primitive_desc);
    api->primitive_desc_destroy(primitive_desc);
    return status;
}

dnnl_status_t conversion_run(const struct device *device, const struct reorder *reorder) {
    return device->api.primitive_execute(reorder->primitive, device->stream, 2, reorder->arguments);
}
