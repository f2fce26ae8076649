#include "check/inspect.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "base/vector.h"
#include "tensor/pack.h"

static void name_fault(struct check_result *check, const char *tensor, const char *diagnosis,
                       const char *advice) {
    check->errors = 1;
    text_copy(check->tensor, sizeof check->tensor, tensor);
    check_result_diagnose(check, diagnosis, advice);
}

static bool guards_hold(const struct buffer *buffer, const char *name, enum poison poison,
                        struct check_result *check, struct outcome *outcome) {
    int64_t offset = 0;
    if (!buffer->data || !buffer_is_breached(buffer, poison, &offset))
        return true;
    name_fault(
        check, name, "out-of-bounds",
        "The kernel writes outside a buffer; look at the masks and bounds of its last block.");
    check->spoiled_memory = true;
    if (offset < 0)
        return outcome_end(outcome, STATUS_FAILED,
                           "a write %" PRId64 " byte%s before the start of %s", -offset,
                           offset == -1 ? "" : "s", name);
    return outcome_end(outcome, STATUS_FAILED, "a write at byte %" PRId64 " of %s, which has %zu",
                       offset, name, buffer->bytes);
}

// For an input without a buffer, see buffers_lends_output.
static bool is_unchanged(const struct trial *trial, int place) {
    const struct buffer *buffer = &trial->buffers[place];
    return trial->checksums[place] == (buffer->data ? buffer_checksum(buffer) : 0);
}

bool inspect_surroundings(const struct trial *trial, enum poison poison, struct check_result *check,
                          struct outcome *outcome) {
    const struct signature *signature = &trial->signature;
    for (int i = 0; i < signature->count; i++) {
        if (!guards_hold(&trial->buffers[i], signature->at[i].name, poison, check, outcome) ||
            !guards_hold(&trial->inner[i], signature->at[i].name, poison, check, outcome))
            return false;
    }
    if (!guards_hold(&trial->scratch, trial_scratch_name(trial), poison, check, outcome) ||
        !guards_hold(&trial->workspace, trial_workspace_name(trial), poison, check, outcome))
        return false;
    for (int i = 0; i < signature->count; i++) {
        if (signature->at[i].is_output || is_unchanged(trial, i))
            continue;
        name_fault(
            check, signature->at[i].name, "input-modified",
            "The kernel writes to one of its inputs; it needs scratch memory for that work.");
        check->spoiled_memory = true;
        return outcome_end(outcome, STATUS_FAILED, "the kernel changed its input %s",
                           signature->at[i].name);
    }
    return true;
}

// Puts what the spare bytes should hold into the elements as well, so that the whole buffer
// should be uniform. Returns the first byte that is not, or -1.
static int64_t find_stray_byte(const struct layout *layout, struct buffer *buffer, bool is_padding,
                               enum poison poison) {
    struct buffer pristine;
    struct tensor elements;
    if (!buffer_create(&pristine, buffer->bytes))
        return -2;
    int64_t stray = -2;
    if (tensor_create(&elements, layout->dtype, &layout->shape)) {
        if (is_padding)
            memset(pristine.data, 0, pristine.bytes);
        else
            buffer_poison(&pristine, poison);
        pack_extract(pristine.data, layout, &elements);
        pack_tensor(&elements, layout, buffer->data);
        // Padding may be negative zero, which a multiplication by a negative number leaves.
        const size_t size = (size_t)dtype_size(layout->dtype);
        const bool has_sign = is_padding && !dtype_is_integer(layout->dtype) && size > 1;
        stray = -1;
        const bool same = memcmp(pristine.data, buffer->data, buffer->bytes) == 0;
        for (size_t i = 0; !same && stray < 0 && i < buffer->bytes; i++) {
            const unsigned ignored = has_sign && i % size == size - 1 ? 0x80 : 0;
            stray = (pristine.data[i] ^ buffer->data[i]) & ~ignored ? (int64_t)i : -1;
        }
        tensor_free(&elements);
    }
    buffer_free(&pristine);
    return stray;
}

VECTORIZED static int64_t count_in_piece(const unsigned char *bytes, int64_t count) {
    uint16_t set = 0;
    for (int64_t i = 0; i < count; i++)
        set = (uint16_t)(set + (bytes[i] != 0));
    return set;
}

static int64_t count_set_bytes(const unsigned char *bytes, int64_t count) {
    enum { PIECE = 1 << 15 };
    int64_t set = 0;
#pragma omp parallel for schedule(static) reduction(+ : set) if (count > 8 * (int64_t)PIECE)
    for (int64_t start = 0; start < count; start += PIECE)
        set += count_in_piece(bytes + start, number_min(PIECE, count - start));
    return set;
}

// The padding is all zeros if the elements account for every other byte.
static bool has_only_elements(const struct trial *trial, int output) {
    const struct tensor *copy = &trial->tensors[output];
    const struct buffer *buffer = &trial->buffers[output];
    return dtype_info(copy->dtype)->bits >= 8 && !layout_repeats(&trial->layouts[output]) &&
           count_set_bytes(buffer->data, (int64_t)buffer->bytes) ==
               count_set_bytes(copy->data, (int64_t)tensor_bytes(copy));
}

bool inspect_spare_bytes(struct trial *trial, int output, enum poison poison,
                         struct check_result *check, struct outcome *outcome) {
    const struct layout *layout = &trial->layouts[output];
    const char *name = trial->signature.at[output].name;
    const bool is_padding = layout_has_padding(layout);
    // A right kernel multiplies a NaN in src by the zeros that pad its weights, too.
    if (is_padding ? trial->problem->settings.filling == FILLING_NAN : !layout_has_gaps(layout))
        return true;
    if (is_padding && has_only_elements(trial, output))
        return true;
    const int64_t stray = find_stray_byte(layout, &trial->buffers[output], is_padding, poison);
    // Compensation follows the elements, and is judged as an output of its own.
    if (stray == -1 ||
        (problem_has_compensation(trial->problem) && stray >= (int64_t)layout_span(layout)))
        return true;
    if (stray == -2)
        return outcome_skip(outcome, SKIP_MEMORY, "there is no memory to check the padding of %s",
                            name);
    if (is_padding) {
        name_fault(check, name, "dirty-padding",
                   "The padding that completes a block must be zero, because the next primitive "
                   "relies on it; zero it after the post-ops.");
        return outcome_end(outcome, STATUS_FAILED, "the padding of %s is not zero at byte %" PRId64,
                           name, stray);
    }
    name_fault(check, name, "out-of-bounds",
               "The kernel writes between the rows of a strided tensor, where the caller may keep "
               "other data; mask the stores of its last block.");
    return outcome_end(outcome, STATUS_FAILED,
                       "a write at byte %" PRId64 " of %s, in a gap between "
                       "its elements",
                       stray, name);
}
