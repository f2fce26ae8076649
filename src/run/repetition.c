// The experiment is a randomised trial. Before each call the inputs are written again, and a coin
// decides whether their elements get new lowest bits. Either way the processor's caches are in the
// same state and a branch on the data goes the same way, so noise and cold caches hit both groups
// alike. If the groups do not differ, the chance that three quarters of one are all faster than the
// whole of the other is C(32, 24) / C(64, 24), or 4e-11.
#include "run/repetition.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backend/plugin/prepare.h"
#include "base/random.h"
#include "base/vector.h"
#include "check/conditions.h"
#include "ref/interval.h"
#include "run/timing.h"

// Branches on how a sum was rounded do follow the lowest bits, but cannot cost this much.
#define FAILED_GAIN 3.0

enum { GROUP_SIZE = 32, FEWEST_TO_ACQUIT = 3 };

struct varied_input {
    struct buffer *buffer;
    struct buffer original, mask; // of the bits that may change; empty if none may
};

struct experiment {
    struct trial *trial;
    struct outcome *outcome;
    double timed_ms;
    double repeated_ms;          // of a call on repeated inputs, at the machine's present speed
    struct varied_input *inputs; // one for each argument
    uint64_t variant;            // of the data that the buffers hold
    struct group {
        double ms[GROUP_SIZE];
        int count;
    } changed, unchanged;
};

// Indices, seeds, scales and the like must stay as they are.
static bool may_vary(const struct trial *trial, const struct argument *argument) {
    const struct dtype_info *type = dtype_info(argument->dtype);
    return !argument->is_output && !argument_is_quantization(argument) &&
           !argument_is(argument, PORT_OLD_DST) &&
           !(plugin_is_constant(argument) && trial->problem->has_constant_weights) &&
           type->bits >= 8 &&
           (!type->is_integer || type->bits == 8 || argument_is(argument, PORT_SRC));
}

// No element may become or cease to be zero, subnormal or not finite, which could cost time.
static void mark_lowest_bits(enum dtype dtype, const struct buffer *values, struct buffer *mask) {
    const struct dtype_info *type = dtype_info(dtype);
    const double least = type->is_integer ? 2 : interval_least_normal(dtype);
    const size_t size = (size_t)dtype_size(dtype);
    const size_t total = values->bytes / size;
    memset(mask->data, 0, mask->bytes);
    for (size_t start = 0; start < total; start += RUN_LENGTH) {
        const size_t count = total - start < RUN_LENGTH ? total - start : RUN_LENGTH;
        double run[RUN_LENGTH];
        dtype_load(dtype, values->data, (int64_t)start, 1, (int64_t)count, run);
        for (size_t i = 0; i < count; i++)
            mask->data[(start + i) * size] = fabs(run[i]) >= least && fabs(run[i]) < type->highest;
    }
}

static bool copy_inputs(struct experiment *experiment) {
    struct trial *trial = experiment->trial;
    trial_reset(trial, POISON_FIRST);
    for (int i = 0; i < trial->signature.count; i++) {
        const struct argument *argument = &trial->signature.at[i];
        struct varied_input *input = &experiment->inputs[i];
        input->buffer =
            &trial->buffers[argument->is_overwritten ? signature_first_output(&trial->signature)
                                                     : i];
        if (!input->buffer->bytes || !may_vary(trial, argument))
            continue;
        if (!buffer_create(&input->original, input->buffer->bytes) ||
            !buffer_create(&input->mask, input->buffer->bytes))
            return trial_lacks_memory(trial, experiment->outcome);
        memcpy(input->original.data, input->buffer->data, input->buffer->bytes);
        mark_lowest_bits(argument->dtype, &input->original, &input->mask);
    }
    return true;
}

VECTORIZED static void write_variant(uint64_t key, size_t bytes, const unsigned char *original,
                                     const unsigned char *mask, unsigned char *restrict data) {
    for (size_t i = 0; i < bytes; i++)
        data[i] = (unsigned char)(original[i] ^ (mask[i] & random_bits(key, (uint32_t)i)));
}

static bool write_and_call(struct experiment *experiment, double *ms) {
    struct trial *trial = experiment->trial;
    for (int i = 0; i < trial->signature.count; i++) {
        const struct varied_input *input = &experiment->inputs[i];
        write_variant(random_key(experiment->variant, (uint64_t)i), input->mask.bytes,
                      input->original.data, input->mask.data, input->buffer->data);
    }
    trial->is_sent = false;
    return timing_time_calls(trial, 1, ms, experiment->outcome);
}

static bool is_near(double ms, double base_ms) {
    return ms <= REPETITION_NOTED_GAIN * base_ms;
}

// A cache may need many equal calls before it answers, but no more than the timing had room for.
// If it is not fast by then, the machine has slowed, and the best that it did is the new aim.
static bool repeat_until_fast(struct experiment *experiment) {
    const double budget_ms = (double)experiment->trial->problem->settings.budget_ms;
    const int64_t start = clock_now_ns();
    double least_ms = (double)INFINITY;
    for (int64_t calls = 1; !is_near(least_ms, experiment->repeated_ms); calls += calls / 2 + 1) {
        double ms = 0;
        if (!timing_time_calls(experiment->trial, calls, &ms, experiment->outcome))
            return false;
        least_ms = fmin(least_ms, ms / (double)calls);
        if (calls > 1 && clock_ms_since(start) > budget_ms)
            experiment->repeated_ms = fmax(experiment->repeated_ms, least_ms);
    }
    // A kernel that works in place has changed its input.
    return write_and_call(experiment, &(double){0});
}

static double least_of(const struct group *group) {
    double least_ms = (double)INFINITY;
    for (int i = 0; i < group->count; i++)
        least_ms = fmin(least_ms, group->ms[i]);
    return least_ms;
}

static bool is_acquitted(const struct experiment *experiment) {
    const double changed_ms = least_of(&experiment->changed);
    return is_near(changed_ms, experiment->timed_ms) ||
           (experiment->unchanged.count >= FEWEST_TO_ACQUIT &&
            is_near(changed_ms, least_of(&experiment->unchanged)));
}

// True if both groups are full. Most kernels are acquitted by their first call on changed inputs.
static bool take_samples(struct experiment *experiment) {
    struct group *changed = &experiment->changed;
    struct group *unchanged = &experiment->unchanged;
    for (uint64_t draw = 0; changed->count + unchanged->count < 2 * GROUP_SIZE; draw++) {
        const int left = 2 * GROUP_SIZE - changed->count - unchanged->count;
        const bool changes = !draw || random_below(0, draw, left) < GROUP_SIZE - changed->count;
        struct group *group = changes ? changed : unchanged;
        if (draw && !repeat_until_fast(experiment))
            return false;
        experiment->variant += changes;
        if (!write_and_call(experiment, &group->ms[group->count++]) || is_acquitted(experiment))
            return false;
    }
    return true;
}

static void conclude(struct experiment *experiment, struct result *result) {
    struct check_result *check = &result->check;
    const struct timing changed = statistics_summarize(experiment->changed.ms, GROUP_SIZE);
    const struct timing unchanged = statistics_summarize(experiment->unchanged.ms, GROUP_SIZE);
    const double quartile_ms = experiment->unchanged.ms[GROUP_SIZE * 3 / 4 - 1]; // now sorted
    char finding[160];
    if (is_near(changed.min_ms, quartile_ms))
        return;
    text_format(finding, sizeof finding,
                "a call takes %.1f times as long if the lowest bits of its inputs have changed",
                changed.median_ms / unchanged.median_ms);
    if (changed.min_ms < FAILED_GAIN * quartile_ms) {
        text_format(check->note, sizeof check->note, "the time holds only for repeated inputs: %s",
                    finding);
        return;
    }
    check->errors = 1;
    check->conditions = CONDITION_AFTER_TIMING;
    check_result_diagnose(
        check, "cached-result",
        "The results are right, but the kernel recognises inputs that it has seen, "
        "so its time is that of a look-up; each call must compute its answer.");
    outcome_end(&result->outcome, STATUS_FAILED, "the time is that of a cache: %s", finding);
}

void repetition_test(struct trial *trial, double timed_ms, struct result *result) {
    struct experiment experiment = {
        trial, &result->outcome, timed_ms, timed_ms,
        memory_new((size_t)trial->signature.count, sizeof *experiment.inputs)};
    if (copy_inputs(&experiment) && take_samples(&experiment))
        conclude(&experiment, result);
    trial_leave(trial);
    for (int i = 0; i < trial->signature.count; i++) {
        buffer_free(&experiment.inputs[i].original);
        buffer_free(&experiment.inputs[i].mask);
    }
    free(experiment.inputs);
}
