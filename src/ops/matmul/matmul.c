// Matrix multiplication: dst[b, m, n] = sum of src[b, m, k] * wei[b, k, n], with batches broadcast.
#include <inttypes.h>

#include "data/products.h"
#include "ops/axes.h"
#include "ops/matmul/random.h"
#include "problem/framework.h"
#include "problem/op.h"
#include "ref/product.h"
#include "ref/references.h"

static bool find_dst_shape(const struct problem *problem, struct shape *dst, struct error *error) {
    const struct shape *src = &problem->shapes[0];
    const struct shape *wei = &problem->shapes[1];
    const int64_t rank = src->rank;
    *dst = *src;
    if (rank != wei->rank)
        return FAIL(error,
                    "src has %" PRId64 " dimensions but weights have %" PRId64
                    "; a batch dimension that is broadcast is written as 1",
                    rank, wei->rank);
    if (rank < 2)
        return FAIL(error, "a matrix has at least two dimensions, as in MxK:KxN");
    if (src->dims[rank - 1] != wei->dims[rank - 2])
        return FAIL(error, "K is %" PRId64 " in src but %" PRId64 " in weights",
                    src->dims[rank - 1], wei->dims[rank - 2]);
    dst->dims[rank - 1] = wei->dims[rank - 1];
    return op_broadcast(dst, wei, rank - 2, "batch dimension", "weights", error);
}

static struct shape dst_shape(const struct problem *problem) {
    struct shape dst;
    struct error ignored;
    find_dst_shape(problem, &dst, &ignored);
    return dst;
}

static bool parse_sizes(char *text, struct problem *problem, struct error *error) {
    if (!shape_parse(text_next_field(&text, ':'), &problem->shapes[0], error))
        return FAIL_IN(error, "src");
    if (!text)
        return FAIL(error, "the weights' sizes are missing, as in MxK:KxN");
    if (!shape_parse(text_next_field(&text, ':'), &problem->shapes[1], error))
        return FAIL_IN(error, "weights");
    if (!text)
        return true;

    struct shape given;
    struct shape implied;
    if (!shape_parse(text, &given, error))
        return FAIL_IN(error, "dst");
    return find_dst_shape(problem, &implied, error) &&
           (shape_equal(&given, &implied) ||
            FAIL(error, "dst is %s, but src and weights make it %s", text,
                 shape_text(&implied).text));
}

// The rank less 1; M, N and K; then, from the innermost batch axis outward, its size and 1 or 2 for
// whether src and weights are broadcast along it.
static int get_sizes(const struct problem *problem, int64_t sizes[MAX_SIZES]) {
    const struct shape dst = dst_shape(problem);
    int count = 0;
    sizes[count++] = dst.rank - 1;
    sizes[count++] = dst.dims[dst.rank - 2];
    sizes[count++] = dst.dims[dst.rank - 1];
    sizes[count++] = problem->shapes[0].dims[dst.rank - 1];
    for (int64_t axis = dst.rank - 3; axis >= 0; axis--) {
        sizes[count++] = dst.dims[axis];
        sizes[count++] = 1 + (problem->shapes[0].dims[axis] > 1);
        sizes[count++] = 1 + (problem->shapes[1].dims[axis] > 1);
    }
    return count;
}

static void set_sizes(struct problem *problem, const int64_t sizes[MAX_SIZES]) {
    const int64_t rank = sizes[0] + 1;
    problem->bias_mask >>= problem->bias_dtype ? (int)(problem->shapes[0].rank - rank) : 0;
    for (int i = 0; i < 2; i++) {
        struct shape *shape = &problem->shapes[i];
        *shape = (struct shape){.rank = rank};
        shape->dims[rank - 2] = sizes[i ? 3 : 1];
        shape->dims[rank - 1] = sizes[i ? 2 : 3];
        const int64_t *batch = sizes + 4;
        for (int64_t axis = rank - 3; axis >= 0; axis--, batch += 3)
            shape->dims[axis] = batch[1 + i] > 1 ? batch[0] : 1;
    }
}

static const struct syntax syntax = {parse_sizes, syntax_print_shapes, get_sizes, set_sizes};

// Dst has the run-time dimensions of src's rows, the weights' columns, and either's batches.
static void mark_runtime_dims(const struct problem *problem, struct signature *signature) {
    const int *masks = problem->runtime_masks;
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
    if (!find_dst_shape(problem, &dst, error) ||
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
    const struct shape dst = dst_shape(problem);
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
    const struct shape dst = dst_shape(problem);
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

static const struct port ports[] = {
    {PORT_SRC, "the left matrices"},
    {PORT_WEI, "the right matrices"},
    {PORT_BIAS, "the bias", PORT_IS_BROADCAST},
    {PORT_DST, "the result"},
    {0},
};

static const struct op_option options[] = {
    {OPTION_DT},        {OPTION_STAG},     {OPTION_WTAG},          {OPTION_DTAG}, {OPTION_ENCODING},
    {OPTION_GROUPED},   {OPTION_STRIDES},  {OPTION_RUNTIME_MASKS}, OP_ATTRIBUTES, {OPTION_BIAS_DT},
    {OPTION_BIAS_MASK}, FRAMEWORK_OPTIONS, {OPTION_NONE},
};

const struct op matmul_op = {
    .name = "matmul",
    .summary = "matrix multiplication, with batches",
    .example = "64x256:256x32",
    .csv_columns = "%sdt%,%stag%,%wtag%,%dtag%",
    .ports = ports,
    .options = options,
    .syntax = &syntax,
    .declare = declare,
    .operations = operations,
    .summation = summation,
    .name_axes = name_axes,
    .choose_data = products_choose_data,
    .random_case = matmul_random_case,
    .reference = reference,
};
