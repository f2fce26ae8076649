#include "ops/sdpa/sdpa.h"

#include <inttypes.h>
#include <omp.h>

#include "base/number.h"
#include "ops/sdpa/backward.h"
#include "ops/sdpa/forward.h"
#include "ops/sdpa/mistakes.h"
#include "problem/description.h"
#include "problem/work.h"

static const char *const tensor_ports[SDPA_TENSORS] = {PORT_QUERY, PORT_KEY, PORT_VALUE, PORT_DST};

static bool is_plain_float(enum dtype dtype) {
    return dtype == DTYPE_F32 || dtype == DTYPE_BF16 || dtype == DTYPE_F16;
}

static const char *first_unsupported_attribute(const struct problem *problem) {
    const enum accumulation mode = problem->accumulation;
    return problem->post_ops.count                               ? "--attr-post-ops"
           : problem->dropout.probability > 0                    ? "--attr-dropout"
           : problem->rounding.stochastic                        ? "--attr-rounding-mode"
           : !quantization_is_empty(&problem->reductions)        ? "--attr-precomputed-reductions"
           : mode != ACCUMULATE_STRICT && mode != ACCUMULATE_F32 ? "--attr-acc-mode"
                                                                 : NULL;
}

static bool is_unsupported(const struct problem *problem, struct outcome *outcome) {
    const char *attribute = first_unsupported_attribute(problem);
    if (attribute)
        return !outcome_skip(outcome, SKIP_OWN_LIMIT, "attention with %s is not supported",
                             attribute);
    for (enum sdpa_tensor tensor = 0; tensor < SDPA_TENSORS; tensor++) {
        const enum dtype dtype = sdpa_params(problem)->dtypes[tensor];
        const bool is_compressed = (dtype_is_integer(dtype) && dtype != DTYPE_S32) ||
                                   dtype == DTYPE_F8_E5M2 || dtype == DTYPE_F8_E4M3;
        if (!is_plain_float(dtype) &&
            !(is_compressed && tensor != SDPA_QUERY && tensor != SDPA_DST))
            return !outcome_skip(outcome, SKIP_OWN_LIMIT,
                                 "attention whose %s is %s is not supported", tensor_ports[tensor],
                                 dtype_name(dtype));
    }
    return sdpa_backward_is_unsupported(problem, outcome);
}

static struct argument *add_dense(struct signature *signature, const char *port, enum use use,
                                  enum dtype dtype, const struct shape *shape,
                                  struct error *error) {
    struct argument *argument = signature_add(signature, port, use, dtype, shape);
    return signature_set_layout(argument, &(struct tag){"abx"}, NULL, error) ? argument : NULL;
}

// Adds one of the four main tensors, or its gradient, which has the same type and layout.
static bool add_main(const struct problem *problem, struct signature *signature, const char *port,
                     enum use use, enum sdpa_tensor tensor, struct error *error) {
    const struct sdpa_params *params = sdpa_params(problem);
    const struct shape shape = sdpa_shape(problem, tensor);
    const struct tag *tag = tensor == SDPA_DST ? &problem->tags[MAIN_DST] : &params->tags[tensor];
    if (params->strides[tensor].rank && !tag_is_any(tag) && strcmp(tag->text, "abx") != 0)
        return FAIL(error, "%s has both a tag and --strides; give one", port);
    // Kernels write a key's gradient in one piece, and have only a slow path for the descriptor's
    // order.
    static const struct tag by_key = {"abdc"};
    if (port_is(port, PORT_DIFF_KEY) && !params->strides[tensor].rank &&
        (tag_is_any(tag) || strcmp(tag->text, "abx") == 0))
        tag = &by_key;
    return signature_set_layout(signature_add(signature, port, use, params->dtypes[tensor], &shape),
                                tag, &params->strides[tensor], error);
}

static bool add_quantization(const struct problem *problem, struct signature *signature,
                             const char *port, const struct quantization_entry *entry,
                             enum sdpa_tensor tensor, struct error *error) {
    if (!entry->mask.policy)
        return true;
    const char *name = tensor_ports[tensor];
    const enum dtype dtype = sdpa_params(problem)->dtypes[tensor];
    const struct shape whole = sdpa_shape(problem, tensor);
    const int mask = mask_bits(entry->mask, SDPA_RANK, 8, 12);
    if (dtype_is_integer(entry->dtype) ? !dtype_is_integer(dtype) : is_plain_float(dtype))
        return FAIL(error, "a %s in %s takes no %s; --dt gives the types", name, dtype_name(dtype),
                    dtype_is_integer(entry->dtype) ? "zero point" : "scale");
    if (mask >> SDPA_RANK || mask_is_dynamic(entry->mask))
        return FAIL(error, "%s: the mask must name some of the %s's four dimensions", port, name);
    struct shape shape = shape_masked(&whole, mask);
    for (int axis = 2; entry->groups[0] && axis < SDPA_RANK; axis++) {
        const int64_t group = mask >> axis & 1 ? entry->groups[axis - 2] : 1;
        if (shape.dims[axis] % group)
            return FAIL(
                error, "%s: dimension %d is %" PRId64 ", which groups of %" PRId64 " do not divide",
                port, axis, shape.dims[axis], group);
        shape.dims[axis] /= group;
    }
    struct argument *argument = add_dense(signature, port, USE_READ, entry->dtype, &shape, error);
    if (argument) {
        argument->mask = mask;
        argument->quantization = *entry;
    }
    return argument;
}

static bool add_stored(const struct problem *problem, struct signature *signature,
                       enum sdpa_tensor tensor, struct error *error) {
    const struct sdpa_params *params = sdpa_params(problem);
    const bool is_key = tensor == SDPA_KEY;
    return add_quantization(problem, signature, is_key ? PORT_KEY_SCALE : PORT_VALUE_SCALE,
                            &params->scales[tensor], tensor, error) &&
           add_quantization(problem, signature,
                            is_key ? PORT_KEY_ZERO_POINT : PORT_VALUE_ZERO_POINT,
                            &params->zero_points[tensor], tensor, error) &&
           add_main(problem, signature, tensor_ports[tensor], USE_READ, tensor, error);
}

// The test data of each input follows from those before it, so the query comes last.
static bool add_inputs(const struct problem *problem, struct signature *signature,
                       struct error *error) {
    const struct sdpa_params *params = sdpa_params(problem);
    const struct shape mask = sdpa_geometry(problem).mask_shape;
    const bool selects = params->mask == SDPA_MASK_SELECT;
    if (!is_plain_float(params->scores_dtype))
        return FAIL(error, "--scores-dt is f32, bf16 or f16");
    if (mask.rank && !selects && !is_plain_float(params->mask_dtype))
        return FAIL(error, "--mdt is f32, bf16 or f16; --mask=select takes booleans");
    return add_stored(problem, signature, SDPA_KEY, error) &&
           add_stored(problem, signature, SDPA_VALUE, error) &&
           (!mask.rank || add_dense(signature, PORT_MASK, USE_READ,
                                    selects ? DTYPE_U8 : params->mask_dtype, &mask, error)) &&
           (params->scale == SDPA_SCALE_NONE ||
            add_dense(signature, PORT_SCORE_SCALE, USE_READ, params->scores_dtype,
                      &(struct shape){1, {1}}, error)) &&
           add_main(problem, signature, PORT_QUERY, USE_READ, SDPA_QUERY, error);
}

static double count_scores(const struct sdpa_geometry *geometry) {
    return (double)geometry->batch * (double)geometry->heads * (double)geometry->queries *
           (double)geometry->keys;
}

static bool declare(const struct problem *problem, struct signature *signature,
                    struct error *error) {
    if (!op_has_direction(problem, error))
        return false;
    if (is_unsupported(problem, &(struct outcome){0}))
        return true;
    const struct sdpa_geometry geometry = sdpa_geometry(problem);
    const struct shape rows = {SDPA_RANK, {geometry.batch, geometry.heads, geometry.queries, 1}};
    const enum use result = problem_is_forward(problem) ? USE_WRITTEN : USE_READ;

    if (!add_inputs(problem, signature, error) ||
        !add_main(problem, signature, PORT_DST, result, SDPA_DST, error) ||
        (problem->direction != FWD_I &&
         !add_dense(signature, PORT_STATS, result, DTYPE_F32, &rows, error)))
        return false;
    if (problem_checks(problem))
        signature->inner_bytes = omp_get_max_threads() * forward_tile_bytes(&geometry);
    return problem_is_forward(problem) ||
           (add_main(problem, signature, PORT_DIFF_DST, USE_READ, SDPA_DST, error) &&
            add_main(problem, signature, PORT_DIFF_QUERY, USE_WRITTEN, SDPA_QUERY, error) &&
            add_main(problem, signature, PORT_DIFF_KEY, USE_WRITTEN, SDPA_KEY, error) &&
            add_main(problem, signature, PORT_DIFF_VALUE, USE_WRITTEN, SDPA_VALUE, error));
}

// benchdnn halves the count under any causal mask, and takes a backward pass for five products.
static double count_operations(const struct problem *problem) {
    const struct sdpa_geometry geometry = sdpa_geometry(problem);
    return count_scores(&geometry) * (double)(geometry.head_size + geometry.value_size) *
           (geometry.is_causal ? 1 : 2) * (problem_is_forward(problem) ? 1 : 2.5);
}

static void name_axes(const struct argument *output, const char *names[MAX_RANK]) {
    const bool is_key = argument_is(output, PORT_DIFF_KEY);
    names[0] = "batch";
    names[1] = "head";
    names[2] = is_key ? "column" : argument_is(output, PORT_DIFF_VALUE) ? "key" : "query";
    names[3] = is_key ? "key" : "column";
}

// A buffer that benchdnn has a name for gets that name.
static void normalize(struct problem *problem, UNUSED struct error *warning) {
    struct sdpa_params *params = MUTABLE_PARAMS_OF(problem, sdpa_params);
    if (params->mask != SDPA_MASK_BUFFER || (params->mask_dims != 8 && params->mask_dims != 12))
        return;
    params->mask = params->mask_dims == 8 ? SDPA_MASK_BUFFER_1D : SDPA_MASK_BUFFER_2D;
    params->mask_dims = sdpa_params(op_defaults(problem->op))->mask_dims;
}

// The parts are the quantisation of the key and of the value, their zero points, and their masks.
static bool simplify(struct problem *problem, int index) {
    struct sdpa_params *params = MUTABLE_PARAMS_OF(problem, sdpa_params);
    const enum sdpa_tensor tensor = index % 2 ? SDPA_VALUE : SDPA_KEY;
    if (index < 4)
        params->zero_points[tensor] = (struct quantization_entry){0};
    if (index < 2) {
        params->scales[tensor] = (struct quantization_entry){0};
        params->dtypes[tensor] = params->dtypes[SDPA_QUERY];
    } else if (index >= 4 && !mask_is_single(params->scales[tensor].mask)) {
        params->scales[tensor] = (struct quantization_entry){{POLICY_COMMON}, DTYPE_F32, 0.125};
    }
    return index < 6;
}

static void describe(const struct problem *problem, const struct signature *signature,
                     struct description *description) {
    description_waive(description, "fuse");
    if (!signature_get(signature, PORT_MASK, 0) || sdpa_params(problem)->mask == SDPA_MASK_SELECT)
        description_waive(description, "mdt");
    description_add_feature(description, "gqa", sdpa_geometry(problem).group > 1);
    description_add_feature(description, "statistics",
                            problem_is_forward(problem) && signature_get(signature, PORT_STATS, 0));
}

static const struct port ports[] = {
    {PORT_QUERY, "the queries", PORT_IS_MAIN},
    {PORT_KEY, "the keys, transposed", PORT_IS_MAIN},
    {PORT_VALUE, "the values", PORT_IS_MAIN},
    {PORT_MASK, "what is added to the scaled scores; with --mask=select, 0 where a key is hidden"},
    {PORT_SCORE_SCALE, "the factor of the scores; with --scale=div, their divisor",
     PORT_IS_DERIVED},
    {PORT_KEY_SCALE, "the scales of quantised keys", PORT_HOLDS_SCALES},
    {PORT_KEY_ZERO_POINT, "their zero points", PORT_HOLDS_ZERO_POINTS},
    {PORT_VALUE_SCALE, "the scales of quantised values", PORT_HOLDS_SCALES},
    {PORT_VALUE_ZERO_POINT, "their zero points", PORT_HOLDS_ZERO_POINTS},
    {PORT_DST, "the result; an input of the gradient", PORT_IS_DERIVED},
    {PORT_STATS, "the logarithm of each query's sum of exponentials; an input of the gradient",
     PORT_IS_DERIVED},
    {PORT_DIFF_DST, "the gradient of dst"},
    {PORT_DIFF_QUERY, "the gradient of the queries"},
    {PORT_DIFF_KEY, "the gradient of the keys"},
    {PORT_DIFF_VALUE, "the gradient of the values"},
    {0},
};

// A causal mask may hide far more or less than half of the scores. A backward pass has three
// products over the head's size and two over the value's, and can do without dst.
static void trim_work(const struct problem *problem, const struct signature *signature,
                      struct work *work) {
    const struct sdpa_params *params = sdpa_params(problem);
    const struct sdpa_geometry geometry = sdpa_geometry(problem);
    const bool is_forward = problem_is_forward(problem);
    double scores = 0;
    double seeing_queries = 0;
    int64_t seen_keys = 0;
    for (int64_t query = 0; query < geometry.queries; query++) {
        seen_keys = geometry.is_causal
                        ? number_max(0, number_min(query + geometry.diagonal + 1, geometry.keys))
                        : geometry.keys;
        scores += (double)seen_keys;
        seeing_queries += seen_keys > 0;
    }
    work->operations = 2 * scores * (double)geometry.batch * (double)geometry.heads *
                       (double)((is_forward ? 1 : 3) * geometry.head_size +
                                (is_forward ? 1 : 2) * geometry.value_size);
    work_multiply(work, params->dtypes[SDPA_QUERY], sdpa_product_dtype(params, SDPA_KEY));
    work_multiply(work, sdpa_product_dtype(params, SDPA_VALUE),
                  sdpa_product_dtype(params, SDPA_VALUE));
    static const char *const by_key[] = {PORT_KEY,   PORT_KEY_SCALE,   PORT_KEY_ZERO_POINT,
                                         PORT_VALUE, PORT_VALUE_SCALE, PORT_VALUE_ZERO_POINT};
    for (int i = 0; i < COUNT_OF(by_key); i++)
        work_read_share(work, signature, by_key[i],
                        (double)seen_keys / (double)number_max(geometry.keys, 1));
    const double query_share = seeing_queries / (double)number_max(geometry.queries, 1);
    work_read_share(work, signature, PORT_QUERY, query_share);
    work_read_share(work, signature, PORT_DIFF_DST, query_share);
    work_read_share(work, signature, PORT_DST, 0);
}

const struct op sdpa_op = {
    .name = "sdpa",
    .summary = "scaled dot-product attention, with shapes as QUERY:KEY:VALUE",
    .example = "1x8x32x64:1x2x64x48:1x2x48x64",
    .csv_columns = "%sdt%,%stag%,%dtag%",
    .ports = ports,
    .options = sdpa_options,
    .params = PARAMS(sdpa_params),
    .syntax = &sdpa_syntax,
    .declare = declare,
    .describe = describe,
    .is_unsupported = is_unsupported,
    .normalize = normalize,
    .name_axes = name_axes,
    .choose_data = sdpa_choose_data,
    .reference = sdpa_reference,
    .random_case = sdpa_random_case,
    .random_gradient = sdpa_random_gradient,
    .live_share = sdpa_backward_live_share,
    .operations = count_operations,
    .suggest = sdpa_suggest,
    .simplify = simplify,
    .log_names = {"sdpa"},
    .from_log = sdpa_from_log,
    .mistakes = sdpa_mistakes,
    .trim_work = trim_work,
};
