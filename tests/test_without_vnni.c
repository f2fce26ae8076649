// The tests of test_fast_paths.c, as on a processor without VNNI: this replaces ref/integer_gemm.c.
#include <stddef.h>

#include "ref/integer_gemm.h"

integer_gemm_function *integer_gemm_find(void) {
    return NULL;
}
