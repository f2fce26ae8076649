#include "problem/diagnosis_names.h"

struct names diagnosis_names(void) {
    static const char *const names[] = {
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
    return NAMES(names);
}
