#include "ops/diagnosis_names.h"

#include <stdlib.h>
#include <string.h>

#include "ops/table.h"

// Those that the checks give for any op.
static const char *const general[] = {
    "attribute-ignored",
    "dirty-padding",
    "extreme-value-lost",
    "halved-weights",
    "input-modified",
    "lost-tail",
    "mask-ignored",
    "nondeterministic",
    "old-dst-read",
    "out-of-bounds",
    "reduced-precision",
    "rounding-mode",
    "s16-saturation",
    "saturated-before-dst-scale",
    "saturated-before-sum",
    "saturated-early",
    "unwritten",
    "wrapped",
    "wrong-clamp",
    "wrong-function",
    "wrong-order",
    "wrong-signedness",
    "zero-point-on-padding",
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
