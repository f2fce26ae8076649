#include "ops/common/window_work.h"

#include "base/number.h"
#include "problem/op.h"

// Of the tensor that the window slides over, of its taps, and of its positions.
struct used_shares {
    double elements, taps, positions;
};

// Taps that are `period` apart meet the same elements, at positions that are `lag` apart.
static void trim_axis(const struct window_axis *axis, int64_t size, int64_t positions,
                      struct used_shares *shares) {
    const int64_t spacing = axis->dilation + 1;
    int64_t period = 1;
    while (period < axis->kernel && period * spacing % axis->stride)
        period++;
    const int64_t lag = period * spacing / axis->stride;
    int64_t elements = 0;
    int64_t taps = 0;
    int64_t used_positions = 0;
    int64_t lowest_position = positions; // that an earlier tap has used
    for (int64_t tap = 0; tap < axis->kernel; tap++) {
        const int64_t shift = axis->padding - tap * spacing;
        const int64_t first = number_divide_up(number_max(shift, 0), axis->stride);
        const int64_t end =
            number_min(number_divide_up(number_max(size + shift, 0), axis->stride), positions);
        if (end <= first)
            continue;
        taps++;
        elements += number_max(end - number_max(first, tap < period ? 0 : positions - lag), 0);
        used_positions += number_min(end, lowest_position) - first;
        lowest_position = first;
    }
    shares->elements *= (double)elements / (double)number_max(size, 1);
    shares->taps *= (double)taps / (double)number_max(axis->kernel, 1);
    shares->positions *= (double)used_positions / (double)number_max(positions, 1);
}

void window_work_trim(const struct problem *problem, const struct signature *signature,
                      struct work *work) {
    const bool is_transposed = problem->op->window_kind == WINDOW_TRANSPOSED;
    struct used_shares shares = {1, 1, 1};
    for (int i = 0; i < SPATIAL_AXES; i++) {
        const struct window_axis *axis = &problem->window.axes[i];
        trim_axis(axis, is_transposed ? axis->output : axis->input,
                  is_transposed ? axis->input : axis->output, &shares);
    }
    work_read_share(work, signature, PORT_SRC, is_transposed ? shares.positions : shares.elements);
    work_read_share(work, signature, PORT_WEI, shares.taps);
    work_read_share(work, signature, PORT_DIFF_DST,
                    is_transposed ? shares.elements : shares.positions);
}
