#include "backend/onednn/export/spelling.h"

#include <inttypes.h>

#include "backend/onednn/graph/graph_api.h"
#include "base/literal.h"

// clang-format off
#define NAMED(name) {DNNL_ARG_##name, #name}
// clang-format on

static void add_tensor_argument(struct text *code, int id) {
    static const struct {
        int id;
        const char *name;
    } names[] = {
        NAMED(SRC),
        NAMED(SRC_1),
        NAMED(SRC_2),
        NAMED(DST),
        NAMED(WEIGHTS),
        NAMED(BIAS),
        NAMED(MEAN),
        NAMED(VARIANCE),
        NAMED(SCALE),
        NAMED(SHIFT),
        NAMED(DIFF_SRC),
        NAMED(DIFF_SRC_1),
        NAMED(DIFF_DST),
        NAMED(DIFF_BIAS),
        NAMED(DIFF_WEIGHTS),
        NAMED(DIFF_SCALE),
        NAMED(DIFF_SHIFT),
        NAMED(SCRATCHPAD),
        NAMED(WORKSPACE),
        NAMED(AUGRU_ATTENTION),
        NAMED(WEIGHTS_ITER),
        NAMED(WEIGHTS_PEEPHOLE),
        NAMED(WEIGHTS_PROJECTION),
        NAMED(DST_ITER),
        NAMED(DST_ITER_C),
        NAMED(DIFF_SRC_ITER_C),
        NAMED(DIFF_AUGRU_ATTENTION),
        NAMED(DIFF_WEIGHTS_ITER),
        NAMED(DIFF_WEIGHTS_PEEPHOLE),
        NAMED(DIFF_WEIGHTS_PROJECTION),
        NAMED(DIFF_DST_ITER),
        NAMED(DIFF_DST_ITER_C),
    };
    for (int i = 0; i < COUNT_OF(names); i++) {
        if (names[i].id == id) {
            text_printf(code, "DNNL_ARG_%s", names[i].name);
            return;
        }
    }
    text_printf(code, "%d", id);
}

void spelling_add_argument(struct text *code, int id) {
    const int post_op = id / DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE;
    const int tensor = id % DNNL_ARG_ATTR_SCALES;
    if (post_op)
        text_printf(code, "DNNL_ARG_ATTR_MULTIPLE_POST_OP(%d) | ", post_op - 1);
    text_add(code, id & DNNL_ARG_ATTR_SCALES ? "DNNL_ARG_ATTR_SCALES | " : "");
    text_add(code, id & DNNL_ARG_ATTR_ZERO_POINTS ? "DNNL_ARG_ATTR_ZERO_POINTS | " : "");
    text_add(code, id & DNNL_ARG_ATTR_POST_OP_DW ? "DNNL_ARG_ATTR_POST_OP_DW | " : "");
    if (tensor >= DNNL_ARG_MULTIPLE_SRC)
        text_printf(code,
                    tensor == id ? "DNNL_ARG_MULTIPLE_SRC + %d" : "(DNNL_ARG_MULTIPLE_SRC + %d)",
                    tensor - DNNL_ARG_MULTIPLE_SRC);
    else
        add_tensor_argument(code, tensor);
}

static void add_elements(struct text *code, enum parameter_kind kind, const void *list,
                         int64_t length) {
    text_add(code, length > 0 ? "{" : "{0");
    for (int64_t i = 0; i < length; i++) {
        text_add(code, i ? ", " : "");
        if (kind == KIND_FLOATS || kind == KIND_SPATIAL_FLOATS)
            literal_add_float(code, ((const float *)list)[i]);
        else if (kind == KIND_TRUTHS)
            text_printf(code, "%d", ((const uint8_t *)list)[i]);
        else if (((const int64_t *)list)[i] == DNNL_RUNTIME_DIM_VAL)
            text_add(code, "DNNL_RUNTIME_DIM_VAL");
        else
            text_printf(code, "%" PRId64, ((const int64_t *)list)[i]);
    }
    text_add(code, "}");
}

static void add_list(struct text *code, const char *type, const struct parameter *parameter,
                     int64_t length) {
    if (!parameter->value.pointer) {
        text_add(code, "NULL");
        return;
    }
    text_printf(code, "(%s)", type);
    add_elements(code, parameter->kind, parameter->value.pointer, length);
}

// The library knows the names of its own enumerators, without their prefix.
static void add_enumerator(struct text *code, const struct api *api, const char *prefix,
                           const char *naming_function, int64_t value) {
    const char *(*name_of)(int) = (const char *(*)(int))api_find(api, naming_function);
    if (name_of)
        text_printf(code, "%s%s", prefix, name_of((int)value));
    else
        text_printf(code, "%d", (int)value);
}

static void add_type(struct text *code, const struct api *api, int64_t value) {
    add_enumerator(code, api, value ? "dnnl_" : "dnnl_data_type_", "dnnl_dt2str", value);
}

static void add_normalization_flags(struct text *code, int64_t flags) {
    static const char *const names[] = {"use_global_stats", "use_scale",          "use_shift",
                                        "fuse_norm_relu",   "fuse_norm_add_relu", "rms_norm"};
    text_add(code, flags ? "" : "dnnl_normalization_flags_none");
    for (int bit = 0; bit < COUNT_OF(names); bit++) {
        if (flags >> bit & 1)
            text_printf(code, "dnnl_%s%s", names[bit], flags >> (bit + 1) ? " | " : "");
    }
    if (flags >> COUNT_OF(names))
        text_printf(code, "%" PRId64, flags >> COUNT_OF(names) << COUNT_OF(names));
}

void spelling_add_value(struct text *code, const struct api *api, const struct parameter *parameter,
                        struct list_lengths lengths) {
    const int64_t number = parameter->value.integer;
    switch (parameter->kind) {
    case KIND_ENGINE: text_add(code, "engine"); break;
    case KIND_ENGINE_KIND: text_add(code, "dnnl_cpu"); break;
    case KIND_DIMS: add_list(code, "dnnl_dims_t", parameter, lengths.counted); break;
    case KIND_SPATIAL: add_list(code, "dnnl_dims_t", parameter, lengths.spatial); break;
    case KIND_INTEGERS: add_list(code, "int64_t[]", parameter, lengths.counted); break;
    case KIND_FLOATS: add_list(code, "float[]", parameter, lengths.counted); break;
    case KIND_SPATIAL_FLOATS: add_list(code, "float[]", parameter, lengths.spatial); break;
    case KIND_TRUTHS: add_list(code, "uint8_t[]", parameter, lengths.counted); break;
    case KIND_STRING: literal_add_string(code, parameter->value.pointer); break;
    case KIND_FLOAT: literal_add_float(code, parameter->value.real); break;
    case KIND_ID:
    case KIND_LENGTH: text_printf(code, "%zu", parameter->value.size); break;
    case KIND_ARG: spelling_add_argument(code, (int)number); break;
    case KIND_TYPE: add_type(code, api, number); break;
    case KIND_TAG:
        add_enumerator(code, api, number == dnnl_format_tag_any ? "dnnl_format_tag_" : "dnnl_",
                       "dnnl_fmt_tag2str", number);
        break;
    case KIND_PROP: add_enumerator(code, api, "dnnl_", "dnnl_prop_kind2str", number); break;
    case KIND_ALG:
        if (number == ALGORITHM_INF_AS_ZERO)
            text_printf(code, "(dnnl_alg_kind_t)%#x /* inf_as_zero */", (unsigned)number);
        else
            add_enumerator(code, api, "dnnl_", "dnnl_alg_kind2str", number);
        break;
    case KIND_NORM_FLAGS: add_normalization_flags(code, number); break;
    case KIND_RNN_FLAGS:
        text_printf(code, "dnnl_rnn_flags_%s", number ? "diff_weights_overwrite" : "undef");
        break;
    case KIND_RNN_DIRECTION:
        add_enumerator(code, api, "dnnl_", "dnnl_rnn_direction2str", number);
        break;
    case KIND_FPMATH:
        add_enumerator(code, api, "dnnl_fpmath_mode_", "dnnl_fpmath_mode2str", number);
        break;
    case KIND_SCRATCHPAD:
        add_enumerator(code, api, "dnnl_scratchpad_mode_", "dnnl_scratchpad_mode2str", number);
        break;
    case KIND_ACCUMULATION:
        add_enumerator(code, api, "dnnl_accumulation_mode_", "dnnl_accumulation_mode2str", number);
        break;
    case KIND_OP_KIND:
        text_add(code, graph_api_kind_enumerator((dnnl_graph_op_kind_t)number));
        break;
    case KIND_OP_ATTR:
        text_printf(code, "dnnl_graph_op_attr_%s", graph_api_attribute_name((int)number));
        break;
    case KIND_POLICY:
        text_printf(code, "dnnl_graph_partition_policy_%s",
                    number == dnnl_graph_partition_policy_fusion ? "fusion" : "debug");
        break;
    default: text_printf(code, "%" PRId64, number);
    }
}

void spelling_add_logical(struct text *code, const struct api *api,
                          const dnnl_graph_logical_tensor_t *logical) {
    text_printf(code, "%s(%zu, ",
                logical->property == dnnl_graph_tensor_property_constant  ? "CONSTANT"
                : logical->property > dnnl_graph_tensor_property_constant ? "HOST_SCALAR"
                                                                          : "LOGICAL",
                logical->id);
    add_type(code, api, logical->data_type);
    text_printf(code, ", %d, .dims = ", logical->ndims);
    add_elements(code, KIND_DIMS, logical->dims, logical->ndims);
    text_add(code, ", .layout.strides = ");
    add_elements(code, KIND_DIMS, logical->layout.strides, logical->ndims);
    text_add(code, ")");
}
