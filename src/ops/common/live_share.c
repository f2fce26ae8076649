#include "ops/common/live_share.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/vector.h"
#include "problem/op.h"

// A window joins each of its places and each of its taps to one element of the image.
enum index { INDEX_PLACE, INDEX_TAP, INDEX_IMAGE };

// Along one axis, the share of the values of an index that some tap inside the image has.
static double share_along(const struct window_axis *axis, bool is_transposed, enum index index) {
    const int64_t sizes[] = {is_transposed ? axis->input : axis->output, axis->kernel,
                             is_transposed ? axis->output : axis->input};
    uint8_t *is_live = memory_new((size_t)sizes[index], 1);
    int64_t live = 0;
    for (int64_t place = 0; place < sizes[INDEX_PLACE] && live < sizes[index]; place++) {
        for (int64_t tap = 0; tap < axis->kernel; tap++) {
            const int64_t at[] = {
                place, tap, place * axis->stride - axis->padding + tap * (axis->dilation + 1)};
            if (at[INDEX_IMAGE] >= 0 && at[INDEX_IMAGE] < sizes[INDEX_IMAGE]) {
                live += !is_live[at[index]];
                is_live[at[index]] = 1;
            }
        }
    }
    free(is_live);
    return (double)live / (double)sizes[index];
}

static double window_share(const struct problem *problem, const char *output, bool follows_maxima) {
    const enum window_kind kind = problem->op->window_kind;
    const bool is_transposed = kind == WINDOW_TRANSPOSED;
    const enum index index = port_is(output, PORT_DIFF_WEI)                 ? INDEX_TAP
                             : (port_is(output, PORT_DST)) == is_transposed ? INDEX_IMAGE
                                                                            : INDEX_PLACE;
    double share = 1;
    double windows = 1; // for each element of the image
    for (const struct window_axis *axis = problem->window.axes;
         axis < problem->window.axes + SPATIAL_AXES; axis++) {
        share *= share_along(axis, is_transposed, index);
        windows *= (double)axis->output / (double)axis->input;
    }
    return follows_maxima ? lesser(share, windows) : share;
}

double live_share_of_sums(const struct problem *problem, const struct signature *signature,
                          const struct argument *output) {
    const struct argument *src = signature_get(signature, PORT_SRC, 0);
    const bool has_bias = argument_is(output, PORT_DST) && problem_bias_dtype(problem);
    return has_bias || !src || shape_count(&src->shape) > 0;
}

double live_share_of_window(const struct problem *problem, const struct signature *signature,
                            const struct argument *output, bool follows_maxima) {
    if (live_share_of_sums(problem, signature, output) == 0)
        return 0;
    if (argument_is(output, PORT_DIFF_BIAS) ||
        (argument_is(output, PORT_DST) && problem_bias_dtype(problem)))
        return 1;
    const double share = window_share(problem, output->port->name, follows_maxima);
    // Windows that all miss the image are no test of a kernel.
    return share > 0 ? share : 1;
}
