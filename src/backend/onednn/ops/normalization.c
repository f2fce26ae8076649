#include "backend/onednn/ops/normalization.h"

enum { RMS_FLAG = 0x20 }; // which older headers lack

unsigned normalization_flags(const struct problem *problem) {
    return (norm_has(problem, NORM_GIVEN_STATISTICS) ? dnnl_use_global_stats : 0U) |
           (norm_has(problem, NORM_SCALE) ? dnnl_use_scale : 0U) |
           (norm_has(problem, NORM_SHIFT) ? dnnl_use_shift : 0U) |
           (norm_has(problem, NORM_RMS) ? RMS_FLAG : 0U) |
           (norm_has(problem, NORM_RELU) ? dnnl_fuse_norm_relu : 0U) |
           (norm_has(problem, NORM_ADD_RELU) ? dnnl_fuse_norm_add_relu : 0U);
}

int normalization_argument_id(const struct argument *argument) {
    static const struct {
        const char *port;
        int id;
    } ids[] = {
        {PORT_MEAN, DNNL_ARG_MEAN},
        {PORT_VARIANCE, DNNL_ARG_VARIANCE},
        {PORT_GAMMA, DNNL_ARG_SCALE},
        {PORT_BETA, DNNL_ARG_SHIFT},
        {PORT_DIFF_GAMMA, DNNL_ARG_DIFF_SCALE},
        {PORT_DIFF_BETA, DNNL_ARG_DIFF_SHIFT},
        {PORT_DIFF_SRC1, DNNL_ARG_DIFF_SRC_1},
    };
    const int row = names_find(NAMES_IN(ids, port), argument->port->name);
    return row < 0 ? 0 : ids[row].id;
}

bool normalization_direction_fits(const struct refusal *refusal) {
    return !normalization_lacks_gradients(refusal->problem) ||
           UNSUPPORTED(refusal, "%s has no BWD_D with a scale or a shift; use BWD_DW",
                       refusal->problem->op->name);
}

bool normalization_knows_layout(const struct refusal *refusal) {
    return !argument_is_free(signature_get(refusal->signature, PORT_SRC, 0)) ||
           INVALID(refusal, "%s needs the layout of src, so its tag cannot be any",
                   refusal->problem->op->name);
}

bool normalization_scales_have_int8(const struct refusal *refusal) {
    return quantization_is_empty(&refusal->problem->scales) || is_in(refusal->src, INT8) ||
           is_in(refusal->dst, INT8) ||
           UNSUPPORTED(refusal, "%s takes scales only with an int8 src or dst",
                       refusal->problem->op->name);
}
