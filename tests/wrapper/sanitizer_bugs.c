// Faults that change no result, and that only a sanitizer sees.
#include <limits.h>
#include <stdlib.h>

#include "wrapper.h"

static void overflow_integer(const struct bug *bug, struct call *call) {
    volatile int sum = INT_MAX;
    sum += bug->variant;
    (void)sum;
    wrapper_execute(call);
}

// The variant is an index. The pointer hides the array's size from the compiler.
static void read_global(const struct bug *bug, struct call *call) {
    static char table[4];
    const volatile char *volatile bytes = table;
    (void)bytes[bug->variant];
    wrapper_execute(call);
}

// The variant is a number of bytes. A later block replaces any copy of an earlier one's address.
static void leak(const struct bug *bug, struct call *call) {
    static void *volatile latest;
    for (int i = 0; i < 8; i++)
        latest = malloc((size_t)bug->variant);
    (void)latest;
    wrapper_execute(call);
}

const struct bug sanitizer_bugs[] = {
    {"integer-overflows", overflow_integer, 0, 1},
    {"read-after-global", read_global, 0, 4},
    {"leak", leak, 0, 4321},
    {NULL},
};
