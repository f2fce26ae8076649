#include "check/repeat.h"

#include <inttypes.h>
#include <string.h>

#include "check/diagnose/experiment.h"
#include "check/inspect.h"
#include "tensor/pack.h"

enum { EXECUTIONS = 4 };

static void list_differences(const struct tensor *first, const struct tensor *again,
                             struct check_result *check) {
    const size_t size = (size_t)dtype_size(first->dtype);
    if (memcmp(first->data, again->data, tensor_bytes(first)) == 0)
        return;
    for (int64_t i = 0; i < shape_count(&first->shape); i++) {
        if (memcmp((char *)first->data + (size_t)i * size, (char *)again->data + (size_t)i * size,
                   size) == 0 ||
            check->errors++ >= SHOWN_ELEMENTS)
            continue;
        const double value = tensor_get(first, i);
        struct wrong_element *element = &check->elements[check->element_count++];
        *element =
            (struct wrong_element){{first->shape.rank}, value, tensor_get(again, i), value, value};
        shape_locate(&first->shape, i, element->position.dims);
    }
}

static bool compare_output(struct trial *trial, int output, int execution,
                           struct check_result *check, struct outcome *outcome) {
    struct tensor *first = &trial->tensors[output];
    const char *name = trial->signature.at[output].name;
    if (execution == 0) {
        pack_extract(trial->buffers[output].data, &trial->layouts[output], first);
        return true;
    }
    struct tensor again;
    if (!tensor_create(&again, first->dtype, &first->shape))
        return outcome_skip(outcome, SKIP_MEMORY, "there is no memory for a second copy of %s",
                            name);
    pack_extract(trial->buffers[output].data, &trial->layouts[output], &again);
    list_differences(first, &again, check);
    tensor_free(&again);
    if (!check->errors)
        return true;
    text_copy(check->tensor, sizeof check->tensor, name);
    experiment_name_nondeterminism(check);
    return outcome_end(outcome, STATUS_FAILED,
                       "%" PRId64 " values of %s differ between executions 1 and %d", check->errors,
                       name, execution + 1);
}

void repeat_trial(struct trial *trial, struct check_result *check, struct outcome *outcome) {
    if (!trial_load(trial, PASS_MAIN, outcome))
        return;
    check->passes = 1;
    check->total = signature_output_count(&trial->signature);
    for (int execution = 0; execution < EXECUTIONS; execution++) {
        trial_reset(trial, POISON_FIRST);
        if (!trial_execute(trial, 1, outcome) ||
            !inspect_surroundings(trial, POISON_FIRST, check, outcome))
            return;
        for (int i = 0; i < trial->signature.count; i++) {
            if (trial->signature.at[i].is_output &&
                !compare_output(trial, i, execution, check, outcome))
                return;
        }
    }
    *outcome = (struct outcome){.status = STATUS_PASSED};
}
