#include "check/diagnose/experiment.h"

#include <math.h>
#include <string.h>

#include "backend/plugin/prepare.h"
#include "check/execution.h"
#include "check/inspect.h"
#include "tensor/pack.h"

// A race can be right or wrong by chance, so a cause must show this often in turn.
enum { CONFIRMATIONS = 3, RUNS_ALONE = 8 };

// How one experiment runs.
struct setup {
    unsigned conditions;
    bool is_new;           // the primitive has never run
    bool has_zero_scratch; // in place of poison, whether ours or the library's
    bool has_zero_guards;  // around the inputs
    bool primes;           // a plug-in's `prepare` is called just before the execution
};

struct laboratory {
    struct trial *trial;
    const struct failure *failure;
    const struct tensor *wrong; // the output that failed
    struct setup original;      // as the failure had it, but on one thread of ours
    struct tensor again;        // the output of the latest experiment
    bool has_given_up;          // an experiment could not run, so that none can be believed
};

void experiment_name_nondeterminism(struct check_result *check) {
    check_result_diagnose(
        check, "nondeterministic",
        "The same inputs give different outputs from one execution to the next; look for a "
        "race, or for state that an execution leaves behind.");
}

void experiment_name_over_read(struct check_result *check) {
    check_result_diagnose(
        check, "over-read",
        "The kernel reads outside a buffer, and so crashes where that lies next to "
        "an unmapped page; mask the loads of its first or last block.");
}

static void name_stale_state(struct check_result *check) {
    check_result_diagnose(
        check, "stale-state",
        "The kernel is right on this data when it is new, and not once it has run; it keeps "
        "something from an earlier execution, such as an address, a size, a scale or an input.");
}

static enum heap_fill fill_of(const struct setup *setup) {
    return setup->has_zero_scratch ? HEAP_ZEROED : HEAP_POISONED;
}

static bool prepare(struct laboratory *laboratory, const struct setup *setup) {
    struct trial *trial = laboratory->trial;
    struct outcome ignored;
    laboratory->has_given_up =
        laboratory->has_given_up ||
        (setup->is_new && !trial_rebuild(trial, fill_of(setup), &ignored)) ||
        !execution_prepare(trial, setup->conditions, laboratory->failure->poison, &ignored) ||
        (setup->primes && !trial_prime_again(trial, &ignored));
    if (setup->has_zero_scratch && trial->scratch.data)
        buffer_poison(&trial->scratch, POISON_NONE);
    trial->is_sent = false;
    for (int i = 0; setup->has_zero_guards && i < trial->signature.count; i++) {
        if (trial->buffers[i].data)
            buffer_arm(&trial->buffers[i], POISON_NONE);
    }
    return !laboratory->has_given_up;
}

static bool execute(struct laboratory *laboratory, const struct setup *setup) {
    struct trial *trial = laboratory->trial;
    const int output = laboratory->failure->output;
    laboratory->has_given_up = !execution_run(trial, setup->conditions, fill_of(setup),
                                              &(struct side_effects){0}, &(struct outcome){0});
    if (!laboratory->has_given_up && laboratory->again.data)
        pack_extract(trial->buffers[output].data, &trial->layouts[output], &laboratory->again);
    return !laboratory->has_given_up;
}

static bool run(struct laboratory *laboratory, const struct setup *setup) {
    return prepare(laboratory, setup) && execute(laboratory, setup);
}

static bool is_as_before(const struct laboratory *laboratory) {
    return memcmp(laboratory->again.data, laboratory->wrong->data,
                  tensor_bytes(laboratory->wrong)) == 0;
}

static bool is_right_now(const struct laboratory *laboratory) {
    if (is_as_before(laboratory))
        return false;
    struct judgement judgement = {0};
    judge_output(laboratory->failure->reference, &laboratory->again, 0, REFERENCE_FAST, &judgement);
    const bool right = judgement.tally.errors == 0;
    judge_free(&judgement);
    return right;
}

static bool is_right(struct laboratory *laboratory, const struct setup *setup) {
    return run(laboratory, setup) && is_right_now(laboratory);
}

// Whether the kernel is right each time in one setup, and wrong each time in the other.
static bool tells_apart(struct laboratory *laboratory, struct setup right, struct setup wrong) {
    for (int i = 0; i < CONFIRMATIONS; i++) {
        if (!is_right(laboratory, &right) || is_right(laboratory, &wrong))
            return false;
    }
    return !laboratory->has_given_up;
}

static bool needs(struct laboratory *laboratory, unsigned conditions) {
    const unsigned all = laboratory->original.conditions;
    return all & conditions &&
           tells_apart(laboratory, (struct setup){conditions_without(all, conditions)},
                       laboratory->original);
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

// An element was never written if it kept its old contents, and keeps zeros too. If those
// were zeros already, as under a sum they may be, that shows nothing.
static bool depends_on_old_contents(struct laboratory *laboratory, struct check_result *check) {
    struct trial *trial = laboratory->trial;
    const int output = laboratory->failure->output;
    struct buffer *buffer = &trial->buffers[output];
    if (!prepare(laboratory, &laboratory->original))
        return false;
    pack_extract(buffer->data, &trial->layouts[output], &laboratory->again);
    // A forward pass that comes first has written its outputs, unless they still hold poison.
    const bool is_written_before =
        trial->signature.repeats_forward_pass && !isnan(check->elements[0].got);
    const bool kept_contents =
        !is_written_before && same_where_wrong(laboratory, laboratory->wrong, &laboratory->again) &&
        !zero_where_wrong(laboratory, laboratory->wrong);
    memset(buffer->data, 0, buffer->bytes);
    if (!execute(laboratory, &laboratory->original))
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

static bool needs_second_thread(struct laboratory *laboratory) {
    bool is_right_alone = laboratory->failure->conditions & CONDITION_SECOND_THREAD;
    for (int i = 0; is_right_alone && i < RUNS_ALONE; i++)
        is_right_alone = is_right(laboratory, &laboratory->original);
    return is_right_alone;
}

static bool depends_on_conditions(struct laboratory *laboratory, struct check_result *check) {
    for (const struct condition_cause *cause = conditions_causes; cause->conditions; cause++) {
        if (cause->conditions == CONDITION_SECOND_THREAD ? needs_second_thread(laboratory)
                                                         : needs(laboratory, cause->conditions)) {
            check_result_diagnose(check, cause->diagnosis, cause->advice);
            return true;
        }
    }
    return false;
}

// The wrong values change with what lies around the buffers, and with nothing else.
static bool depends_on_guards(struct laboratory *laboratory, struct check_result *check) {
    struct setup zeroed = laboratory->original;
    zeroed.has_zero_guards = true;
    for (int i = 0; i < CONFIRMATIONS; i++) {
        if (!run(laboratory, &zeroed) || is_as_before(laboratory) ||
            !run(laboratory, &laboratory->original) || !is_as_before(laboratory))
            return false;
    }
    experiment_name_over_read(check);
    return true;
}

// The library allocates its own scratchpad with the primitive, so this needs new ones.
static bool depends_on_scratch(struct laboratory *laboratory, struct check_result *check) {
    const unsigned conditions = laboratory->original.conditions;
    const bool is_new = !laboratory->trial->scratch.data;
    if (!tells_apart(laboratory, (struct setup){conditions, is_new, .has_zero_scratch = true},
                     (struct setup){conditions, is_new}))
        return false;
    check_result_diagnose(check, "uninitialised-scratchpad",
                          "The result is right only if scratch memory held zeros, but it may hold "
                          "anything; the kernel must write each part before it reads it.");
    return true;
}

static bool has_prepare(const struct trial *trial) {
    return trial_is_plugin(trial) && plugin_has_prepare(trial->plan);
}

static bool depends_on_prepared_scratch(struct laboratory *laboratory, struct check_result *check) {
    const unsigned conditions = laboratory->original.conditions;
    if (!has_prepare(laboratory->trial) || !laboratory->trial->scratch.data ||
        !tells_apart(laboratory, (struct setup){conditions, .primes = true},
                     (struct setup){conditions, .has_zero_scratch = true, .primes = true}))
        return false;
    check_result_diagnose(
        check, "uninitialised-scratchpad",
        "The result is right only if call->scratch still holds what prepare wrote, but it "
        "may hold anything; keep that in call->prepared.");
    return true;
}

// A new primitive that is right once, and then wrong on the same data, keeps no earlier data.
static bool depends_on_history(struct laboratory *laboratory, struct check_result *check) {
    if (!is_right(laboratory, &(struct setup){laboratory->original.conditions, .is_new = true}))
        return false;
    experiment_name_nondeterminism(check);
    for (int i = 0; i < CONFIRMATIONS; i++) {
        if (!is_right(laboratory, &laboratory->original))
            return true;
    }
    name_stale_state(check);
    return true;
}

// The kernel is wrong each time that other data came just before, and right when this data did.
static bool lags_behind(struct laboratory *laboratory, struct check_result *check) {
    struct trial *trial = laboratory->trial;
    const struct setup *setup = &laboratory->original;
    for (int i = 0; i < CONFIRMATIONS; i++) {
        if (!is_right(laboratory, setup))
            return false;
        const bool has_run =
            trial_load(trial, PASS_MAIN, &(struct outcome){0}) && run(laboratory, setup);
        if (!trial_load(trial, laboratory->failure->pass, &(struct outcome){0}) || !has_run ||
            is_right(laboratory, setup))
            return false;
    }
    check_result_diagnose(check, "stale-state",
                          "The kernel is right only when it gets the same data twice in a row; it "
                          "uses something of the execution before, such as its scales.");
    return true;
}

// A library may keep an address for longer than one primitive.
static bool depends_on_addresses(struct laboratory *laboratory, struct check_result *check) {
    if (!(laboratory->original.conditions & CONDITIONS_OF_PLACEMENT) ||
        !tells_apart(laboratory, (struct setup){0}, (struct setup){CONDITION_MOVED}))
        return false;
    check_result_diagnose(check, "stale-state",
                          "The kernel is right only on the buffers of its first execution; it "
                          "must take their addresses anew each time.");
    return true;
}

// The conditions are tried first, while the primitive is still the one that failed.
static bool run_experiments(struct laboratory *laboratory, struct check_result *check) {
    const struct failure *failure = laboratory->failure;
    if (!run(laboratory, &laboratory->original))
        return false;
    const bool repeats = is_as_before(laboratory);
    // A check calls a plug-in's `prepare` more than once before the first execution.
    const bool has_run_before = failure->conditions || failure->is_repeat ||
                                failure->pass != PASS_MAIN || has_prepare(laboratory->trial);
    if (depends_on_conditions(laboratory, check) ||
        depends_on_prepared_scratch(laboratory, check) ||
        (repeats && has_run_before &&
         (depends_on_history(laboratory, check) || depends_on_addresses(laboratory, check))) ||
        (repeats &&
         (depends_on_guards(laboratory, check) || depends_on_old_contents(laboratory, check))) ||
        (!repeats && failure->pass != PASS_MAIN && lags_behind(laboratory, check)) ||
        depends_on_scratch(laboratory, check))
        return true;
    if (laboratory->has_given_up || (repeats && !failure->is_repeat))
        return false;
    experiment_name_nondeterminism(check);
    return true;
}

static struct laboratory laboratory_for(struct trial *trial, const struct failure *failure) {
    return (struct laboratory){trial,
                               failure,
                               &trial->tensors[failure->output],
                               {failure->conditions & ~(unsigned)CONDITION_SECOND_THREAD}};
}

static bool make_room(struct laboratory *laboratory) {
    return tensor_create(&laboratory->again, laboratory->wrong->dtype, &laboratory->wrong->shape);
}

bool experiment_on(struct trial *trial, const struct failure *failure, struct check_result *check) {
    struct laboratory laboratory = laboratory_for(trial, failure);
    const bool named = make_room(&laboratory) && run_experiments(&laboratory, check);
    tensor_free(&laboratory.again);
    return named;
}

bool experiment_needs(struct trial *trial, const struct failure *failure, unsigned conditions) {
    struct laboratory laboratory = laboratory_for(trial, failure);
    const bool is_needed = make_room(&laboratory) && needs(&laboratory, conditions);
    tensor_free(&laboratory.again);
    return is_needed;
}

static bool writes_outside(struct laboratory *laboratory, const struct setup *setup) {
    struct check_result ignored;
    return !run(laboratory, setup) ||
           !inspect_surroundings(laboratory->trial, laboratory->failure->poison, &ignored,
                                 &(struct outcome){0});
}

// An input that was changed stays so, and then counts against the new primitive too.
void experiment_on_stray_write(struct trial *trial, const struct failure *failure,
                               struct check_result *check) {
    struct laboratory laboratory = laboratory_for(trial, failure);
    if (failure->conditions && writes_outside(&laboratory, &laboratory.original) &&
        !writes_outside(&laboratory,
                        &(struct setup){laboratory.original.conditions, .is_new = true}) &&
        !writes_outside(&laboratory, &laboratory.original))
        name_stale_state(check);
}
