#include "backend/plugin/declared.h"

#include <string.h>

#include "problem/op.h"

// docs/checking.md has the source of these sizes.
static int tensor_core_block(const struct declaration *declared,
                             const struct signature *signature) {
    const bool has_narrow_factors = dtype_info(signature->at[0].dtype)->bits < 32 ||
                                    declared->inputs == FPMATH_F16 ||
                                    declared->inputs == FPMATH_BF16;
    return has_narrow_factors ? 8 : 4;
}

void declared_describe(const struct declaration *declared, const struct problem *problem,
                       const struct signature *signature, struct kernel *kernel) {
    const char *op = problem->op->name;
    kernel->declared = *declared;
    kernel->truncated_block =
        declared->uses_tensor_cores ? tensor_core_block(declared, signature) : 0;
    kernel->arithmetic = (struct arithmetic){
        .sums_pairs_in_16_bits = declared->saturates_pairs &&
                                 dtype_is_int8(problem->dtypes[MAIN_SRC]) &&
                                 problem->dtypes[MAIN_WEI] == DTYPE_S8,
        // The formulas of these two have an addition, even where it adds nothing.
        .adds_zero = strcmp(op, "reorder") == 0 || strcmp(op, "resampling") == 0,
    };
}
