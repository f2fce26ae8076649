#include "base/clock.h"

#include <math.h>

// The best of several rounds has met no interrupt.
double clock_cost_ms(void) {
    enum { ROUNDS = 8, READINGS = 64 };
    static double cost_ms = -1;
    for (int round = cost_ms < 0 ? 0 : ROUNDS; round < ROUNDS; round++) {
        const int64_t start = clock_now_ns();
        for (int i = 1; i < READINGS; i++)
            clock_now_ns();
        const double ms = clock_ms_since(start) / READINGS;
        cost_ms = round ? fmin(cost_ms, ms) : ms;
    }
    return cost_ms;
}
