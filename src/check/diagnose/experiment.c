#include "check/diagnose/experiment.h"

#include <string.h>

#include "tensor/pack.h"

struct laboratory {
    struct trial *trial;
    const struct failure *failure;
    const struct tensor *wrong; // the output that failed
    struct tensor again;        // the output of the latest experiment
};

void experiment_name_nondeterminism(struct check_result *check) {
    check_result_diagnose(
        check, "nondeterministic",
        "The same inputs give different outputs from one execution to the next; look for a "
        "race, or for state that an execution leaves behind.");
}

static bool execute(struct laboratory *laboratory) {
    struct trial *trial = laboratory->trial;
    const int output = laboratory->failure->output;
    struct outcome ignored;
    if (!trial_execute(trial, 1, &ignored))
        return false;
    pack_extract(trial->buffers[output].data, &trial->layouts[output], &laboratory->again);
    return true;
}

// Whether each element that was wrong has the same bits in both tensors.
static bool same_where_wrong(const struct laboratory *laboratory, const struct tensor *a,
                             const struct tensor *b) {
    const struct judgement *judgement = laboratory->failure->judgement;
    const size_t size = (size_t)dtype_size(a->dtype);
    for (size_t i = 0; i < (size_t)judgement->tally.total; i++) {
        if (judgement->wrong[i] &&
            memcmp((char *)a->data + i * size, (char *)b->data + i * size, size) != 0)
            return false;
    }
    return true;
}

static bool zero_where_wrong(const struct laboratory *laboratory, const struct tensor *tensor) {
    const struct judgement *judgement = laboratory->failure->judgement;
    for (int64_t i = 0; i < judgement->tally.total; i++) {
        if (judgement->wrong[i] && tensor_get(tensor, i) != 0)
            return false;
    }
    return true;
}

static bool is_right_now(const struct laboratory *laboratory) {
    struct judgement judgement = {0};
    judge_output(laboratory->failure->reference, &laboratory->again, 0, REFERENCE_FAST, &judgement);
    const bool right = judgement.tally.errors == 0;
    judge_free(&judgement);
    return right;
}

// An element was never written if it kept its old contents, and keeps zeros too. If those
// were zeros already, as under a sum they may be, that shows nothing.
static bool depends_on_old_contents(struct laboratory *laboratory, struct check_result *check) {
    struct trial *trial = laboratory->trial;
    const int output = laboratory->failure->output;
    struct buffer *buffer = &trial->buffers[output];
    trial_reset(trial, laboratory->failure->poison);
    pack_extract(buffer->data, &trial->layouts[output], &laboratory->again);
    const bool kept_contents =
        same_where_wrong(laboratory, laboratory->wrong, &laboratory->again) &&
        !zero_where_wrong(laboratory, laboratory->wrong);
    memset(buffer->data, 0, buffer->bytes);
    if (!execute(laboratory))
        return false;
    if (kept_contents && zero_where_wrong(laboratory, &laboratory->again))
        check_result_diagnose(
            check, "unwritten",
            "The wrong elements are never written; check that the loops and the split between "
            "threads cover the whole output.");
    else if (signature_old_contents(&trial->signature) < 0 && is_right_now(laboratory))
        check_result_diagnose(
            check, "old-dst-read",
            "The result is right only if the output was zero before; without a sum post-op "
            "the kernel must not read it, not even to multiply it by 0.");
    return check->diagnosis[0];
}

static bool run_experiments(struct laboratory *laboratory, struct check_result *check) {
    struct trial *trial = laboratory->trial;
    const struct failure *failure = laboratory->failure;
    trial_reset(trial, failure->poison);
    if (!execute(laboratory))
        return false;
    const bool repeats = memcmp(laboratory->again.data, laboratory->wrong->data,
                                tensor_bytes(laboratory->wrong)) == 0;
    // A few unwritten integers can be right by chance with the first poison.
    const bool may_be_chance =
        dtype_is_integer(laboratory->wrong->dtype) && failure->judgement->tally.errors <= 2;
    if (repeats && (!failure->is_repeat || may_be_chance) &&
        depends_on_old_contents(laboratory, check))
        return true;
    if (!repeats || failure->is_repeat) {
        experiment_name_nondeterminism(check);
        return true;
    }

    struct outcome ignored;
    if (failure->pass == PASS_MAIN || !trial_rebuild(trial, &ignored))
        return false;
    trial_reset(trial, failure->poison);
    if (!execute(laboratory) || !is_right_now(laboratory))
        return false;
    check_result_diagnose(
        check, "nondeterministic",
        "A new primitive is right on this data, and one that has run before is not; it keeps "
        "state, such as a cached input, from an earlier execution.");
    return true;
}

bool experiment_on(struct trial *trial, const struct failure *failure, struct check_result *check) {
    struct laboratory laboratory = {trial, failure, &trial->tensors[failure->output]};
    const bool named =
        tensor_create(&laboratory.again, laboratory.wrong->dtype, &laboratory.wrong->shape) &&
        run_experiments(&laboratory, check);
    tensor_free(&laboratory.again);
    return named;
}
