// The half of a trial that moves data: into its tensors and buffers, and through the kernel.
#include <stdlib.h>
#include <string.h>

#include "base/bulk.h"
#include "check/buffers.h"
#include "check/compensation.h"
#include "check/trial.h"
#include "data/companions.h"
#include "data/originals.h"
#include "input/data_folder.h"
#include "tensor/pack.h"

static bool allocate_tensors(struct trial *trial) {
    for (int i = 0; i < trial->signature.count; i++) {
        const struct argument *argument = &trial->signature.at[i];
        if (!trial->tensors[i].data &&
            !tensor_create(&trial->tensors[i], argument->dtype, &argument->shape))
            return false;
    }
    return true;
}

// Padding is zero, as kernels may assume. Gaps are poison, so that using them shows.
static void store(struct tensor *tensor, const struct layout *layout, struct buffer *buffer,
                  enum poison poison) {
    if (layout_has_padding(layout))
        buffer_poison(buffer, POISON_NONE);
    else if (layout_has_gaps(layout) || dtype_info(layout->dtype)->bits < 8)
        buffer_poison(buffer, poison);
    pack_tensor(tensor, layout, buffer->data);
    if (layout_repeats(layout))
        pack_extract(buffer->data, layout, tensor);
}

// The library gets a copy, so that it cannot change what the reference reads.
static bool import(struct trial *trial, int place, struct outcome *outcome) {
    struct tensor *tensor = &trial->tensors[place];
    const struct layout layout = layout_dense(tensor->dtype, &tensor->shape);
    struct buffer dense;
    if (!buffer_create(&dense, layout.bytes))
        return outcome_skip(outcome, SKIP_MEMORY, "there is no memory for a copy of the weights");
    store(tensor, &layout, &dense, POISON_FIRST);
    memset(trial->buffers[place].data, 0, trial->buffers[place].bytes);
    trial_enter(trial, ACTIVITY_EXECUTING);
    const bool ok = trial->library.backend->import(trial->plan, place, dense.data, outcome);
    trial_leave(trial);
    buffer_free(&dense);
    return ok;
}

bool trial_generate(struct trial *trial, enum pass pass, struct outcome *outcome) {
    const struct problem *problem = trial->problem;
    struct error error;
    if (!allocate_tensors(trial))
        return trial_lacks_memory(trial, outcome);
    if (trial->originals && !originals_convert(trial->originals, &trial->signature, trial->limits,
                                               trial->tensors, trial->given))
        return trial_lacks_memory(trial, outcome);
    if (!trial->originals && problem->settings.data[0] &&
        !data_folder_read(problem, &trial->signature, trial->limits, trial->tensors, trial->given,
                          &error))
        return outcome_end(outcome, STATUS_FAILED, "%s", error.message);
    if (trial->signature.stored) {
        const int weights = signature_find(&trial->signature, PORT_WEI, 0);
        const struct layout dense = layout_dense(trial->stored.dtype, &trial->stored.shape);
        pack_extract(trial->stored.plain.data, &dense, &trial->tensors[weights]);
        trial->given[weights] = true;
    }
    recipe_make(problem, &trial->signature, trial->limits, pass, &trial->recipe);
    recipe_fill(&trial->recipe, &trial->signature, trial->given, trial->tensors);
    return true;
}

void trial_generate_fresh(struct trial *trial, int draw) {
    struct problem *problem = memory_new(1, sizeof *problem);
    *problem = *trial->problem;
    problem->settings.seed ^= draw << 24;
    recipe_make(problem, &trial->signature, trial->limits, PASS_MAIN, &trial->recipe);
    recipe_fill(&trial->recipe, &trial->signature, trial->given, trial->tensors);
    trial->recipe.problem = trial->problem;
    free(problem);
}

struct operands trial_operands(const struct trial *trial) {
    return (struct operands){trial->problem,
                             &trial->signature,
                             trial->tensors,
                             problem_has_user_data(trial->problem),
                             trial->kernel.truncated_block,
                             .has_edges = trial->recipe.pass == PASS_EDGES,
                             .adds_zero = trial->kernel.arithmetic.adds_zero,
                             .has_single_terms = trial->recipe.has_single_terms,
                             .parts = trial->recipe.parts,
                             .halves_weights = trial->kernel.arithmetic.halves_weights};
}

static bool transfer(const struct trial *trial, enum transfer way, struct outcome *outcome) {
    if (!trial->library.is_remote)
        return true;
    trial_enter(trial, ACTIVITY_EXECUTING);
    const bool ok = trial->library.backend->transfer(trial->plan, way, outcome);
    trial_leave(trial);
    return ok;
}

bool trial_send(struct trial *trial, struct outcome *outcome) {
    trial->is_sent = trial->is_sent || transfer(trial, TRANSFER_SEND, outcome);
    return trial->is_sent;
}

static bool prime(struct trial *trial, struct outcome *outcome) {
    if (!trial_send(trial, outcome))
        return false;
    trial_enter(trial, trial_is_plugin(trial) ? ACTIVITY_PREPARING : ACTIVITY_EXECUTING);
    const bool primed = trial->library.backend->prime(trial->plan, outcome);
    trial_leave(trial);
    return primed;
}

// A view of a user's file holds its tensor already, unless that is fresh.
static bool store_inputs(struct trial *trial, bool are_fresh, struct outcome *outcome) {
    const struct signature *signature = &trial->signature;
    for (int i = 0; i < signature->count; i++) {
        if (!buffers_has_buffer(trial, i) || signature->at[i].is_output)
            continue;
        struct error error;
        if (!companions_derive(signature, i, trial->given[i], trial->tensors, &error))
            return outcome_end(outcome, STATUS_FAILED, "%s", error.message);
        if (trial->layouts[i].is_opaque && !import(trial, i, outcome))
            return false;
        const bool needs_storing = !trial->layouts[i].is_opaque &&
                                   (are_fresh || !trial->buffers[i].mapping) &&
                                   trial->tensors[i].data != trial->buffers[i].data;
        if (needs_storing && layout_is_own(&trial->layouts[i])) {
            trial->checksums[i] = buffer_copy_in(&trial->buffers[i], trial->tensors[i].data);
            continue;
        }
        if (needs_storing)
            store(&trial->tensors[i], &trial->layouts[i], &trial->buffers[i], POISON_FIRST);
        trial->checksums[i] = buffer_checksum(&trial->buffers[i]);
    }
    trial->is_sent = false;
    return true;
}

// An input that lies in the output's buffer is gone after priming, so its checksum is compared
// here.
static bool store_and_prime(struct trial *trial, struct outcome *outcome) {
    const int src = signature_find(&trial->signature, PORT_SRC, 0);
    if (src < 0 || !buffers_lends_output(trial, src))
        return prime(trial, outcome);
    struct buffer *buffer = &trial->buffers[signature_first_output(&trial->signature)];
    store(&trial->tensors[src], &trial->layouts[src], buffer, POISON_FIRST);
    const uint64_t checksum = buffer_checksum(buffer);
    const bool is_primed = prime(trial, outcome);
    trial->checksums[src] = checksum ^ buffer_checksum(buffer);
    return is_primed;
}

bool trial_load(struct trial *trial, enum pass pass, struct outcome *outcome) {
    atomic_store(&trial->library.watch->pass, (int)pass);
    atomic_store(&trial->library.watch->round, trial->recipe.round);
    // A check repeats such a forward pass anyway, and the main pass has shown that it can run.
    const bool primes = pass == PASS_MAIN || !trial->signature.repeats_forward_pass;
    return trial_generate(trial, pass, outcome) && store_inputs(trial, false, outcome) &&
           (!primes || store_and_prime(trial, outcome));
}

bool trial_store_fresh(struct trial *trial, bool primes, struct outcome *outcome) {
    return store_inputs(trial, true, outcome) && (!primes || prime(trial, outcome));
}

bool trial_prime_again(struct trial *trial, struct outcome *outcome) {
    return prime(trial, outcome) && transfer(trial, TRANSFER_FETCH, outcome);
}

static void reset_scratch(struct buffer *buffer, enum poison poison) {
    if (buffer->data) {
        buffer_arm(buffer, poison);
        buffer_poison(buffer, poison);
    }
}

static void store_old_value(struct trial *trial, int place, enum poison poison) {
    const struct argument *argument = &trial->signature.at[place];
    const struct layout *layout = &trial->layouts[place];
    const struct fill_rule rule = {FILL_CONSTANT, .unit = argument->old_value};
    struct tensor old = {argument->dtype, argument->shape, trial->buffers[place].data};
    // A constant is the same in any order.
    if (dtype_info(old.dtype)->bits >= 8 && layout->bytes == tensor_bytes(&old)) {
        fill_tensor(&old, &rule);
        return;
    }
    old.data = bulk_require(tensor_bytes(&old), 1);
    fill_tensor(&old, &rule);
    store(&old, layout, &trial->buffers[place], poison);
    bulk_free(old.data);
}

void trial_reset(struct trial *trial, enum poison poison) {
    const int old = signature_old_contents(&trial->signature);
    for (int i = 0; i < trial->signature.count; i++) {
        const struct argument *argument = &trial->signature.at[i];
        if (!buffers_has_buffer(trial, i))
            continue;
        buffer_arm(&trial->buffers[i], poison);
        reset_scratch(&trial->inner[i], poison);
        if (old >= 0 && i == signature_first_output(&trial->signature))
            store(&trial->tensors[old], &trial->layouts[i], &trial->buffers[i], poison);
        else if (argument->is_accumulated)
            store_old_value(trial, i, poison);
        else if (argument->is_output)
            buffer_poison(&trial->buffers[i], poison);
    }
    reset_scratch(&trial->scratch, poison);
    if (trial->workspace.data)
        buffer_arm(&trial->workspace, poison);
    trial->is_sent = false;
    // Loading the main pass has run it. Should it fail now, its outputs stay poisoned, which fails
    // a check.
    if (trial->signature.repeats_forward_pass)
        prime(trial, &(struct outcome){0});
}

bool trial_execute(struct trial *trial, int64_t calls, struct outcome *outcome) {
    if (!trial_send(trial, outcome))
        return false;
    bulk_release_stranded();
    trial_enter(trial, ACTIVITY_EXECUTING);
    const int64_t start = clock_now_ns();
    const bool ok = trial->library.backend->execute(trial->plan, calls, outcome);
    trial->call_ms = clock_ms_since(start) / (double)calls;
    if (trial->first_call_ms == 0)
        trial->first_call_ms = trial->call_ms;
    trial_leave(trial);
    if (!ok || !transfer(trial, TRANSFER_FETCH, outcome))
        return false;
    compensation_copy_out(trial);
    return true;
}
