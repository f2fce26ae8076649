#include "input/log/steps.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/lookup.h"
#include "base/memory.h"
#include "tensor/shape.h"

void steps_add(struct steps *steps, struct step step) {
    steps->at = steps->at ? steps->at : memory_new(MOST_STEPS, sizeof *steps->at);
    steps->at[steps->count++] = step;
}

static bool has_size(const struct call_traits *attention, int64_t size) {
    for (int i = 0; i < ATTENTION_SIZES; i++) {
        if (attention->sizes[i] == size)
            return true;
    }
    return size == 1;
}

// Whether the call works on the sizes of this attention, in a way that attention does.
static bool has_sizes(const struct call_traits *call, const struct call_traits *attention) {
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

struct claim steps_start_claim(const struct call_traits *attention, const char *kernel,
                               const struct step *partition, bool is_creation) {
    const bool is_by_head = !is_creation && strstr(kernel, "decomp");
    return (struct claim){attention, is_by_head,
                          partition->has_time && !is_by_head ? partition->ms : HUGE_VAL,
                          is_by_head || is_creation || attention->is_backward ? INT_MAX : 2};
}

// Before the first product, attention only converts its inputs.
bool steps_take(struct claim *claim, const struct call_traits *call, double ms) {
    if (ms > claim->ms || (claim->is_by_head && call->is_batched) ||
        (!claim->products && !call->is_reorder && !call->is_graph_op) ||
        !has_sizes(call, claim->attention))
        return false;
    claim->ms -= ms;
    claim->products -= call->is_product;
    return true;
}

uint64_t steps_digest_product(const struct call_traits *call, int which) {
    const int64_t *sizes = call->sizes;
    const struct shape products[] = {
        {3, {sizes[SIZE_QUERIES], sizes[SIZE_KEYS], sizes[SIZE_HEAD]}},
        {3, {sizes[SIZE_QUERIES], sizes[SIZE_VALUE], sizes[SIZE_KEYS]}}};
    return call->is_attention || (call->is_product && call->may_be_step)
               ? lookup_quick_digest(0, shape_text(&products[which]).text)
               : 0;
}
