// The reference of attention's forward pass.
#include "ops/sdpa/backward.h"
#include "ops/sdpa/sdpa.h"
#include "ref/operands.h"

bool sdpa_reference(const struct operands *operands, struct references *references) {
    if (!problem_is_forward(operands->problem))
        return sdpa_backward_reference(operands, references);
    error_internal("attention has no reference");
}
