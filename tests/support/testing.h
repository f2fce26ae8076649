// cmocka, with what it needs included first, and a few more assertions.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

// A test that has no use for cmocka's state.
#define TEST(name) static void name(void **state __attribute__((unused)))

static inline void assert_contains(const char *text, const char *part) {
    if (!strstr(text, part))
        fail_msg("'%s' is not in:\n%s", part, text);
}

static inline void assert_lacks(const char *text, const char *part) {
    if (strstr(text, part))
        fail_msg("'%s' is in:\n%s", part, text);
}

static inline void assert_near(double got, double expected, double tolerance) {
    if (got != expected && !(fabs(got - expected) <= tolerance))
        fail_msg("got %.17g, expected %.17g", got, expected);
}

static inline void assert_exactly(double got, double expected) {
    assert_near(got, expected, 0);
}

static inline void assert_between(int64_t got, int64_t least, int64_t most) {
    if (got < least || got > most)
        fail_msg("%lld is not from %lld to %lld", (long long)got, (long long)least,
                 (long long)most);
}
