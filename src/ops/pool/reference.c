#include "ops/pool/reference.h"

#include "ops/pool/pooling.h"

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
    const struct span z = pooling_taps(&axes[0], place[0]);
    const struct span y = pooling_taps(&axes[1], place[1]);
    const struct span x = pooling_taps(&axes[2], place[2]);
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

// The specification.
static void forward(const void *core, int64_t index, double *value, double *error) {
    const struct pooling *pooling = core;
    const struct window_axis *axes = pooling->axes;
    const int64_t place[] = {index / axes[2].output / axes[1].output % axes[0].output,
                             index / axes[2].output % axes[1].output, index % axes[2].output};
    const struct contents contents = look(pooling, pooling->src, index / pooling->outputs, place);
    const struct pooled result =
        pooling->algorithm == POOLING_MAX
            ? pooling_maximum(contents.count, contents.most, contents.magnitudes)
            : pooling_average(pooling->accumulator, pooling_averaging(pooling, contents.count),
                              contents.sum, contents.magnitudes, contents.squares);
    *value = result.value;
    *error = result.error;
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
    const struct span near[] = {pooling_windows_near(&axes[0], at[0], at[0]),
                                pooling_windows_near(&axes[1], at[1], at[1]),
                                pooling_windows_near(&axes[2], at[2], at[2])};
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
        term /= !pooling->src       ? pooling_divisor(pooling, contents.count)
                : contents.ties > 1 ? 2
                                    : 1;
        *value += term;
        *error += contents.ties > 1 ? fabs(term) : 0;
        magnitudes += fabs(term);
        terms++;
    }
    *error += pooling_gradient_error(pooling, terms, magnitudes);
}

static const struct core_type forward_type = {forward, pooling_fast_path, .goes_in_order = true};
static const struct core_type backward_type = {backward, pooling_fast_path, .goes_in_order = true};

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
        .planes = problem->window.minibatch * problem->window.input_channels,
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
