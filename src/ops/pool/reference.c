#include "ops/pool/reference.h"

#include <math.h>

#include "base/number.h"
#include "ops/pool/pool.h"
#include "ref/row_sum.h"

#define BF16_ROUNDOFF 0x1p-8

struct pooling {
    enum pooling_algorithm algorithm;
    struct window_axis axes[SPATIAL_AXES];
    int64_t inputs, outputs, taps; // of one channel of one image
    const struct tensor *src;
    const struct tensor *incoming; // the gradient of dst
    struct accumulator accumulator;
    const struct problem *problem;
    bool sums_exactly;
    bool structured;
    bool sums_in_bf16;   // and is not exact in it
    double sum_roundoff; // of the type in which the backward pass may add
};

// The coordinates that a window's taps have inside the image, along one axis.
struct span {
    int64_t first, step, count;
};

static struct span span_of(const struct window_axis *axis, int64_t place) {
    const int64_t step = axis->dilation + 1;
    const int64_t start = place * axis->stride - axis->padding;
    const int64_t skipped = number_divide_up(number_max(-start, 0), step);
    const int64_t end =
        number_min(axis->kernel, number_divide_up(number_max(axis->input - start, 0), step));
    return (struct span){start + skipped * step, step, number_max(end - skipped, 0)};
}

struct contents {
    int64_t count;
    double sum, magnitudes, squares;
    double most;
    int64_t ties; // how many taps have the maximum
};

// What one window holds. Without `src`, only the count.
static struct contents look(const struct pooling *pooling, const struct tensor *src, int64_t plane,
                            const int64_t place[SPATIAL_AXES]) {
    const struct window_axis *axes = pooling->axes;
    const struct span z = span_of(&axes[0], place[0]);
    const struct span y = span_of(&axes[1], place[1]);
    const struct span x = span_of(&axes[2], place[2]);
    struct contents contents = {.count = z.count * y.count * x.count, .most = -(double)INFINITY};
    for (int64_t line = 0; src && line < z.count * y.count; line++) {
        const int64_t row =
            (z.first + line / y.count * z.step) * axes[1].input + y.first + line % y.count * y.step;
        for (int64_t i = 0; i < x.count; i++) {
            const double value = tensor_get(src, plane * pooling->inputs + row * axes[2].input +
                                                     x.first + i * x.step);
            contents.sum += value;
            contents.magnitudes += fabs(value);
            contents.squares += value * value;
            contents.ties = value > contents.most ? 1 : contents.ties + (value == contents.most);
            contents.most = greater(value, contents.most);
        }
    }
    return contents;
}

static double divisor_of(const struct pooling *pooling, const struct contents *contents) {
    return (double)(pooling->algorithm == POOLING_AVERAGE_WITH_PADDING ? pooling->taps
                                                                       : contents->count);
}

// The specification. A window that holds only padding has no maximum, and no average of its own.
static void forward(const void *core, int64_t index, double *value, double *error) {
    const struct pooling *pooling = core;
    const struct window_axis *axes = pooling->axes;
    const int64_t place[] = {index / axes[2].output / axes[1].output % axes[0].output,
                             index / axes[2].output % axes[1].output, index % axes[2].output};
    const struct contents contents = look(pooling, pooling->src, index / pooling->outputs, place);
    const double divisor = divisor_of(pooling, &contents);
    if (divisor == 0 || (pooling->algorithm == POOLING_MAX && !isfinite(contents.magnitudes))) {
        *value = 0;
        *error = (double)INFINITY;
    } else if (pooling->algorithm == POOLING_MAX) {
        *value = contents.most;
        *error = fabs(*value - (double)(float)*value);
    } else {
        // The bound of a contraction with ones, and then one division.
        const struct accumulator accumulator = pooling->accumulator;
        const double count = (double)contents.count;
        const double tight = 8 * sqrt(count) * (sqrt(contents.squares) + fabs(contents.sum));
        const double worst = 2 * count * contents.magnitudes;
        const double units =
            pooling->sums_exactly && !row_sum_may_divide_first(pooling->problem, divisor) ? 0
            : pooling->structured                                                         ? worst
                                  : lesser(tight, worst);
        const bool divides_exactly = units == 0 && tensor_grid_of_value(divisor).powers_of_two;
        *value = contents.sum / divisor;
        *error = divides_exactly ? 0
                                 : accumulator.roundoff * (units / divisor + 4 * fabs(*value)) +
                                       count * accumulator.least;
        if (accumulator.roundoff > ROUNDOFF && contents.magnitudes >= accumulator.highest)
            *error = (double)INFINITY;
        if (pooling->sums_in_bf16 && count > 1) {
            const double each_rounded = (count - 1) * contents.magnitudes;
            *error += BF16_ROUNDOFF *
                      (pooling->structured ? each_rounded : lesser(tight, each_rounded)) / divisor;
        }
    }
}

// The places of the windows that have `coordinate` as one of their taps are those in this range
// for which `covers` holds.
static struct span windows_near(const struct window_axis *axis, int64_t coordinate) {
    const int64_t reach = window_reach(axis) - 1;
    const int64_t first =
        number_divide_up(number_max(coordinate + axis->padding - reach, 0), axis->stride);
    const int64_t end = number_min(axis->output, (coordinate + axis->padding) / axis->stride + 1);
    return (struct span){first, 1, number_max(end - first, 0)};
}

static bool covers(const struct window_axis *axis, int64_t place, int64_t coordinate) {
    return (coordinate + axis->padding - place * axis->stride) % (axis->dilation + 1) == 0;
}

// The specification. Where several taps share the maximum, any of them may get the gradient.
static void backward(const void *core, int64_t index, double *value, double *error) {
    const struct pooling *pooling = core;
    const struct window_axis *axes = pooling->axes;
    const int64_t plane = index / pooling->inputs;
    const int64_t at[] = {index / axes[2].input / axes[1].input % axes[0].input,
                          index / axes[2].input % axes[1].input, index % axes[2].input};
    const struct span near[] = {windows_near(&axes[0], at[0]), windows_near(&axes[1], at[1]),
                                windows_near(&axes[2], at[2])};
    double magnitudes = 0;
    double terms = 0;
    *value = *error = 0;
    for (int64_t i = 0; i < near[0].count * near[1].count * near[2].count; i++) {
        const int64_t place[] = {near[0].first + i / near[2].count / near[1].count,
                                 near[1].first + i / near[2].count % near[1].count,
                                 near[2].first + i % near[2].count};
        if (!covers(&axes[0], place[0], at[0]) || !covers(&axes[1], place[1], at[1]) ||
            !covers(&axes[2], place[2], at[2]))
            continue;
        const struct contents contents = look(pooling, pooling->src, plane, place);
        if (pooling->src && tensor_get(pooling->src, index) != contents.most)
            continue;
        double term =
            tensor_get(pooling->incoming,
                       plane * pooling->outputs +
                           (place[0] * axes[1].output + place[1]) * axes[2].output + place[2]);
        term /= !pooling->src ? divisor_of(pooling, &contents) : contents.ties > 1 ? 2 : 1;
        *value += term;
        *error += contents.ties > 1 ? fabs(term) : 0;
        magnitudes += fabs(term);
        terms++;
    }
    *error += (2 * pooling->accumulator.roundoff * (terms + 2) +
               (terms > 1) * terms * pooling->sum_roundoff) *
                  magnitudes +
              terms * pooling->accumulator.least;
}

static const struct core_type forward_type = {.element = forward};
static const struct core_type backward_type = {.element = backward};

bool pooling_build(const struct operands *operands, struct references *references) {
    const struct problem *problem = operands->problem;
    const bool is_forward = problem_is_forward(problem);
    const char *output = is_forward ? PORT_DST : PORT_DIFF_SRC;
    struct reference *reference = references_add(references, output, 0);
    struct pooling *pooling =
        reference_start(reference, is_forward ? &forward_type : &backward_type, sizeof *pooling,
                        operands_require(operands, output));
    *pooling = (struct pooling){
        .algorithm = pool_params(problem)->algorithm,
        .inputs = 1,
        .outputs = 1,
        .taps = 1,
        .src = operands_get(operands, PORT_SRC, 0),
        .incoming = operands_get(operands, PORT_DIFF_DST, 0),
        .accumulator = declaration_accumulator(problem),
        .problem = problem,
        .structured = operands->structured,
    };
    for (int i = 0; i < SPATIAL_AXES; i++) {
        pooling->axes[i] = problem->window.axes[i];
        pooling->inputs *= pooling->axes[i].input;
        pooling->outputs *= pooling->axes[i].output;
        pooling->taps *= pooling->axes[i].kernel;
    }
    reference->terms = pooling->taps;
    if (operands->sums_in_bf16 || problem->accumulation == ACCUMULATE_RELAXED ||
        problem->accumulation == ACCUMULATE_ANY)
        pooling->sum_roundoff = exp2(-1 - dtype_info(problem->dtypes[MAIN_SRC])->mantissa_bits);
    else if (problem->accumulation == ACCUMULATE_F16)
        pooling->sum_roundoff = exp2(-1 - dtype_info(DTYPE_F16)->mantissa_bits);
    if (is_forward) {
        const struct grid grid = tensor_grid(operands_require(operands, PORT_SRC));
        pooling->sums_exactly =
            grid.largest * (double)pooling->taps * pooling->accumulator.roundoff < grid.quantum &&
            grid.quantum > pooling->accumulator.least &&
            (pooling->accumulator.roundoff == ROUNDOFF ||
             grid.largest * (double)pooling->taps < pooling->accumulator.highest);
        pooling->sums_in_bf16 = operands->sums_in_bf16 &&
                                grid.largest * (double)pooling->taps * BF16_ROUNDOFF > grid.quantum;
        reference->quantum = grid.quantum / (pool_params(problem)->algorithm == POOLING_MAX
                                                 ? 1
                                                 : exp2(ceil(log2((double)pooling->taps))));
    }
    epilogue_add_attributes(&reference->epilogue, operands);
    epilogue_settle(&reference->epilogue, reference->quantum);
    return true;
}

// The gradient of a maximum goes where src says, which an error in src could change.
bool pooling_propagate(const struct propagation *propagation) {
    const struct operands *operands = propagation->operands;
    return propagation_subadditive(propagation, operands->problem,
                                   problem_is_forward(operands->problem)
                                       ? -1
                                       : signature_find(operands->signature, PORT_SRC, 0));
}
