// The references of resampling and of its gradient. Both sum over the same pairs of an element of
// src and one of dst, each with its weight. docs/small-ops.md derives the bounds.
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "ops/resampling/weights.h"
#include "ref/references.h"

enum { FEW_TERMS = 64 }; // a sum of no more always gets the bound for the worst case

struct resampling {
    struct resampling_axis axes[SPATIAL_AXES];
    const struct tensor *input;  // src, or the gradient of dst
    int64_t sizes[SPATIAL_AXES]; // of the output
    struct accumulator accumulator;
    bool is_linear, is_forward;
    bool may_cancel;    // a gradient of generated data, whose signs are random if it has any
    double exact_below; // terms whose magnitudes add up to less have no rounding error
};

struct total {
    double value, magnitude, squares, terms;
    double doubt;
};

static void add_term(struct total *total, double x, double weight, double most_weight) {
    // An infinity whose weight may be zero makes the doubt infinite, and not the value.
    total->value += isfinite(x) || 2 * weight > most_weight ? weight * x : 0;
    total->doubt += most_weight > weight ? (most_weight - weight) * fabs(x) : 0;
    total->magnitude += most_weight * fabs(x);
    total->squares += most_weight * x * most_weight * x;
    total->terms++;
}

// One output's view of the input.
struct gathering {
    const struct resampling *resampling;
    int64_t place[SPATIAL_AXES];
    struct resampling_span spans[SPATIAL_AXES];
    struct total total;
};

// NOLINTNEXTLINE(misc-no-recursion): one level for each axis
static void gather(struct gathering *gathering, int level, int64_t index, double weight,
                   double most_weight) {
    const struct resampling *resampling = gathering->resampling;
    const struct resampling_axis *axis = &resampling->axes[level];
    const int64_t place = gathering->place[level];
    index *= resampling->is_forward ? axis->input : axis->output;
    for (int64_t i = gathering->spans[level].first; i <= gathering->spans[level].last; i++) {
        const struct weight own = resampling_weight(axis, place, i);
        const double most = most_weight * (own.value + own.doubt);
        if (most > 0 && level + 1 < SPATIAL_AXES)
            gather(gathering, level + 1, index + i, weight * own.value, most);
        else if (most > 0)
            add_term(&gathering->total, tensor_get(resampling->input, index + i),
                     weight * own.value, most);
    }
}

// What the additions may lose, in roundoffs. Terms with random signs have a sum of about the size
// of their norm, and then their roundings cancel as they do.
static double summing_error(const struct resampling *resampling, const struct total *total) {
    const double worst = total->terms * total->magnitude;
    if (!resampling->may_cancel || total->terms <= FEW_TERMS)
        return worst;
    const double norm = sqrt(total->squares);
    const double size = fabs(total->value);
    return size < 8 * norm ? lesser(4 * sqrt(total->terms) * (2 * norm + size), worst) : worst;
}

// A term is rounded on its way to f32, once for the weight along each axis, and in each addition.
static double error_of(const struct resampling *resampling, const struct total *total) {
    const bool is_narrow = resampling->accumulator.roundoff > ROUNDOFF &&
                           (resampling->is_linear || !resampling->is_forward);
    if (is_narrow && total->magnitude >= resampling->accumulator.highest)
        return (double)INFINITY;
    if (!resampling->is_linear && !is_narrow && total->terms == 1 && total->doubt == 0)
        return isfinite(total->value) ? fabs(total->value - (double)(float)total->value) : 0;
    if (total->magnitude < resampling->exact_below)
        return resampling->is_linear ? 0 : total->doubt;
    return total->doubt +
           resampling->accumulator.roundoff *
               ((1 + SPATIAL_AXES) * total->magnitude + summing_error(resampling, total)) +
           (total->magnitude > 0
                ? total->terms * ((double)FLT_MIN + 4 * resampling->accumulator.least)
                : 0);
}

// Adding to minus zero keeps the sign of a zero that is copied.
static struct total empty_total(const struct resampling *resampling) {
    return (struct total){resampling->is_forward ? -0.0 : 0};
}

// Returns the channel of an image that the output is in.
static int64_t locate(const struct resampling *resampling, int64_t index,
                      int64_t place[SPATIAL_AXES]) {
    for (int i = SPATIAL_AXES - 1; i >= 0; i--) {
        place[i] = index % resampling->sizes[i];
        index /= resampling->sizes[i];
    }
    return index;
}

// The specification of one output.
static void element(const void *core, int64_t index, double *value, double *error) {
    const struct resampling *resampling = core;
    struct gathering gathering = {resampling, .total = empty_total(resampling)};
    const int64_t plane = locate(resampling, index, gathering.place);
    for (int i = 0; i < SPATIAL_AXES; i++)
        gathering.spans[i] = resampling_span(&resampling->axes[i], gathering.place[i]);
    gather(&gathering, 0, plane, 1, 1);
    *value = gathering.total.value;
    *error = error_of(resampling, &gathering.total);
}

// For the fast path: the weights of one axis. Those of place p run from starts[p] to starts[p + 1].
struct table {
    int64_t *starts;
    struct tap {
        int64_t offset; // in the input
        double weight, most_weight;
    } * taps;
};

static struct table table_of(const struct resampling *resampling, int level) {
    const struct resampling_axis *axis = &resampling->axes[level];
    const struct shape *shape = &resampling->input->shape;
    const int64_t stride = shape_count_between(
        shape, number_max(shape->rank - SPATIAL_AXES + level + 1, 2), shape->rank);
    struct table table = {memory_new((size_t)resampling->sizes[level] + 1, sizeof *table.starts),
                          memory_make_room(NULL, 0, sizeof *table.taps)};
    for (int64_t place = 0, count = 0; place < resampling->sizes[level]; place++) {
        const struct resampling_span span = resampling_span(axis, place);
        for (int64_t i = span.first; i <= span.last; i++) {
            const struct weight weight = resampling_weight(axis, place, i);
            if (weight.value + weight.doubt == 0)
                continue;
            table.taps = memory_make_room(table.taps, count, sizeof *table.taps);
            table.taps[count++] =
                (struct tap){i * stride, weight.value, weight.value + weight.doubt};
        }
        table.starts[place + 1] = count;
    }
    return table;
}

static struct total gather_from_tables(const struct resampling *resampling,
                                       const struct table *tables, int64_t start,
                                       const int64_t place[SPATIAL_AXES]) {
    struct total total = empty_total(resampling);
    for (int64_t i = tables[0].starts[place[0]]; i < tables[0].starts[place[0] + 1]; i++) {
        for (int64_t j = tables[1].starts[place[1]]; j < tables[1].starts[place[1] + 1]; j++) {
            for (int64_t k = tables[2].starts[place[2]]; k < tables[2].starts[place[2] + 1]; k++) {
                const struct tap *z = &tables[0].taps[i];
                const struct tap *y = &tables[1].taps[j];
                const struct tap *x = &tables[2].taps[k];
                add_term(&total,
                         tensor_get(resampling->input, start + z->offset + y->offset + x->offset),
                         z->weight * y->weight * x->weight,
                         z->most_weight * y->most_weight * x->most_weight);
            }
        }
    }
    return total;
}

// Very long axes get no tables, which would be larger than the tensors.
static bool fast_path(const void *core, core_sink *sink, void *context) {
    enum { LONGEST = 1 << 18 };
    const struct resampling *resampling = core;
    const struct shape *shape = &resampling->input->shape;
    const int64_t plane_size = shape_count_between(shape, 2, shape->rank);
    int64_t outputs = shape->dims[0] * shape->dims[1];
    struct table tables[SPATIAL_AXES];
    for (int i = 0; i < SPATIAL_AXES; i++) {
        if (number_max(resampling->axes[i].input, resampling->axes[i].output) > LONGEST)
            return false;
        outputs *= resampling->sizes[i];
    }
    for (int i = 0; i < SPATIAL_AXES; i++)
        tables[i] = table_of(resampling, i);
#pragma omp parallel for schedule(static) if (outputs >= PARALLEL_THRESHOLD / 4)
    for (int64_t start = 0; start < outputs; start += RUN_LENGTH) {
        const int64_t count = number_min(RUN_LENGTH, outputs - start);
        double values[RUN_LENGTH];
        double errors[RUN_LENGTH];
        int64_t place[SPATIAL_AXES];
        int64_t plane = 0;
        for (int64_t i = 0; i < count; i++) {
            if (i == 0 || ++place[2] == resampling->sizes[2])
                plane = locate(resampling, start + i, place);
            const struct total total =
                gather_from_tables(resampling, tables, plane * plane_size, place);
            values[i] = total.value;
            errors[i] = error_of(resampling, &total);
        }
        sink(context, start, count, values, errors);
    }
    for (int i = 0; i < SPATIAL_AXES; i++) {
        free(tables[i].starts);
        free(tables[i].taps);
    }
    return true;
}

// What every term is a multiple of, or 0 if some weights are rounded.
static double quantum_of(const struct resampling *resampling) {
    double quantum = tensor_grid(resampling->input).quantum;
    for (int i = 0; resampling->is_linear && i < SPATIAL_AXES; i++) {
        const struct resampling_axis *axis = &resampling->axes[i];
        if (axis->input != axis->output || !axis->is_dyadic)
            quantum *=
                axis->is_dyadic ? lesser((double)axis->input / (double)axis->output, 1) / 2 : 0;
    }
    return quantum;
}

bool resampling_reference(const struct operands *operands, struct references *references) {
    static const struct core_type sum_type = {element, fast_path};
    static const struct core_type copy_type = {element, fast_path, .is_copy = true};
    const struct problem *problem = operands->problem;
    const bool is_forward = problem_is_forward(problem);
    const bool is_linear = resampling_axis_of(problem, 0, operands->mistake).is_linear;
    const char *output = is_forward ? PORT_DST : PORT_DIFF_SRC;
    struct reference *reference = references_add(references, output, 0);
    struct resampling *resampling =
        reference_start(reference, is_forward && !is_linear ? &copy_type : &sum_type,
                        sizeof *resampling, operands_require(operands, output));
    *resampling = (struct resampling){
        .input = operands_require(operands, is_forward ? PORT_SRC : PORT_DIFF_DST),
        .accumulator = declaration_accumulator(problem),
        .is_linear = is_linear,
        .is_forward = is_forward,
        .may_cancel = !is_forward && !operands->structured,
    };
    for (int i = 0; i < SPATIAL_AXES; i++) {
        const struct window_axis *sizes = &problem->window.axes[i];
        resampling->axes[i] = resampling_axis_of(problem, i, operands->mistake);
        resampling->sizes[i] = is_forward ? sizes->output : sizes->input;
    }
    reference->terms = (int64_t)ceil(resampling_terms(problem));
    reference->quantum = quantum_of(resampling);
    // Half of f32's range leaves room for the difference of two neighbours.
    resampling->exact_below = reference->quantum > resampling->accumulator.least
                                  ? reference->quantum / resampling->accumulator.roundoff / 2
                                  : 0;
    epilogue_add_attributes(&reference->epilogue, operands);
    epilogue_settle(&reference->epilogue, reference->quantum);
    return true;
}
