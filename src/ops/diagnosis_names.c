#include "ops/diagnosis_names.h"

#include <stdlib.h>
#include <string.h>

#include "ops/table.h"

// Those that the checks give for any op.
static const char *const general[] = {
    "attribute-ignored",
    "biased-rounding",
    "cached-result",
    "conversion-overflow",
    "correlated-mask",
    "dirty-padding",
    "dropout-rate",
    "extreme-value-lost",
    "fp-state-changed",
    "function-range",
    "halved-weights",
    "infinity-lost",
    "input-modified",
    "lost-tail",
    "lost-term",
    "mask-ignored",
    "nan-lost",
    "narrow-accumulator",
    "needs-alignment",
    "nondeterministic",
    "not-thread-safe",
    "old-dst-read",
    "out-of-bounds",
    "over-read",
    "reduced-precision",
    "repeated-term",
    "rounding-mode",
    "s16-saturation",
    "saturated-before-dst-scale",
    "saturated-before-sum",
    "saturated-early",
    "seed-ignored",
    "stale-state",
    "strides-ignored",
    "subnormal-flushed",
    "swapped-inputs",
    "swapped-nibbles",
    "thread-count",
    "unfinished-work",
    "uninitialised-scratchpad",
    "unwritten",
    "wrapped",
    "wrong-clamp",
    "wrong-function",
    "wrong-group",
    "wrong-index",
    "wrong-mask",
    "wrong-order",
    "wrong-signedness",
    "zero-point-on-padding",
    "zero-sign-lost",
};

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

struct names diagnosis_names(void) {
    static const char *all[128];
    struct names names = {all, sizeof *all, COUNT_OF(general)};
    memcpy(all, general, sizeof general);
    for (int op = 0; op < op_count(); op++) {
        const struct mistake *mistakes = op_at(op)->mistakes;
        for (int i = 1; mistakes && mistakes[i].diagnosis; i++) {
            if (names.count == COUNT_OF(all))
                error_internal("the ops have more than %d diagnoses", COUNT_OF(all));
            if (names_find(names, mistakes[i].diagnosis) < 0)
                all[names.count++] = mistakes[i].diagnosis;
        }
    }
    qsort(all, (size_t)names.count, sizeof *all, compare_names);
    return names;
}
