// Matrix multiplication: dst[b, m, n] = sum of src[b, m, k] * wei[b, k, n], with batches broadcast.
#include "ops/matmul/matmul.h"

#include "base/number.h"
#include "base/vector.h"
#include "data/edges.h"
#include "data/products.h"
#include "data/ties.h"
#include "log/assumption.h"
#include "log/record.h"
#include "log/tensors.h"
#include "log/translation.h"
#include "ops/common/axes.h"
#include "ops/common/changes.h"
#include "ops/common/descriptions.h"
#include "ops/common/live_share.h"
#include "ops/matmul/random.h"
#include "ops/matmul/syntax.h"
#include "problem/editor.h"
#include "problem/framework.h"
#include "problem/op.h"
#include "problem/option_types.h"
#include "ref/product.h"
#include "ref/propagation.h"
#include "ref/references.h"

// Dst has the run-time dimensions of src's rows, the weights' columns, and either's batches.
static void mark_runtime_dims(const struct problem *problem, struct signature *signature) {
    const int *masks = matmul_params(problem)->runtime_masks;
    const int columns = 1 << (problem->shapes[0].rank - 1);
    const int rows = columns / 2;
    const int dst = ((masks[0] | masks[1]) & (rows - 1)) | (masks[0] & rows) | (masks[1] & columns);
    for (int i = 0; i < signature->count; i++) {
        struct argument *argument = &signature->at[i];
        argument->runtime_mask = argument_is(argument, PORT_SRC)   ? masks[0]
                                 : argument_is(argument, PORT_WEI) ? masks[1]
                                 : argument_is(argument, PORT_DST) ? dst
                                                                   : dst & problem->bias_mask;
        struct error ignored;
        if (argument_is(argument, PORT_BIAS) && dst)
            tag_resolve(&(struct tag){"abx"}, (int)argument->shape.rank, &argument->tag, &ignored);
    }
}

static bool declare(const struct problem *problem, struct signature *signature,
                    struct error *error) {
    struct shape dst;
    if (!matmul_find_dst_shape(problem, &dst, error) ||
        !signature_add_main(signature, problem, PORT_SRC, USE_READ, MAIN_SRC, &problem->shapes[0],
                            error) ||
        !signature_add_main(signature, problem, PORT_WEI, USE_READ, MAIN_WEI, &problem->shapes[1],
                            error) ||
        !signature_add_main(signature, problem, PORT_DST, USE_WRITTEN, MAIN_DST, &dst, error))
        return false;
    if (problem->bias_dtype) {
        const struct shape bias = shape_masked(&dst, problem->bias_mask);
        signature_add(signature, PORT_BIAS, USE_READ, problem->bias_dtype, &bias);
    }
    mark_runtime_dims(problem, signature);
    struct policy_masks masks;
    for (int i = 0; i < QUANTIZED_COUNT; i++) {
        masks.per_oc[i] = 1 << (dst.rank - 1);
        masks.per_ocic[i] = 3 << (dst.rank - 2);
    }
    return signature_add_attributes(signature, problem, &masks, error);
}

static int64_t depth_of(const struct problem *problem) {
    return problem->shapes[0].dims[problem->shapes[0].rank - 1];
}

static double operations(const struct problem *problem) {
    const struct shape dst = matmul_dst_shape(problem);
    return 2 * (double)shape_count(&dst) * (double)depth_of(problem);
}

static struct summation summation(const struct problem *problem) {
    const struct shape *wei = &problem->shapes[1];
    return (struct summation){PORT_SRC,
                              PORT_WEI,
                              (double)depth_of(problem),
                              depth_of(problem),
                              wei->dims[wei->rank - 1],
                              (int)wei->rank - 1,
                              (int)wei->rank - 1};
}

// A second operand with a batch is an activation, such as the keys of attention.
static unsigned quantizable(const struct problem *problem) {
    const struct shape *wei = &problem->shapes[1];
    return wei->rank < 2 || shape_count_between(wei, 0, wei->rank - 2) != 1
               ? 0
               : QUANTIZES_SRC_AND_WEIGHTS | QUANTIZES_WEIGHTS_ALONE | QUANTIZES_WITH_ZERO_POINTS;
}

static void name_axes(const struct argument *output, const char *names[MAX_RANK]) {
    const int64_t rank = output->shape.rank;
    for (int axis = 0; axis < rank; axis++)
        names[axis] = axis == rank - 1 ? "column" : axis == rank - 2 ? "row" : "batch item";
}

static void set_batch_strides(const struct shape *shape, struct factor *factor) {
    for (int axis = 0; axis < shape->rank - 2; axis++)
        factor->batch_strides[axis] =
            shape->dims[axis] == 1 ? 0 : shape_count_between(shape, axis + 1, shape->rank);
}

static bool reference(const struct operands *operands, struct references *references) {
    const struct problem *problem = operands->problem;
    const struct shape dst = matmul_dst_shape(problem);
    const int rank = (int)dst.rank;
    struct product product = {
        .contraction =
            contraction_of_matrices(dst.dims[rank - 2], dst.dims[rank - 1], depth_of(problem)),
        .left.port = PORT_SRC,
        .right.port = PORT_WEI,
        .output = PORT_DST,
        .bias_view = shape_masked(&dst, problem->bias_mask),
    };
    product.contraction.batch = dst;
    product.contraction.batch.rank -= 2;
    set_batch_strides(&problem->shapes[0], &product.contraction.left);
    set_batch_strides(&problem->shapes[1], &product.contraction.right);
    for (int axis = 0; axis < rank; axis++) {
        product.left.output_axis[axis] = axis == rank - 1 ? -1 : axis;
        product.right.output_axis[axis] = axis == rank - 2 ? -1 : axis;
    }
    return product_build(&product, operands, references_add(references, PORT_DST, 0));
}

// A row of a sparse src, or a column of sparse weights, may have nothing stored.
static double live_share(const struct problem *problem, const struct signature *signature,
                         const struct argument *output) {
    double share = live_share_of_sums(problem, signature, output);
    for (int i = MAIN_SRC; i <= MAIN_WEI; i++) {
        const int64_t count = shape_count(&problem->shapes[i]);
        if (problem->encodings[i].kind && count)
            share *= lesser(1, (double)encoding_entries(problem->encodings[i], count) *
                                   (double)depth_of(problem) / (double)count);
    }
    return share;
}

static void normalize(struct problem *problem, struct error *warning) {
    const int rank = (int)problem->shapes[0].rank;
    if (problem->bias_dtype && problem->bias_mask >> rank)
        error_set(warning,
                  "--bia_mask=%d has bits beyond the %d dimensions of dst, which have no effect",
                  problem->bias_mask, rank);
}

// What a framework does not know of a matmul beforehand is its number of rows.
static void assume_at_packing(struct problem *packing) {
    *MUTABLE_PARAMS_OF(packing, matmul_params) = (struct matmul_params){0};
    if (packing->prepack_minibatch)
        packing->shapes[0].dims[packing->shapes[0].rank - 2] = packing->prepack_minibatch;
}

// The log has a sparse tensor's encoding, and not how much of it is stored.
static bool take_tensors(struct translation *work) {
    const struct logged_tensor *logged[] = {work->main[MAIN_SRC], work->main[MAIN_WEI]};
    struct logged_tensor taken[] = {*logged[MAIN_SRC], *logged[MAIN_WEI]};
    char encodings[64];
    text_format(encodings, sizeof encodings, "%.20s:%.20s:", taken[MAIN_SRC].encoding,
                taken[MAIN_WEI].encoding);
    for (int i = 0; i < COUNT_OF(taken); i++) {
        if (*taken[i].encoding)
            translation_assume(work, ASSUMED_SPARSITY);
        taken[i].was_any |= *taken[i].encoding != '\0';
        work->main[i] = &taken[i];
    }
    const bool ok = translation_take_product(work, false);
    memcpy(work->main, logged, sizeof logged);
    return ok && translation_set(work, "encoding", encodings);
}

static bool from_log(struct translation *work) {
    struct problem *problem = &work->problem;
    const struct logged_tensor *bias = tensors_find(&work->tensors, "bia", 0);
    if (strcmp(work->record->fields[FIELD_PRIMITIVE], "gemm_api") == 0)
        translation_assume(work, ASSUMED_MATMUL);
    if (!translation_find_product(work) || !translation_set_sizes(work) || !take_tensors(work) ||
        !translation_set(work, "runtime_dims_masks",
                         translation_auxiliary(work, "runtime_dims_masks:").text))
        return false;
    if (!bias)
        return true;
    problem->bias_mask = bias->mask < 0 ? 1 << (problem->shapes[0].rank - 1) : bias->mask;
    if (bias->mask < 0)
        translation_assume(work, ASSUMED_BIAS_MASK);
    // The log's mask has no bit for a size of 1. If N came only at run time, kernels need that bit.
    const int last = (int)problem->shapes[1].rank - 1;
    if (last > 0 && problem->shapes[1].dims[last] == 1)
        problem->bias_mask |= matmul_params(problem)->runtime_masks[1] & 1 << last;
    return true;
}

static void round_matrices(struct editor *editor, int64_t multiple, bool inputs, bool outputs) {
    struct shape *shapes = editor_edit(editor)->shapes;
    const int64_t last = shapes[1].rank - 1;
    shapes[0].dims[last] = shapes[1].dims[last - 1] =
        number_round_up(shapes[0].dims[last], inputs ? multiple : 1);
    shapes[1].dims[last] = number_round_up(shapes[1].dims[last], outputs ? multiple : 1);
    editor_offer(editor, EFFECT_PADDED, FAMILY_CHANNELS, "K and N rounded up to %lld and %lld",
                 (long long)shapes[0].dims[last], (long long)shapes[1].dims[last]);
}

static void suggest(struct editor *editor) {
    editor_offer_option(editor, "runtime_dims_masks", "", EFFECT_NONE,
                        "all sizes known at creation");
    changes_round_channels(editor, round_matrices);
    changes_expand_broadcast(editor, editor->original->shapes[0].rank - 2);
}

// The usual bias has a value for each column, whatever the rank.
static void describe(const struct problem *problem, const struct signature *signature,
                     struct description *description) {
    const struct shape *shapes = problem->shapes;
    const int rank = (int)shapes[0].rank;
    bool broadcasts = false;
    for (int axis = 0; axis < rank - 2; axis++)
        broadcasts = broadcasts || shapes[0].dims[axis] != shapes[1].dims[axis];
    describe_matrices(problem, signature, description);
    description_add_feature(description, "broadcast", broadcasts);
    if (rank > 2 && problem_is_sparse(problem))
        description->undefined = "a batch of sparse matrices";
    description_waive(description, "runtime_dims_masks");
    description_set_need(description, "bia_mask",
                         !problem->bias_dtype                    ? FEATURE_ABSENT
                         : problem->bias_mask == 1 << (rank - 1) ? FEATURE_USUAL
                                                                 : FEATURE_CLAIMED);
}

static const struct option runtime_masks_option = {
    "runtime_dims_masks",
    NULL,
    "SRC:WEI",
    "the dimensions that the library learns only at execution, as bits",
    "0:0",
    SCOPE_PROBLEM,
    true,
    PARAMS_FIELD(mask_pair, matmul_params, runtime_masks),
    .after = OPTION_STRIDES};

static const struct port ports[] = {
    {PORT_SRC, "the left matrices"},
    {PORT_WEI, "the right matrices"},
    {PORT_BIAS, "the bias", PORT_IS_BROADCAST},
    {PORT_DST, "the result"},
    {0},
};

static const struct op_option options[] = {
    {OPTION_DT},       {OPTION_STAG},    {OPTION_WTAG},      {OPTION_DTAG},
    {OPTION_ENCODING}, {OPTION_GROUPED}, {OPTION_STRIDES},   {.own = &runtime_masks_option},
    OP_ATTRIBUTES,     {OPTION_BIAS_DT}, {OPTION_BIAS_MASK}, FRAMEWORK_OPTIONS,
    {OPTION_NONE},
};

const struct op matmul_op = {
    .name = "matmul",
    .summary = "matrix multiplication, with batches",
    .example = "64x256:256x32",
    .csv_columns = "%sdt%,%stag%,%wtag%,%dtag%",
    .ports = ports,
    .options = options,
    .syntax = &matmul_syntax,
    .declare = declare,
    .describe = describe,
    .from_node = matmul_from_node,
    .operations = operations,
    .summation = summation,
    .quantizable = quantizable,
    .name_axes = name_axes,
    .choose_data = products_choose_data,
    .choose_ties = ties_aim_products,
    .choose_edges = edges_choose_products,
    .random_case = matmul_random_case,
    .extra_random_shares = 11,
    .reference = reference,
    .propagate = propagate_products,
    .params = PARAMS(matmul_params),
    .log_names = {"matmul", "gemm_api"},
    .normalize = normalize,
    .live_share = live_share,
    .assume_at_packing = assume_at_packing,
    .from_log = from_log,
    .suggest = suggest,
};
