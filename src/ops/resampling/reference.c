// The references of resampling and of its gradient. Both sum over the same pairs of an element of
// src and one of dst, each with its weight.
#include "ops/resampling/sums.h"
#include "ref/references.h"

enum { FEW_TERMS = 64 }; // a sum of no more always gets the bound for the worst case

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
            gathering->total = total_add(gathering->total, tensor_get(resampling->input, index + i),
                                         weight * own.value, most);
    }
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
    struct gathering gathering = {resampling, .total = total_empty(resampling)};
    const int64_t plane = locate(resampling, index, gathering.place);
    for (int i = 0; i < SPATIAL_AXES; i++)
        gathering.spans[i] = resampling_span(&resampling->axes[i], gathering.place[i]);
    gather(&gathering, 0, plane, 1, 1);
    *value = gathering.total.value;
    *error = total_error(resampling->limits, gathering.total);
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

// Roundings may cancel in a gradient of generated data, whose signs are random if it has any.
static struct sum_limits limits_of(const struct resampling *resampling,
                                   const struct operands *operands, double quantum) {
    const struct accumulator accumulator = declaration_accumulator(operands->problem);
    const bool is_narrow =
        accumulator.roundoff > ROUNDOFF && (resampling->is_linear || !resampling->is_forward);
    return (struct sum_limits){
        .roundoff = accumulator.roundoff,
        .least = accumulator.least,
        .few_terms =
            !resampling->is_forward && !operands->structured ? FEW_TERMS : (double)INFINITY,
        .copy_terms = !resampling->is_linear && !is_narrow ? 1 : -1,
        // Half of f32's range leaves room for the difference of two neighbours.
        .exact_below = quantum > accumulator.least ? quantum / accumulator.roundoff / 2 : 0,
        .exact_doubt = resampling->is_linear ? 0 : (double)INFINITY,
        .unknown_from = is_narrow ? accumulator.highest : (double)NAN,
    };
}

bool resampling_reference(const struct operands *operands, struct references *references) {
    static const struct core_type sum_type = {element, resampling_fast_path};
    static const struct core_type copy_type = {element, resampling_fast_path, .is_copy = true};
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
        .is_linear = is_linear,
        .is_forward = is_forward,
    };
    for (int i = 0; i < SPATIAL_AXES; i++) {
        const struct window_axis *sizes = &problem->window.axes[i];
        resampling->axes[i] = resampling_axis_of(problem, i, operands->mistake);
        resampling->sizes[i] = is_forward ? sizes->output : sizes->input;
    }
    reference->terms = (int64_t)ceil(resampling_terms(problem));
    reference->quantum = quantum_of(resampling);
    resampling->limits = limits_of(resampling, operands, reference->quantum);
    epilogue_add_attributes(&reference->epilogue, operands);
    epilogue_settle(&reference->epilogue, reference->quantum);
    return true;
}
