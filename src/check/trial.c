#include "check/trial.h"

#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "input/data_folder.h"
#include "op/op.h"
#include "tensor/pack.h"

static bool has_buffer(const struct argument *argument) {
    return argument->role != ROLE_OLD_DST;
}

// Our tensors, and the kernel's copies of them.
static double bytes_needed(const struct trial *trial) {
    double bytes = (double)trial->kernel.scratch_bytes;
    for (int i = 0; i < trial->signature.count; i++) {
        const struct argument *argument = &trial->signature.at[i];
        const double count = (double)shape_count(&argument->shape);
        const double own = count * dtype_size(argument->dtype);
        bytes += own + (has_buffer(argument) ? greater(own, (double)trial->layouts[i].bytes) : 0);
    }
    return bytes;
}

static bool fits_in_memory(const struct trial *trial, struct outcome *outcome) {
    enum { ALWAYS_FITS = 16 << 20 };
    const double needed = bytes_needed(trial);
    if (needed < ALWAYS_FITS || needed <= memory_available())
        return true;
    // What is kept from earlier cases counts as used.
    memory_release_freed();
    const double available = memory_available();
    return needed <= available ||
           outcome_skip(outcome, SKIP_MEMORY, "the case needs %s of memory, and %s is available",
                        number_size_text(needed).text, number_size_text(available).text);
}

static bool choose_kernel(struct trial *trial, struct outcome *outcome) {
    const struct backend *backend = trial->library.backend;
    char offered[256] = "";
    do {
        backend->describe_kernel(trial->plan, &trial->kernel);
        if (problem_allows_kernel(trial->problem, trial->kernel.name))
            return true;
        text_append(offered, sizeof offered, "%s%s", *offered ? ", " : "", trial->kernel.name);
    } while (backend->next_kernel(trial->plan));
    trial->kernel = (struct kernel){0};
    return outcome_skip(outcome, SKIP_FILTER, "--%s leaves none of %s",
                        trial->problem->filter.keeps ? "impl" : "skip-impl", offered);
}

static bool create(struct trial *trial, struct outcome *outcome) {
    const struct library *library = &trial->library;
    int64_t start = clock_now_ns();
    trial->plan =
        library->backend->plan(library->device, trial->problem, &trial->signature, outcome);
    if (!trial->plan || !choose_kernel(trial, outcome))
        return false;
    trial->describe_ms = clock_ms_since(start);
    text_copy(library->watch->kernel, sizeof library->watch->kernel, trial->kernel.name);

    start = clock_now_ns();
    const bool built = trial_rebuild(trial, outcome);
    trial->build_ms = clock_ms_since(start);
    return built;
}

bool trial_rebuild(struct trial *trial, struct outcome *outcome) {
    watch_set(trial->library.watch, ACTIVITY_CREATING);
    const bool built = trial->library.backend->build(trial->plan, outcome);
    watch_set(trial->library.watch, ACTIVITY_OWN_WORK);
    return built;
}

bool trial_open(struct trial *trial, struct library library, const struct problem *problem,
                struct outcome *outcome) {
    trial->library = library;
    trial->problem = problem;
    struct error error;
    if (!op_declare(problem, &trial->signature, &error))
        return outcome_end(outcome, STATUS_INVALID_ARGUMENTS, "%s", error.message);
    // Creating a primitive for a huge problem can itself take all memory.
    if (problem->settings.mode != MODE_INITIALIZE && !fits_in_memory(trial, outcome))
        return false;
    watch_set(library.watch, ACTIVITY_CREATING);
    const bool created = create(trial, outcome);
    watch_set(library.watch, ACTIVITY_OWN_WORK);
    return created;
}

static bool allocate_tensors(struct trial *trial) {
    for (int i = 0; i < trial->signature.count; i++) {
        const struct argument *argument = &trial->signature.at[i];
        if (!trial->tensors[i].data &&
            !tensor_create(&trial->tensors[i], argument->dtype, &argument->shape))
            return false;
    }
    return true;
}

static bool allocate_buffers(struct trial *trial) {
    for (int i = 0; i < trial->signature.count; i++) {
        if (has_buffer(&trial->signature.at[i]) &&
            !buffer_create(&trial->buffers[i], trial->layouts[i].bytes))
            return false;
    }
    return !trial->kernel.scratch_bytes ||
           buffer_create(&trial->scratch, trial->kernel.scratch_bytes);
}

static bool refused_memory(const struct trial *trial, struct outcome *outcome) {
    return outcome_skip(outcome, SKIP_MEMORY,
                        "the case needs %s of memory, which the system refused",
                        number_size_text(bytes_needed(trial)).text);
}

bool trial_allocate(struct trial *trial, struct outcome *outcome) {
    const struct backend *backend = trial->library.backend;
    const struct signature *signature = &trial->signature;
    const struct argument *old_dst = signature_get(signature, ROLE_OLD_DST, 0);
    if (old_dst &&
        dtype_info(old_dst->dtype)->bits != dtype_info(trial->problem->dtypes[MAIN_DST])->bits)
        return outcome_skip(outcome, SKIP_INVALID, "sum cannot read dst as a type of another size");
    for (int i = 0; i < signature->count; i++) {
        if (has_buffer(&signature->at[i]) &&
            !backend->describe_layout(trial->plan, i, &trial->layouts[i], outcome))
            return false;
    }
    if (!fits_in_memory(trial, outcome))
        return false;
    if (!allocate_buffers(trial))
        return refused_memory(trial, outcome);
    for (int i = 0; i < signature->count; i++) {
        if (has_buffer(&signature->at[i]) &&
            !backend->bind(trial->plan, i, trial->buffers[i].data, outcome))
            return false;
    }
    return !trial->scratch.data ||
           backend->bind(trial->plan, SCRATCH, trial->scratch.data, outcome);
}

// Padding is zero, as kernels may assume. Gaps are poison, so that using them shows.
static void store(struct tensor *tensor, const struct layout *layout, struct buffer *buffer,
                  enum poison poison) {
    if (layout_has_padding(layout))
        memset(buffer->data, 0, buffer->bytes);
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
    watch_set(trial->library.watch, ACTIVITY_EXECUTING);
    const bool ok = trial->library.backend->import(trial->plan, place, dense.data, outcome);
    watch_set(trial->library.watch, ACTIVITY_OWN_WORK);
    buffer_free(&dense);
    return ok;
}

bool trial_generate(struct trial *trial, enum pass pass, struct outcome *outcome) {
    const struct problem *problem = trial->problem;
    struct error error;
    if (!allocate_tensors(trial))
        return refused_memory(trial, outcome);
    if (problem->settings.data[0] &&
        !data_folder_read(problem, &trial->signature, trial->tensors, trial->given, &error))
        return outcome_end(outcome, STATUS_FAILED, "%s", error.message);
    recipe_make(problem, &trial->signature, trial->kernel.arithmetic, pass, &trial->recipe);
    recipe_fill(&trial->recipe, &trial->signature, trial->given, trial->tensors);
    return true;
}

struct operands trial_operands(const struct trial *trial) {
    return (struct operands){trial->problem, &trial->signature, trial->tensors,
                             trial->problem->settings.data[0] != '\0'};
}

bool trial_load(struct trial *trial, enum pass pass, struct outcome *outcome) {
    const struct signature *signature = &trial->signature;
    if (!trial_generate(trial, pass, outcome))
        return false;
    for (int i = 0; i < signature->count; i++) {
        if (!has_buffer(&signature->at[i]) || signature->at[i].is_output)
            continue;
        if (!trial->layouts[i].is_opaque)
            store(&trial->tensors[i], &trial->layouts[i], &trial->buffers[i], POISON_FIRST);
        else if (!import(trial, i, outcome))
            return false;
        trial->checksums[i] = buffer_checksum(&trial->buffers[i]);
    }
    return true;
}

void trial_reset(struct trial *trial, enum poison poison) {
    const int old_dst = signature_find(&trial->signature, ROLE_OLD_DST, 0);
    for (int i = 0; i < trial->signature.count; i++) {
        const struct argument *argument = &trial->signature.at[i];
        if (!has_buffer(argument))
            continue;
        buffer_arm(&trial->buffers[i], poison);
        if (argument->role == ROLE_DST && old_dst >= 0)
            store(&trial->tensors[old_dst], &trial->layouts[i], &trial->buffers[i], poison);
        else if (argument->is_output)
            buffer_poison(&trial->buffers[i], poison);
    }
    if (trial->scratch.data) {
        buffer_arm(&trial->scratch, poison);
        buffer_poison(&trial->scratch, poison);
    }
}

bool trial_execute(struct trial *trial, int64_t calls, struct outcome *outcome) {
    watch_set(trial->library.watch, ACTIVITY_EXECUTING);
    const bool ok = trial->library.backend->execute(trial->plan, calls, outcome);
    watch_set(trial->library.watch, ACTIVITY_OWN_WORK);
    return ok;
}

void trial_close(struct trial *trial) {
    if (trial->plan)
        trial->library.backend->release(trial->plan);
    for (int i = 0; i < trial->signature.count; i++) {
        tensor_free(&trial->tensors[i]);
        buffer_free(&trial->buffers[i]);
    }
    buffer_free(&trial->scratch);
}
