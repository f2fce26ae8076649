#include "input/log/steps.h"

#include <string.h>

static bool has_size(const struct call_traits *attention, int64_t size) {
    for (int i = 0; i < ATTENTION_SIZES; i++) {
        if (attention->sizes[i] == size)
            return true;
    }
    return size == 1;
}

bool steps_belongs(const struct call_traits *call, const struct call_traits *attention) {
    const int64_t *sizes = attention->sizes;
    double volume = 1;
    if (call->is_attention)
        return memcmp(call->sizes, sizes, sizeof call->sizes) == 0;
    for (int i = 0; i < ATTENTION_SIZES && call->sizes[i]; i++) {
        if (!has_size(attention, call->sizes[i]))
            return false;
        volume *= (double)call->sizes[i];
    }
    // Each product runs over the queries, the keys and one of the two head sizes.
    const double scores = (double)sizes[SIZE_QUERIES] * (double)sizes[SIZE_KEYS];
    return !call->is_product || volume == scores * (double)sizes[SIZE_HEAD] ||
           volume == scores * (double)sizes[SIZE_VALUE];
}
