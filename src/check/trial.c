#include "check/trial.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "base/bulk.h"
#include "base/library_threads.h"
#include "base/memory.h"
#include "base/memory_limits.h"
#include "base/number.h"
#include "base/vector.h"
#include "check/buffers.h"
#include "input/data_folder.h"
#include "problem/op.h"

void trial_enter(const struct trial *trial, enum activity activity) {
    const int threads = activity == ACTIVITY_CREATING ? trial->problem->creation_threads
                        : trial->threads_now          ? trial->threads_now
                                                      : trial->problem->execution_threads;
    if (threads)
        library_threads_set_count(threads);
    watch_set(trial->library.watch, activity);
}

void trial_leave(const struct trial *trial) {
    watch_set(trial->library.watch, ACTIVITY_OWN_WORK);
    library_threads_set_count(trial->own_threads);
}

// Our tensors, and the kernel's copies of them.
static double bytes_needed(const struct trial *trial) {
    double bytes = (double)trial->kernel.scratch_bytes + (double)trial->kernel.workspace_bytes +
                   trial->kernel.inner_bytes + trial->signature.inner_bytes;
    for (int i = 0; i < trial->signature.count; i++) {
        const struct argument *argument = &trial->signature.at[i];
        const double count = (double)shape_count(&argument->shape);
        const double own = count * dtype_size(argument->dtype);
        bytes += (double)trial->inner[i].bytes + own +
                 (buffers_has_buffer(trial, i) ? greater(own, (double)trial->layouts[i].bytes) : 0);
    }
    return bytes;
}

static bool fits_in_memory(const struct trial *trial, struct outcome *outcome) {
    enum { ALWAYS_FITS = 16 << 20 };
    const double needed = bytes_needed(trial);
    if (needed < ALWAYS_FITS || needed <= memory_available())
        return true;
    // What is kept from earlier cases counts as used.
    bulk_release_freed();
    const double available = memory_available();
    return needed <= available ||
           outcome_skip(outcome, SKIP_MEMORY, "the case needs %s of memory, and %s is available",
                        number_size_text(needed).text, number_size_text(available).text);
}

static bool choose_kernel(struct trial *trial, struct outcome *outcome) {
    const struct backend *backend = trial->library.backend;
    char offered[256] = "";
    int passed_over = 0;
    do {
        backend->describe_kernel(trial->plan, &trial->kernel);
        trial->limits = trial->kernel.arithmetic;
        if (problem_allows_kernel(trial->problem, trial->kernel.name) &&
            passed_over++ == trial->problem->kernel_index)
            return true;
        text_append(offered, sizeof offered, "%s%s", *offered ? ", " : "", trial->kernel.name);
    } while (backend->next_kernel(trial->plan));
    trial->kernel = (struct kernel){0};
    return outcome_skip(outcome, SKIP_FILTER, "--%s leaves none of %s",
                        passed_over                    ? "impl-index"
                        : trial->problem->filter.keeps ? "impl"
                                                       : "skip-impl",
                        offered);
}

bool trial_rebuild(struct trial *trial, enum heap_fill fill, struct outcome *outcome) {
    trial_enter(trial, ACTIVITY_CREATING);
    bulk_fill_new_blocks(fill);
    const bool built = trial->library.backend->build(trial->plan, outcome);
    bulk_fill_new_blocks(HEAP_UNTOUCHED);
    trial_leave(trial);
    return built;
}

static void make_arrays(struct trial *trial) {
    const size_t count = (size_t)trial->signature.count;
    trial->tensors = memory_new(count, sizeof *trial->tensors);
    trial->given = memory_new(count, sizeof *trial->given);
    trial->layouts = memory_new(count, sizeof *trial->layouts);
    trial->buffers = memory_new(count, sizeof *trial->buffers);
    trial->checksums = memory_new(count, sizeof *trial->checksums);
    trial->inner = memory_new(count, sizeof *trial->inner);
}

static bool can_have_threads(const struct problem *problem, struct outcome *outcome) {
    const int count = library_threads_count();
    const bool sets_creation = problem->creation_threads && problem->creation_threads != count;
    const bool sets_execution = problem->execution_threads && problem->execution_threads != count;
    return !library_threads_are_fixed() || (!sets_creation && !sets_execution) ||
           outcome_skip(outcome, SKIP_OWN_LIMIT,
                        "--ctx-%s cannot change the threads of this library",
                        sets_creation ? "init" : "exe");
}

static bool declare(struct trial *trial, struct library library, const struct problem *problem,
                    struct outcome *outcome) {
    trial->library = library;
    trial->problem = problem;
    trial->skips_diagnosis = library.skips_diagnosis;
    trial->own_threads = omp_get_max_threads();
    struct error error;
    const bool is_valid = op_declare(problem, &trial->signature, &error);
    make_arrays(trial);
    if (!is_valid)
        return outcome_end(outcome, STATUS_INVALID_ARGUMENTS, "%s", error.message);
    if (!can_have_threads(problem, outcome))
        return false;
    if (problem->settings.load_packed[0]) {
        trial->signature.stored = &trial->stored;
        if (!data_folder_read_packed(problem, &trial->signature, &trial->stored, &error))
            return outcome_end(outcome, STATUS_FAILED, "%s", error.message);
    }
    // Weights that are reordered on every call are held as their file has them.
    const int weights = signature_find(&trial->signature, PORT_WEI, 0);
    struct tag order;
    if (!problem->has_constant_weights && buffers_find_view(trial, weights, &order))
        trial->signature.at[weights].held = order;
    // Creating a primitive for a huge problem can itself take all memory.
    return problem->settings.mode == MODE_INITIALIZE || fits_in_memory(trial, outcome);
}

static bool make_plan(struct trial *trial, struct outcome *outcome) {
    const struct library *library = &trial->library;
    if (trial->plan)
        library->backend->release(trial->plan);
    const int64_t start = clock_now_ns();
    trial_enter(trial, ACTIVITY_CREATING);
    trial->plan =
        library->backend->plan(library->device, trial->problem, &trial->signature, outcome);
    trial_leave(trial);
    trial->describe_ms = clock_ms_since(start);
    return trial->plan;
}

bool trial_offer(struct trial *trial, struct library library, const struct problem *problem,
                 struct outcome *outcome) {
    return declare(trial, library, problem, outcome) && make_plan(trial, outcome);
}

static bool take_kernel(struct trial *trial, struct outcome *outcome) {
    const int64_t start = clock_now_ns();
    trial_enter(trial, ACTIVITY_CREATING);
    const bool is_chosen = choose_kernel(trial, outcome);
    trial_leave(trial);
    trial->describe_ms += clock_ms_since(start);
    return is_chosen;
}

// Where src may have any layout, it gets that of its file, as long as the kernel stays the same.
static bool adopt_file_order(struct trial *trial, struct outcome *outcome) {
    const int place = signature_find(&trial->signature, PORT_SRC, 0);
    struct argument *src = &trial->signature.at[place < 0 ? 0 : place];
    struct tag order;
    if (place < 0 || !tag_is_any(&src->tag) || src->strides.rank || src->held.text[0] ||
        !buffers_find_view(trial, place, &order))
        return true;
    const struct kernel first = trial->kernel;
    struct outcome ignored;
    src->tag = order;
    if (make_plan(trial, &ignored) && take_kernel(trial, &ignored) &&
        strcmp(trial->kernel.name, first.name) == 0)
        return true;
    src->tag = (struct tag){"any"};
    return make_plan(trial, outcome) && take_kernel(trial, outcome);
}

// From here on, the data and the bounds follow what a plug-in's kernel has declared.
static void adopt_declaration(struct trial *trial) {
    if (!trial_is_plugin(trial))
        return;
    trial->library.backend->describe_kernel(trial->plan, &trial->kernel);
    trial->limits = trial->kernel.arithmetic;
    trial->declared_problem = memory_new(1, sizeof *trial->declared_problem);
    *trial->declared_problem = *trial->problem;
    trial->declared_problem->declared = trial->kernel.declared;
    trial->problem = trial->declared_problem;
}

bool trial_open(struct trial *trial, struct library library, const struct problem *problem,
                struct outcome *outcome) {
    if (!trial_offer(trial, library, problem, outcome) || !take_kernel(trial, outcome) ||
        !adopt_file_order(trial, outcome))
        return false;
    adopt_declaration(trial);
    text_copy(library.watch->kernel, sizeof library.watch->kernel, trial->kernel.name);
    // Stored weights may meet any machine's kernels.
    if (problem->settings.save_packed[0] && dtype_is_int8(problem->dtypes[MAIN_SRC]) &&
        problem->dtypes[MAIN_WEI] == DTYPE_S8)
        trial->limits = (struct arithmetic){true, true};

    const int64_t start = clock_now_ns();
    const bool built = trial_rebuild(
        trial, problem_checks(problem) && !problem_times(problem) ? HEAP_POISONED : HEAP_UNTOUCHED,
        outcome);
    trial->build_ms = clock_ms_since(start);
    // Filling the library's scratchpad takes time, which a timed case must not count as creation.
    return built && (!problem_checks(problem) || !problem_times(problem) || library.is_remote ||
                     trial_rebuild(trial, HEAP_POISONED, outcome));
}

bool trial_open_guest(struct trial *trial, const struct trial *host, const struct problem *problem,
                      struct outcome *outcome) {
    if (!declare(trial, host->library, problem, outcome))
        return false;
    trial->kernel = host->kernel;
    trial->limits = host->limits;
    trial->plan = host->library.backend->share(host->plan, problem, &trial->signature, outcome);
    if (trial->plan)
        adopt_declaration(trial);
    return trial->plan;
}

bool trial_lacks_memory(const struct trial *trial, struct outcome *outcome) {
    return outcome_skip(outcome, SKIP_MEMORY,
                        "the case needs %s of memory, which the system refused",
                        number_size_text(bytes_needed(trial)).text);
}

// The cases that no library could run, but that one may accept, since it sees no buffers yet.
static bool can_share_output(const struct trial *trial, struct outcome *outcome) {
    const int old = signature_old_contents(&trial->signature);
    if (old < 0)
        return true;
    const struct layout *output = &trial->layouts[signature_first_output(&trial->signature)];
    const struct argument *argument = &trial->signature.at[old];
    if (argument_is(argument, PORT_OLD_DST))
        return (dtype_info(argument->dtype)->bits == dtype_info(output->dtype)->bits &&
                shape_equal(&argument->shape, &output->shape)) ||
               outcome_skip(outcome, SKIP_INVALID,
                            "sum cannot read dst as another shape, or as a type of another size");
    if (signature_get(&trial->signature, PORT_OLD_DST, 0))
        return outcome_skip(outcome, SKIP_INVALID,
                            "in place, dst has no contents of its own to sum");
    return layout_equal(&trial->layouts[old], output) ||
           outcome_skip(outcome, SKIP_INVALID,
                        "in place, %s needs the shape, type and layout of the output",
                        argument->name);
}

static bool allocate_buffers(struct trial *trial, struct outcome *outcome) {
    return buffers_allocate(trial) ? buffers_bind(trial, outcome)
                                   : trial_lacks_memory(trial, outcome);
}

bool trial_allocate(struct trial *trial, struct outcome *outcome) {
    if (!buffers_describe(trial, outcome) || !can_share_output(trial, outcome) ||
        !fits_in_memory(trial, outcome))
        return false;
    trial->has_movable_buffers = problem_checks(trial->problem) && !trial->library.is_remote;
    return allocate_buffers(trial, outcome);
}

bool trial_settle(struct trial *trial, struct outcome *outcome) {
    if (!trial->has_movable_buffers)
        return true;
    trial->has_movable_buffers = false;
    buffers_free(trial);
    return allocate_buffers(trial, outcome);
}

void trial_close(struct trial *trial) {
    if (trial->plan) {
        if (trial_is_plugin(trial))
            watch_set(trial->library.watch, ACTIVITY_RELEASING);
        trial->library.backend->release(trial->plan);
        if (trial_is_plugin(trial))
            watch_set(trial->library.watch, ACTIVITY_OWN_WORK);
    }
    buffers_free(trial);
    for (int i = 0; i < trial->signature.count; i++)
        tensor_free(&trial->tensors[i]);
    free(trial->tensors);
    free(trial->given);
    free(trial->layouts);
    free(trial->buffers);
    free(trial->checksums);
    free(trial->inner);
    recipe_free(&trial->recipe);
    packed_file_free(&trial->stored);
    signature_free(&trial->signature);
    free(trial->declared_problem);
}
