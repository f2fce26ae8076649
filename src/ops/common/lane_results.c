#include "ops/common/lane_results.h"

#include "base/number.h"

// Small planes follow one another in the tensor, and so are passed on together.
void lane_results_pass(struct planes planes, int64_t first, int64_t end, const struct lanes *values,
                       const struct lanes *errors, core_sink *sink, void *context) {
    enum { PIECE = RUN_LENGTH - LANES }; // a power of two would crowd the lanes in the cache
    double run_values[LANES * PIECE];
    double run_errors[LANES * PIECE];
    for (int64_t done = 0; done < end - first; done += PIECE) {
        const int64_t count = number_min(PIECE, end - first - done);
        const int64_t together = count == planes.size ? RUN_LENGTH / count : 1;
        lanes_separate(values + done, count, run_values);
        lanes_separate(errors + done, count, run_errors);
        for (int64_t lane = 0; lane < planes.count; lane += together)
            sink(context, (planes.first + lane) * planes.size + first + done,
                 number_min(together, planes.count - lane) * count, run_values + lane * count,
                 run_errors + lane * count);
    }
}
