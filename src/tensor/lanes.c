#include "tensor/lanes.h"

#include <omp.h>

#include "base/independent.h"
#include "base/memory.h"
#include "base/number.h"

struct lanes *lanes_new(int64_t count, void **block) {
    *block = memory_resize(NULL, (size_t)count + 1, sizeof(struct lanes));
    return (struct lanes *)((char *)*block + -(uintptr_t)*block % sizeof(struct lanes));
}

VECTORIZED static void interleave(const double *restrict runs, int64_t count,
                                  struct lanes *restrict to) {
    for (int64_t i = 0; i < count; i++) {
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++)
            to[i].of[lane] = runs[lane * count + i];
    }
}

void lanes_load(const struct tensor *tensor, struct planes planes, int64_t first, int64_t end,
                struct lanes *to) {
    enum { PIECE = 200 };
    double runs[LANES * PIECE];
    for (const int64_t origin = first; first < end; first += PIECE) {
        const int64_t count = number_min(PIECE, end - first);
        const int64_t together = count == planes.size ? planes.count : 1;
        for (int64_t lane = 0; lane < planes.count; lane += together)
            dtype_load(tensor->dtype, tensor->data, (planes.first + lane) * planes.size + first, 1,
                       together * count, runs + lane * count);
        vector_fill(runs + planes.count * count, (LANES - planes.count) * count, 0);
        interleave(runs, count, to + (first - origin));
    }
}

VECTORIZED static void separate(const struct lanes *restrict from, int64_t count,
                                double *restrict runs) {
    INDEPENDENT
    for (int64_t i = 0; i < count; i++) {
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++)
            runs[lane * count + i] = from[i].of[lane];
    }
}

void lanes_separate(const struct lanes *from, int64_t count, double *runs) {
    separate(from, count, runs);
}

int lanes_threads(int64_t total, int64_t positions) {
    const int64_t affordable = number_max(total / LANES / 8, 1 << 20) / number_max(positions, 1);
    return total < PARALLEL_THRESHOLD
               ? 1
               : (int)number_min(number_max(affordable, 1), omp_get_max_threads());
}
