#include "check/trial.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "base/bulk.h"
#include "base/memory.h"
#include "base/memory_limits.h"
#include "base/number.h"
#include "base/vector.h"
#include "check/buffers.h"
#include "input/data_folder.h"
#include "problem/op.h"
#include "tensor/pack.h"

void trial_enter(const struct trial *trial, enum activity activity) {
    const int threads = activity == ACTIVITY_CREATING ? trial->problem->creation_threads
                        : trial->threads_now          ? trial->threads_now
                                                      : trial->problem->execution_threads;
    if (threads)
        omp_set_num_threads(threads);
    watch_set(trial->library.watch, activity);
}

void trial_leave(const struct trial *trial) {
    watch_set(trial->library.watch, ACTIVITY_OWN_WORK);
    omp_set_num_threads(trial->own_threads);
}

// Our tensors, and the kernel's copies of them.
static double bytes_needed(const struct trial *trial) {
    double bytes = (double)(trial->kernel.scratch_bytes + trial->kernel.workspace_bytes) +
                   trial->signature.inner_bytes;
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

static bool declare(struct trial *trial, struct library library, const struct problem *problem,
                    struct outcome *outcome) {
    trial->library = library;
    trial->problem = problem;
    trial->own_threads = omp_get_max_threads();
    struct error error;
    const bool is_valid = op_declare(problem, &trial->signature, &error);
    make_arrays(trial);
    if (!is_valid)
        return outcome_end(outcome, STATUS_INVALID_ARGUMENTS, "%s", error.message);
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

bool trial_open(struct trial *trial, struct library library, const struct problem *problem,
                struct outcome *outcome) {
    if (!trial_offer(trial, library, problem, outcome) || !take_kernel(trial, outcome) ||
        !adopt_file_order(trial, outcome))
        return false;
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
    return trial->plan;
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

static bool refused_memory(const struct trial *trial, struct outcome *outcome) {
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
    return buffers_allocate(trial) ? buffers_bind(trial, outcome) : refused_memory(trial, outcome);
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
        return refused_memory(trial, outcome);
    if (problem->settings.data[0] &&
        !data_folder_read(problem, &trial->signature, trial->tensors, trial->given, &error))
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

struct operands trial_operands(const struct trial *trial) {
    return (struct operands){trial->problem,
                             &trial->signature,
                             trial->tensors,
                             problem_has_user_data(trial->problem),
                             trial->kernel.truncated_block,
                             .has_edges = trial->recipe.pass == PASS_EDGES,
                             .adds_zero = trial->kernel.arithmetic.adds_zero,
                             .has_single_terms = trial->recipe.has_single_terms};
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

bool trial_load(struct trial *trial, enum pass pass, struct outcome *outcome) {
    const struct signature *signature = &trial->signature;
    atomic_store(&trial->library.watch->pass, (int)pass);
    atomic_store(&trial->library.watch->round, trial->recipe.round);
    if (!trial_generate(trial, pass, outcome))
        return false;
    for (int i = 0; i < signature->count; i++) {
        if (!buffers_has_buffer(trial, i) || signature->at[i].is_output)
            continue;
        if (trial->layouts[i].is_opaque && !import(trial, i, outcome))
            return false;
        if (!trial->layouts[i].is_opaque && !trial->buffers[i].mapping)
            store(&trial->tensors[i], &trial->layouts[i], &trial->buffers[i], POISON_FIRST);
        trial->checksums[i] = buffer_checksum(&trial->buffers[i]);
    }
    trial->is_sent = false;
    if (!trial_send(trial, outcome))
        return false;
    trial_enter(trial, ACTIVITY_EXECUTING);
    const bool primed = trial->library.backend->prime(trial->plan, outcome);
    trial_leave(trial);
    return primed;
}

static void reset_scratch(struct buffer *buffer, enum poison poison) {
    if (buffer->data) {
        buffer_arm(buffer, poison);
        buffer_poison(buffer, poison);
    }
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
        else if (argument->is_output)
            buffer_poison(&trial->buffers[i], poison);
    }
    reset_scratch(&trial->scratch, poison);
    if (trial->workspace.data)
        buffer_arm(&trial->workspace, poison);
    trial->is_sent = false;
}

bool trial_execute(struct trial *trial, int64_t calls, struct outcome *outcome) {
    if (!trial_send(trial, outcome))
        return false;
    trial_enter(trial, ACTIVITY_EXECUTING);
    const int64_t start = clock_now_ns();
    const bool ok = trial->library.backend->execute(trial->plan, calls, outcome);
    trial->call_ms = clock_ms_since(start) / (double)calls;
    if (trial->first_call_ms == 0)
        trial->first_call_ms = trial->call_ms;
    trial_leave(trial);
    return ok && transfer(trial, TRANSFER_FETCH, outcome);
}

void trial_close(struct trial *trial) {
    if (trial->plan)
        trial->library.backend->release(trial->plan);
    for (int i = 0; i < trial->signature.count; i++)
        tensor_free(&trial->tensors[i]);
    buffers_free(trial);
    free(trial->tensors);
    free(trial->given);
    free(trial->layouts);
    free(trial->buffers);
    free(trial->checksums);
    free(trial->inner);
    recipe_free(&trial->recipe);
    packed_file_free(&trial->stored);
    signature_free(&trial->signature);
}
