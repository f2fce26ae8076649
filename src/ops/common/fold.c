#include "ops/common/fold.h"

#include <inttypes.h>
#include <math.h>
#include <omp.h>

#include "base/number.h"
#include "base/vector.h"
#include "ops/common/axes.h"
#include "problem/named_sizes.h"
#include "problem/op.h"
#include "ref/function.h"
#include "ref/row_sum.h"

struct fold fold_of(const struct problem *problem) {
    const struct shape *large = &problem->shapes[0];
    struct fold fold = {.outputs = 1, .terms = 1};
    for (int axis = 0; axis < large->rank; axis++) {
        const int64_t size = large->dims[axis];
        const bool is_folded = problem->shapes[1].dims[axis] != size;
        if (size == 1)
            continue;
        if (!fold.rank || fold.is_folded[fold.rank - 1] != is_folded)
            fold.sizes[fold.rank++] = 1;
        fold.sizes[fold.rank - 1] *= size;
        fold.strides[fold.rank - 1] = shape_count_between(large, axis + 1, large->rank);
        fold.is_folded[fold.rank - 1] = is_folded;
        *(is_folded ? &fold.terms : &fold.outputs) *= size;
    }
    return fold;
}

struct fold_position fold_locate(const struct fold *fold, int64_t index) {
    struct fold_position position = {0};
    for (int axis = 0; axis < fold->rank; axis++) {
        int64_t *count = fold->is_folded[axis] ? &position.place : &position.output;
        *count = *count * fold->sizes[axis] + index / fold->strides[axis];
        index %= fold->strides[axis];
    }
    return position;
}

// How far into the large tensor a count over the folded axes, or over the others, leads.
static int64_t offset_of(const struct fold *fold, bool is_folded, int64_t count) {
    int64_t offset = 0;
    for (int axis = fold->rank - 1; axis >= 0 && count; axis--) {
        if (fold->is_folded[axis] != is_folded)
            continue;
        offset += count % fold->sizes[axis] * fold->strides[axis];
        count /= fold->sizes[axis];
    }
    return offset;
}

void fold_load_part(const struct fold *fold, const struct tensor *tensor, int64_t output,
                    int64_t first, int64_t count, double *terms) {
    const int64_t start = offset_of(fold, false, output);
    const int inner = fold->rank - 1 - (fold->rank && !fold->is_folded[fold->rank - 1]);
    const int64_t run = inner < 0 ? 1 : fold->sizes[inner];
    for (int64_t done = 0, length = 0; done < count; done += length) {
        length = number_min(count - done, done || !first ? run : run - first % run);
        dtype_load(tensor->dtype, tensor->data, start + offset_of(fold, true, first + done),
                   inner < 0 ? 1 : fold->strides[inner], length, terms + done);
    }
}

void fold_load(const struct fold *fold, const struct tensor *tensor, int64_t output,
               double *terms) {
    fold_load_part(fold, tensor, output, 0, fold->terms, terms);
}

// Where the innermost axis is kept, outputs that lie side by side along it are read together.
void fold_load_block(const struct fold *fold, const struct tensor *tensor, struct row_block block,
                     double *terms) {
    if (fold->rank < 2 || fold->is_folded[fold->rank - 1]) {
        for (int64_t i = 0; i < block.count; i++)
            fold_load(fold, tensor, block.first + i, terms + i * block.pitch);
        return;
    }
    const struct rows rows = {.length = fold->sizes[fold->rank - 2],
                              .stride = fold->sizes[fold->rank - 1]};
    for (int64_t done = 0, count = 0; done < block.count; done += count) {
        const int64_t start = offset_of(fold, false, block.first + done);
        count = number_min(block.count - done, rows.stride - (block.first + done) % rows.stride);
        for (int64_t place = 0; place < fold->terms; place += rows.length) {
            const int64_t row = rows_find(&rows, start + offset_of(fold, true, place));
            rows_load_block(&rows, tensor, (struct row_block){row, count, block.pitch},
                            terms + done * block.pitch + place);
        }
    }
}

double fold_scratch_bytes(const struct fold *fold) {
    return sizeof(double) * (double)fold->terms *
           (double)number_min(omp_get_max_threads(), fold->outputs);
}

VECTORIZED static bool has_zero(const double *terms, int64_t count) {
    int64_t zeros = 0;
    for (int64_t i = 0; i < count; i++)
        zeros += terms[i] == 0;
    return zeros;
}

int64_t fold_drop_zeros(const double *terms, int64_t count, double *kept) {
    int64_t live = 0;
    for (int64_t i = 0; i < count; i++) {
        const double term = terms[i];
        kept[live] = term;
        live += term != 0;
    }
    return live;
}

// Adding a zero rounds nothing, so only the other terms count.
double fold_sum(double *terms, int64_t count, bool is_structured, struct accumulator accumulator,
                double *error) {
    const int64_t live = has_zero(terms, count) ? fold_drop_zeros(terms, count, terms) : count;
    if (live == 0) {
        *error = 0;
        return 0;
    }
    if (live == 1 && terms[0] == (double)(float)terms[0] && accumulator.roundoff == ROUNDOFF) {
        *error = 0;
        return terms[0];
    }
    const struct row_sum sum = row_sum_of(terms, live, accumulator);
    // Each term that is subnormal in f32 may be flushed to zero.
    *error = sum.is_exact ? 0 : row_sum_error(&sum, is_structured) + (double)live * 0x1p-126;
    return sum.value;
}

static bool parse_shapes(char *text, struct problem *problem, struct error *error) {
    struct shape *shapes = problem->shapes;
    if (!shape_parse(text_next_field(&text, ':'), &shapes[0], error))
        return FAIL_IN(error, "src");
    if (!text || strchr(text, ':'))
        return FAIL(error, "--%s takes two shapes, as in %s", problem->op->name,
                    problem->op->example);
    if (!shape_parse(text, &shapes[1], error))
        return FAIL_IN(error, "the second shape");
    while (shapes[1].rank < shapes[0].rank)
        shape_append(&shapes[1], 1);
    return shapes[1].rank == shapes[0].rank ||
           FAIL(error, "the second shape has more dimensions than src");
}

// For each axis its size, and then 1 if it is folded and 2 if not.
static int get_sizes(const struct problem *problem, int64_t sizes[MAX_SIZES]) {
    int count = 0;
    for (int axis = 0; axis < problem->shapes[0].rank; axis++) {
        sizes[count++] = problem->shapes[0].dims[axis];
        sizes[count++] = 1 + (problem->shapes[1].dims[axis] != 1);
    }
    return count;
}

static void set_sizes(struct problem *problem, const int64_t sizes[MAX_SIZES]) {
    for (int64_t axis = 0; axis < problem->shapes[0].rank; axis++) {
        problem->shapes[0].dims[axis] = sizes[2 * axis];
        problem->shapes[1].dims[axis] = sizes[2 * axis + 1] > 1 ? sizes[2 * axis] : 1;
    }
}

static void name_sizes(const struct problem *problem, struct named_sizes *sizes) {
    named_sizes_add_shape(sizes, "dim", &problem->shapes[0]);
    named_sizes_add_shape(sizes, op_has_port(problem->op, PORT_WEI) ? "wei_dim" : "dst_dim",
                          &problem->shapes[1]);
}

const struct syntax fold_syntax = {parse_shapes, syntax_print_shapes, get_sizes, set_sizes,
                                   name_sizes};

bool fold_check(const struct problem *problem, const char *small, struct error *error) {
    for (int axis = 0; axis < problem->shapes[0].rank; axis++) {
        const int64_t sizes[] = {problem->shapes[0].dims[axis], problem->shapes[1].dims[axis]};
        if (sizes[1] != 1 && sizes[1] != sizes[0])
            return FAIL(error,
                        "dimension %d is %" PRId64 " in src but %" PRId64
                        " in %s, where it must be the same or 1",
                        axis, sizes[0], sizes[1], small);
    }
    return true;
}

bool fold_drop_axis(struct problem *problem, int axis) {
    if (axis >= problem->shapes[0].rank || problem->shapes[0].rank == 1)
        return false;
    op_drop_axis(&problem->shapes[0], axis);
    op_drop_axis(&problem->shapes[1], axis);
    return true;
}
