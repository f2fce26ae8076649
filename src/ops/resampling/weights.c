#include "ops/resampling/weights.h"

#include <math.h>

#include "base/vector.h"
#include "ref/function.h"
#include "tensor/tensor.h"

struct resampling_axis resampling_axis_of(const struct problem *problem, int index, int mistake) {
    const struct window_axis *sizes = &problem->window.axes[index];
    const double input = (double)sizes->input;
    const double output = (double)sizes->output;
    // f32 holds 2 o + 1 times the size of src if it holds that times the odd part of the size.
    const double odd = input / (double)(sizes->input & -sizes->input);
    struct resampling_axis axis = {
        .input = sizes->input,
        .output = sizes->output,
        .step = 2 * input,
        .start = input - output,
        .divisor = 2 * output,
        .is_dyadic = tensor_grid_of_value(input / output).powers_of_two &&
                     2 * greater(input, output) * odd <= 0x1p24,
        .is_linear = resampling_is_linear(problem) != (mistake == RESAMPLING_TAKES_OTHER_ALGORITHM),
        .is_forward = problem_is_forward(problem),
        .mistake = mistake,
    };
    if (mistake == RESAMPLING_LACKS_HALF)
        axis.start = axis.is_linear ? 0 : -output;
    if (mistake == RESAMPLING_ALIGNS_CORNERS && input != output) {
        axis.step = output > 1 ? input - 1 : 0;
        axis.start = 0;
        axis.divisor = greater(output - 1, 1);
        axis.is_dyadic = false;
    }
    return axis;
}

static bool fits_f32(double x) {
    return x == (double)(float)x;
}

static double position_of(const struct resampling_axis *axis, int64_t out) {
    return ((double)out * axis->step + axis->start) / axis->divisor;
}

// How far off f32 may compute a position: the ratio of the sizes, the product with it and the shift
// by a half each round once, and a size may itself be rounded.
static double doubt_at(double position) {
    return 4 * ROUNDOFF * (position + 1);
}

// A tie goes up wherever f32 can see that it is one. Otherwise, within the doubt, either neighbour
// may be taken.
static struct weight nearest_weight(const struct resampling_axis *axis, int64_t out,
                                    double position, double distance) {
    const double doubt = doubt_at(position);
    if (!axis->is_dyadic && fabs(fabs(distance) - 0.5) <= doubt &&
        !(fabs(distance) == 0.5 && fits_f32((2 * (double)out + 1) * (double)axis->input) &&
          fits_f32(position) && axis->output < 1 << 23 && axis->input < 1 << 24))
        return (struct weight){0.5, 0.5};
    const double upward = axis->mistake == RESAMPLING_ROUNDS_TIES_DOWN ? -distance : distance;
    return (struct weight){upward >= -0.5 && upward < 0.5};
}

// A position outside the image takes the element at the border.
static struct weight weight_of(const struct resampling_axis *axis, int64_t out, int64_t in) {
    const double position = position_of(axis, out);
    const double distance = (axis->mistake == RESAMPLING_PADS_WITH_ZEROS
                                 ? position
                                 : clamp(position, 0, (double)axis->input - 1)) -
                            (double)in;
    if (!axis->is_linear)
        return nearest_weight(axis, out, position, distance);
    const double doubt = axis->is_dyadic ? 0 : doubt_at(position);
    if (fabs(distance) >= 1 + doubt)
        return (struct weight){0};
    // One less the other weight is rounded too, and so is the difference of two neighbours.
    return (struct weight){greater(1 - fabs(distance), 0),
                           axis->is_dyadic && axis->input == axis->output ? 0
                                                                          : doubt + 2 * ROUNDOFF};
}

struct weight resampling_weight(const struct resampling_axis *axis, int64_t place, int64_t from) {
    return axis->is_forward ? weight_of(axis, place, from) : weight_of(axis, from, place);
}

bool resampling_may_fall_on(const struct resampling_axis *axis, int64_t element) {
    const int64_t out = llround(((double)element * axis->divisor - axis->start) / axis->step);
    const double position = position_of(axis, out);
    return fabs(position - (double)element) <= doubt_at(position);
}

struct resampling_span resampling_span(const struct resampling_axis *axis, int64_t place) {
    const double reach = (axis->is_linear ? 1 : 0.5) + doubt_at((double)axis->input);
    const double last = (double)(axis->is_forward ? axis->input : axis->output) - 1;
    double ends[2] = {0, last};
    for (int i = 0; i < 2 && axis->step > 0; i++) {
        const double side = i ? reach : -reach;
        ends[i] = axis->is_forward
                      ? position_of(axis, place) + side
                      : (((double)place + side) * axis->divisor - axis->start) / axis->step;
    }
    return (struct resampling_span){(int64_t)clamp(ceil(ends[0]), 0, last),
                                    (int64_t)clamp(floor(ends[1]), 0, last)};
}
