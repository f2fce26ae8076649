#include "ops/matmul/syntax.h"

#include <inttypes.h>
#include <string.h>

#include "ops/common/axes.h"
#include "problem/named_sizes.h"

bool matmul_find_dst_shape(const struct problem *problem, struct shape *dst, struct error *error) {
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

struct shape matmul_dst_shape(const struct problem *problem) {
    struct shape dst;
    struct error ignored;
    matmul_find_dst_shape(problem, &dst, &ignored);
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
    return matmul_find_dst_shape(problem, &implied, error) &&
           (shape_equal(&given, &implied) ||
            FAIL(error, "dst is %s, but src and weights make it %s", text,
                 shape_text(&implied).text));
}

// The rank less 1; M, N and K; then, from the innermost batch axis outward, its size and 1 or 2 for
// whether src and weights are broadcast along it.
static int get_sizes(const struct problem *problem, int64_t sizes[MAX_SIZES]) {
    const struct shape dst = matmul_dst_shape(problem);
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

// Before oneDNN 2, a matmul was given as m16n8k4, with a batch as mb2 or b2 before it.
static bool translate_old(struct text *text, const char *descriptor) {
    enum { BATCH, M, N, K, SIZES };
    static const char letters[] = "bmnk";
    char sizes[SIZES][24] = {""};
    const char *at = descriptor;
    for (;;) {
        const char *key = at + strspn(at, "_");
        key += text_starts_with(key, "mb");
        const char *letter = *key ? strchr(letters, *key) : NULL;
        const size_t digits = letter ? strspn(key + 1, "0123456789*") : 0;
        if (!digits || digits >= sizeof sizes[0] || sizes[letter - letters][0])
            break;
        memcpy(sizes[letter - letters], key + 1, digits);
        at = key + 1 + digits;
    }
    at += strspn(at, "_");
    if (!sizes[M][0] || !sizes[N][0] || !sizes[K][0] || (*at && *at != 'n'))
        return false;
    char batch[32] = "";
    if (sizes[BATCH][0] && strcmp(sizes[BATCH], "0") != 0)
        text_format(batch, sizeof batch, "%sx", sizes[BATCH]);
    text_printf(text, "%s%sx%s:%s%sx%s%s%s", batch, sizes[M], sizes[K], batch, sizes[K], sizes[N],
                *at ? "_" : "", at);
    return true;
}

// A stored line may have any sizes, so the product wraps around.
static int64_t count_matrices(const struct shape *shape) {
    uint64_t count = 1;
    for (int axis = 0; axis < shape->rank - 2; axis++)
        count *= (uint64_t)shape->dims[axis];
    return (int64_t)count;
}

static void name_sizes(const struct problem *problem, struct named_sizes *sizes) {
    const struct shape dst = matmul_dst_shape(problem);
    if (dst.rank < 2)
        return;
    const int64_t batch = count_matrices(&dst);
    named_sizes_add(sizes, "m", dst.dims[dst.rank - 2]);
    named_sizes_add(sizes, "n", dst.dims[dst.rank - 1]);
    named_sizes_add(sizes, "k", problem->shapes[0].dims[dst.rank - 1]);
    named_sizes_add(sizes, "batch", batch);
    for (int i = 0; i < 2; i++) {
        if (count_matrices(&problem->shapes[i]) != batch)
            named_sizes_add(sizes, i ? "wei_batch" : "src_batch",
                            count_matrices(&problem->shapes[i]));
    }
}

const struct syntax matmul_syntax = {parse_sizes, syntax_print_shapes,
                                     get_sizes,   set_sizes,
                                     name_sizes,  .translate_old = translate_old};
