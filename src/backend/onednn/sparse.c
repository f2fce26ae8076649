#include "backend/onednn/sparse.h"

#include "backend/onednn/descriptor.h"

static bool has_encoding(const struct api *api, enum encoding_kind kind) {
    return api->memory_create_v2 &&
           (kind == ENCODING_CSR   ? api->memory_desc_create_with_csr_encoding != NULL
            : kind == ENCODING_COO ? api->memory_desc_create_with_coo_encoding != NULL
                                   : api->memory_desc_create_with_packed_encoding != NULL);
}

bool sparse_describe(struct plan *plan, int place, struct outcome *outcome) {
    const struct device *device = plan->device;
    const struct api *api = &device->api;
    const struct argument *argument = &plan->signature->at[place];
    const enum encoding_kind kind = argument->encoding.kind;
    const int rank = (int)argument->shape.rank;
    const int64_t *dims = argument->shape.dims;
    const int64_t entries = encoding_entries(argument->encoding, shape_count(&argument->shape));
    const dnnl_data_type_t dtype = descriptor_dtype(argument->dtype);
    dnnl_memory_desc_t *descriptor = &plan->descriptors[place];
    if (!has_encoding(api, kind))
        return device_lacks(device, "such sparse encoding", outcome);
    if (argument->is_output)
        return outcome_skip(outcome, SKIP_LIBRARY_LIMIT, "a matmul's dst is always dense");
    if (argument->runtime_mask)
        return outcome_skip(outcome, SKIP_LIBRARY_LIMIT,
                            "a sparse tensor has no run-time dimensions");
    if (device->allocates)
        return outcome_skip(outcome, SKIP_OWN_LIMIT,
                            "--encoding is not supported on a GPU, or with --library-memory");
    const dnnl_status_t status =
        kind == ENCODING_CSR ? api->memory_desc_create_with_csr_encoding(
                                   descriptor, rank, dims, dtype, entries, dnnl_s32, dnnl_s32)
        : kind == ENCODING_COO
            ? api->memory_desc_create_with_coo_encoding(descriptor, rank, dims, dtype, entries,
                                                        dnnl_s32)
            : api->memory_desc_create_with_packed_encoding(descriptor, rank, dims, dtype, entries);
    return device_succeeded(device, status, "describe a sparse tensor", outcome);
}

bool sparse_bind(struct plan *plan, int place, void *memory, struct outcome *outcome) {
    const struct signature *signature = plan->signature;
    const struct argument *argument = &signature->at[place];
    if (argument->encoding.kind) {
        if (plan_memory(plan, place))
            return true;
        for (int i = 0; i < SPARSE_PARTS; i++)
            plan->sparse_parts[i] = DNNL_MEMORY_ALLOCATE;
    } else {
        plan->sparse_parts[argument->index % SPARSE_PARTS] = memory;
        if (argument->index % SPARSE_PARTS < SPARSE_PARTS - 1)
            return true;
        place = (int)(companions_whole_of(signature, argument) - signature->at);
    }
    const int id = plan_argument_id(plan, place);
    int slot = 0;
    while (slot < plan->bound_count && plan->bound[slot].arg != id)
        slot++;
    plan->bound[slot].arg = id;
    const dnnl_status_t status =
        device_memory_add_parts(&plan->memories, plan_settled_descriptor(plan, place), SPARSE_PARTS,
                                plan->sparse_parts, &plan->bound[slot].memory);
    plan->bound_count += status == dnnl_success && slot == plan->bound_count;
    return device_succeeded(plan->device, status, "wrap a sparse tensor", outcome);
}
