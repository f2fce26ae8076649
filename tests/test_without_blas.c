// The tests of test_fast_paths.c, as on a machine without OpenBLAS: this replaces ref/blas.c.
#include <stddef.h>

#include "ref/blas.h"

const struct blas *blas_load(void) {
    return NULL;
}
