#include "ref/references.h"

#include <math.h>
#include <stdlib.h>

#include "base/bulk.h"
#include "base/memory.h"
#include "problem/declaration.h"
#include "problem/op.h"
#include "ref/dropout.h"
#include "ref/side_outputs.h"

void references_start(struct references *references, const struct signature *signature) {
    *references =
        (struct references){signature, memory_new((size_t)signature->count, sizeof(void *))};
}

bool references_build(const struct operands *operands, struct references *references) {
    const struct signature *signature = operands->signature;
    references_start(references, signature);
    if (!operands->problem->op->reference(operands, references)) {
        references_free(references);
        return false;
    }
    for (int i = 0; i < signature->count; i++) {
        const struct argument *argument = &signature->at[i];
        if (argument->is_output && !argument_is_side_output(argument) && !references->at[i])
            error_internal("there is no reference for %s", signature->at[i].name);
        if (!references->at[i])
            continue;
        references->at[i]->judges_specials =
            operands->has_edges && !operands->problem->declared.lacks_special_values;
        // The bound of a narrow sum must still show the loss of one term.
        if (declaration_narrows_sums(operands->problem))
            references->at[i]->widest =
                lesser(0.125, 2 / sqrt(greater((double)references->at[i]->terms, 1)));
        references->at[i]->judges_zero_sign = !operands->adds_zero;
        references->at[i]->epilogue.is_stochastic =
            rounding_is_stochastic(&operands->problem->rounding, argument->port->name);
    }
    if (signature->reads_outputs != OUTPUTS_SHOW_CHOICES ||
        (dropout_settle(operands, references) && side_outputs_build(operands, references)))
        return true;
    references_free(references);
    return false;
}

struct reference *references_add(struct references *references, const char *port, int index) {
    const int place = signature_find(references->signature, port, index);
    if (place < 0 || !references->signature->at[place].is_output || references->at[place])
        error_internal("%s is no output, or has a reference already", port);
    references->at[place] = memory_new(1, sizeof(struct reference));
    return references->at[place];
}

void *references_share(struct references *references, size_t bytes) {
    references->shared = bulk_new(bytes ? bytes : 1);
    return references->shared;
}

void references_free(struct references *references) {
    for (int i = 0; references->at && i < references->signature->count; i++) {
        if (references->at[i])
            reference_free(references->at[i]);
        free(references->at[i]);
    }
    free(references->at);
    bulk_free(references->shared);
    dropout_free(references->inferred);
    *references = (struct references){0};
}
