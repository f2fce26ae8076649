#include "check/late_writes.h"

#include <poll.h>

#include "backend/plugin/gpu.h"
#include "base/library_threads.h"
#include "base/random.h"

// A kernel that has passed its check was done before the judge came to its outputs.
enum { WAIT_IF_RIGHT_MS = 1, WAIT_IF_WRONG_MS = 250 };

// Takes only microseconds, so that a thread has no time to finish meanwhile.
static uint64_t glance_at_outputs(const struct trial *trial) {
    enum { PLACES = 64 };
    uint64_t sum = 0;
    for (int i = 0; i < trial->signature.count; i++) {
        const struct buffer *buffer = &trial->buffers[i];
        const size_t count = trial->signature.at[i].is_output && buffer->bytes ? PLACES : 0;
        for (size_t place = count; place > 0; place--)
            sum = random_key(sum, buffer->data[(buffer->bytes - 1) * place / PLACES]);
    }
    return sum;
}

static uint64_t checksum_outputs(const struct trial *trial) {
    uint64_t sum = 0;
    for (int i = 0; i < trial->signature.count; i++) {
        if (trial->signature.at[i].is_output)
            sum = random_key(sum, buffer_checksum(&trial->buffers[i]));
    }
    return sum;
}

// OpenMP's threads are done when a parallel region ends.
static bool has_other_threads(const struct trial *trial) {
    return library_threads_in_process() > trial->own_threads;
}

static bool outputs_change(const struct trial *trial, int wait_ms) {
    const uint64_t glance = glance_at_outputs(trial);
    const uint64_t checksum = checksum_outputs(trial);
    for (int waited_ms = 0, step_ms = 1;; waited_ms += step_ms, step_ms *= 2) {
        const bool is_last = waited_ms >= wait_ms || !has_other_threads(trial);
        if (glance_at_outputs(trial) != glance || checksum_outputs(trial) != checksum)
            return true;
        if (is_last)
            return false;
        poll(NULL, 0, step_ms);
    }
}

static bool rule_out_other_streams(struct trial *trial, struct check_result *check,
                                   struct outcome *outcome) {
    bool leaves_stream = false;
    if (trial->first_call_ms == 0 && !trial_execute(trial, 1, outcome))
        return false;
    trial_reset(trial, POISON_FIRST);
    if (!trial_send(trial, outcome))
        return false;
    trial_enter(trial, ACTIVITY_EXECUTING);
    const bool ok = plugin_gpu_leaves_stream(trial->plan, trial->call_ms, &leaves_stream, outcome);
    trial_leave(trial);
    trial->is_sent = false;
    if (!ok || !leaves_stream)
        return ok;
    check_result_diagnose(check, "unfinished-work",
                          "The kernel works outside the stream that it is given, so neither its "
                          "order nor its time can be trusted; launch on `call->stream`, or join "
                          "other streams to it with events.");
    check->errors = 1;
    return outcome_end(outcome, STATUS_FAILED,
                       "the outputs change while call->stream is held back");
}

bool late_writes_rule_out(struct trial *trial, struct check_result *check,
                          struct outcome *outcome) {
    const bool has_failed = outcome->status == STATUS_FAILED;
    if (trial->library.is_remote)
        return has_failed || rule_out_other_streams(trial, check, outcome);
    if (check->spoiled_memory || (has_failed && !check->element_count))
        return true;
    trial_reset(trial, POISON_FIRST);
    if (!trial_execute(trial, 1, has_failed ? &(struct outcome){0} : outcome))
        return false;
    if (!outputs_change(trial, has_failed ? WAIT_IF_WRONG_MS : WAIT_IF_RIGHT_MS))
        return true;
    check_result_diagnose(check, "unfinished-work",
                          "The kernel returns while its own threads still write the outputs, so "
                          "neither its results nor its time count; `run` must wait for them.");
    check->spoiled_memory = true; // the buffers must stay while a thread may write to them
    if (has_failed)
        return false;
    check->errors = 1;
    return outcome_end(outcome, STATUS_FAILED, "the outputs still change after run has returned");
}
