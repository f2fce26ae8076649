// The references of resampling and of its gradient. Both sum over the same pairs of an element of
// src and one of dst, each with its weight. docs/small-ops.md derives the bounds.
#include <float.h>
#include <math.h>

#include "base/number.h"
#include "ops/resampling/resampling.h"
#include "ref/references.h"

// Position o of dst lies at (o * step + start) / divisor in src, where elements lie at whole
// numbers.
struct axis {
    int64_t input, output;
    double step, start, divisor;
    bool is_dyadic; // the sizes differ by a power of two, so that f32 holds every position
    double most_doubt;
};

struct resampling {
    struct axis axes[SPATIAL_AXES];
    const struct tensor *input;  // src, or the gradient of dst
    int64_t sizes[SPATIAL_AXES]; // of the output
    bool is_linear, is_forward;
    int mistake;
    double exact_below; // terms whose magnitudes add up to less have no rounding error
};

// A kernel's weight lies within `doubt` of this one.
struct weight {
    double value, doubt;
};

static bool fits_f32(double x) {
    return x == (double)(float)x;
}

static double position_of(const struct axis *axis, int64_t out) {
    return ((double)out * axis->step + axis->start) / axis->divisor;
}

// How far off f32 may compute a position: the ratio of the sizes, the product with it and the shift
// by a half each round once, and a size may itself be rounded.
static double doubt_at(double position) {
    return 4 * ROUNDOFF * (position + 1);
}

// A tie goes up wherever f32 can see that it is one. Otherwise, within the doubt, either neighbour
// may be taken.
static struct weight nearest_weight(const struct resampling *resampling, const struct axis *axis,
                                    int64_t out, double position, double distance) {
    const double doubt = doubt_at(position);
    if (!axis->is_dyadic && fabs(fabs(distance) - 0.5) <= doubt &&
        !(fabs(distance) == 0.5 && fits_f32((2 * (double)out + 1) * (double)axis->input) &&
          fits_f32(position) && axis->output < 1 << 23 && axis->input < 1 << 24))
        return (struct weight){0.5, 0.5};
    const double upward = resampling->mistake == RESAMPLING_ROUNDS_TIES_DOWN ? -distance : distance;
    return (struct weight){upward >= -0.5 && upward < 0.5};
}

// A position outside the image takes the element at the border.
static struct weight weight_of(const struct resampling *resampling, const struct axis *axis,
                               int64_t out, int64_t in) {
    const double position = position_of(axis, out);
    const double distance = (resampling->mistake == RESAMPLING_PADS_WITH_ZEROS
                                 ? position
                                 : clamp(position, 0, (double)axis->input - 1)) -
                            (double)in;
    if (!resampling->is_linear)
        return nearest_weight(resampling, axis, out, position, distance);
    const double doubt = axis->is_dyadic ? 0 : doubt_at(position);
    if (fabs(distance) >= 1 + doubt)
        return (struct weight){0};
    // One less the other weight is rounded too, and so is the difference of two neighbours.
    return (struct weight){greater(1 - fabs(distance), 0),
                           axis->is_dyadic && axis->input == axis->output ? 0
                                                                          : doubt + 2 * ROUNDOFF};
}

// The elements of the input that may have a weight at one place of the output.
struct span {
    int64_t first, last;
};

static struct span span_of(const struct resampling *resampling, const struct axis *axis,
                           int64_t place) {
    const double reach = (resampling->is_linear ? 1 : 0.5) + axis->most_doubt;
    const double last = (double)(resampling->is_forward ? axis->input : axis->output) - 1;
    double ends[2] = {0, last};
    for (int i = 0; i < 2 && axis->step > 0; i++) {
        const double side = i ? reach : -reach;
        ends[i] = resampling->is_forward
                      ? position_of(axis, place) + side
                      : (((double)place + side) * axis->divisor - axis->start) / axis->step;
    }
    return (struct span){(int64_t)clamp(ceil(ends[0]), 0, last),
                         (int64_t)clamp(floor(ends[1]), 0, last)};
}

struct total {
    double value, magnitude, terms;
    double doubt;
};

static void add_term(struct total *total, double x, double weight, double most_weight) {
    // An infinity whose weight may be zero makes the doubt infinite, and not the value.
    total->value += isfinite(x) || 2 * weight > most_weight ? weight * x : 0;
    total->doubt += most_weight > weight ? (most_weight - weight) * fabs(x) : 0;
    total->magnitude += most_weight * fabs(x);
    total->terms++;
}

// One output's view of the input.
struct gathering {
    const struct resampling *resampling;
    int64_t place[SPATIAL_AXES];
    struct span spans[SPATIAL_AXES];
    struct total total;
};

// NOLINTNEXTLINE(misc-no-recursion): one level for each axis
static void gather(struct gathering *gathering, int level, int64_t index, double weight,
                   double most_weight) {
    const struct resampling *resampling = gathering->resampling;
    const struct axis *axis = &resampling->axes[level];
    const int64_t place = gathering->place[level];
    index *= resampling->is_forward ? axis->input : axis->output;
    for (int64_t i = gathering->spans[level].first; i <= gathering->spans[level].last; i++) {
        const struct weight own = resampling->is_forward ? weight_of(resampling, axis, place, i)
                                                         : weight_of(resampling, axis, i, place);
        const double most = most_weight * (own.value + own.doubt);
        if (most > 0 && level + 1 < SPATIAL_AXES)
            gather(gathering, level + 1, index + i, weight * own.value, most);
        else if (most > 0)
            add_term(&gathering->total, tensor_get(resampling->input, index + i),
                     weight * own.value, most);
    }
}

// The specification of one output. A term is rounded on its way to f32, once for the weight along
// each axis, and in each addition.
static void element(const void *core, int64_t index, double *value, double *error) {
    const struct resampling *resampling = core;
    struct gathering gathering = {resampling, .total = {.value = -0.0}};
    for (int i = SPATIAL_AXES - 1; i >= 0; i--) {
        gathering.place[i] = index % resampling->sizes[i];
        gathering.spans[i] = span_of(resampling, &resampling->axes[i], gathering.place[i]);
        index /= resampling->sizes[i];
    }
    gather(&gathering, 0, index, 1, 1);
    const struct total *total = &gathering.total;
    *value = total->value;
    if (!resampling->is_linear && total->terms == 1 && total->doubt == 0)
        *error = isfinite(*value) ? fabs(*value - (double)(float)*value) : 0;
    else if (total->magnitude < resampling->exact_below)
        *error = resampling->is_linear ? 0 : total->doubt;
    else
        *error = total->doubt + (total->terms + 1 + SPATIAL_AXES) * ROUNDOFF * total->magnitude +
                 (total->magnitude > 0 ? total->terms * (double)FLT_MIN : 0);
}

static struct axis axis_of(const struct window_axis *sizes, bool is_linear, int mistake) {
    const double input = (double)sizes->input;
    const double output = (double)sizes->output;
    struct axis axis = {sizes->input, sizes->output, 2 * input, input - output, 2 * output};
    if (mistake == RESAMPLING_ALIGNS_CORNERS)
        axis = (struct axis){sizes->input, sizes->output, output > 1 ? input - 1 : 0, 0,
                             greater(output - 1, 1)};
    if (mistake == RESAMPLING_LACKS_HALF)
        axis.start = is_linear ? 0 : -output;
    // The odd number 2 o + 1 times the odd part of the size has to fit in 24 bits.
    const double odd = input / tensor_grid_of_value(input).quantum;
    axis.is_dyadic = tensor_grid_of_value(input / output).powers_of_two &&
                     2 * greater(input, output) * odd <= 0x1p24 &&
                     mistake != RESAMPLING_ALIGNS_CORNERS;
    axis.most_doubt = doubt_at(input);
    return axis;
}

// What every term is a multiple of, or 0 if some weights are rounded.
static double quantum_of(const struct resampling *resampling) {
    double quantum = tensor_grid(resampling->input).quantum;
    for (int i = 0; resampling->is_linear && i < SPATIAL_AXES; i++) {
        const struct axis *axis = &resampling->axes[i];
        if (axis->input != axis->output || !axis->is_dyadic)
            quantum *=
                axis->is_dyadic ? lesser((double)axis->input / (double)axis->output, 1) / 2 : 0;
    }
    return quantum;
}

bool resampling_reference(const struct operands *operands, struct references *references) {
    static const struct core_type sum_type = {.element = element};
    static const struct core_type copy_type = {.element = element, .is_copy = true};
    const struct problem *problem = operands->problem;
    const bool is_forward = problem_is_forward(problem);
    const bool is_linear =
        resampling_is_linear(problem) != (operands->mistake == RESAMPLING_TAKES_OTHER_ALGORITHM);
    const char *output = is_forward ? PORT_DST : PORT_DIFF_SRC;
    struct reference *reference = references_add(references, output, 0);
    struct resampling *resampling =
        reference_start(reference, is_forward && !is_linear ? &copy_type : &sum_type,
                        sizeof *resampling, operands_require(operands, output));
    *resampling = (struct resampling){
        .input = operands_require(operands, is_forward ? PORT_SRC : PORT_DIFF_DST),
        .is_linear = is_linear,
        .is_forward = is_forward,
        .mistake = operands->mistake,
    };
    for (int i = 0; i < SPATIAL_AXES; i++) {
        const struct window_axis *sizes = &problem->window.axes[i];
        resampling->axes[i] = axis_of(sizes, is_linear, operands->mistake);
        resampling->sizes[i] = is_forward ? sizes->output : sizes->input;
    }
    reference->terms = (int64_t)ceil(resampling_terms(problem));
    reference->quantum = quantum_of(resampling);
    // Half of f32's range leaves room for the difference of two neighbours.
    resampling->exact_below = reference->quantum / ROUNDOFF / 2;
    epilogue_add_attributes(&reference->epilogue, operands);
    epilogue_settle(&reference->epilogue, reference->quantum);
    return true;
}
