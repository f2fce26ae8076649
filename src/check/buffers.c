#include "check/buffers.h"

#include <string.h>

#include "check/conditions.h"
#include "input/data_folder.h"

bool buffers_lends_output(const struct trial *trial, int place) {
    if (!trial->kernel.src_only_primes || !trial->has_movable_buffers ||
        !argument_is(&trial->signature.at[place], PORT_SRC))
        return false;
    const int output = signature_first_output(&trial->signature);
    return !problem_has_user_data(trial->problem) && !*trial->reorders &&
           !layout_is_own(&trial->layouts[place]) &&
           layout_equal(&trial->layouts[place], &trial->layouts[output]);
}

static bool shares_output(const struct trial *trial, int place) {
    return trial->signature.at[place].is_overwritten || buffers_lends_output(trial, place);
}

static bool has_layout(const struct trial *trial, int place) {
    const struct argument *argument = &trial->signature.at[place];
    return !argument_has(argument, PORT_HAS_NO_BUFFER) && !argument_is_in_parts(argument);
}

static bool is_bound(const struct trial *trial, int place) {
    return has_layout(trial, place) && !argument_is(&trial->signature.at[place], PORT_COMPENSATION);
}

bool buffers_has_buffer(const struct trial *trial, int place) {
    return has_layout(trial, place) && !shares_output(trial, place);
}

bool buffers_describe(struct trial *trial, struct outcome *outcome) {
    for (int i = 0; i < trial->signature.count; i++) {
        const struct argument *argument = &trial->signature.at[i];
        struct layout *layout = &trial->layouts[i];
        if (argument_is(argument, PORT_COMPENSATION))
            *layout = layout_dense(argument->dtype, &argument->shape);
        if (is_bound(trial, i) &&
            !trial->library.backend->describe_layout(trial->plan, i, layout, outcome))
            return false;
        if (!argument->held.text[0] || shape_count(&argument->shape) == 0)
            continue;
        const struct layout held = layout_plain(argument->dtype, &argument->shape, &argument->held);
        if (layout->is_opaque || !layout_equal(layout, &held)) {
            trial->inner[i].bytes = layout->bytes;
            text_append(trial->reorders, sizeof trial->reorders, "%s%s %s to %s",
                        *trial->reorders ? ", " : "", argument->name,
                        argument->is_output ? layout_tag(layout).text : argument->held.text,
                        argument->is_output ? argument->held.text : layout_tag(layout).text);
            *layout = held;
        }
    }
    return true;
}

bool buffers_find_view(const struct trial *trial, int place, struct tag *order) {
    struct npy_view view;
    const struct argument *argument = &trial->signature.at[place];
    if (argument->is_output || argument->encoding.kind ||
        !data_folder_find_view(trial->problem, argument, &view))
        return false;
    *order = view.order;
    return true;
}

static bool map_view(struct trial *trial, int place) {
    const struct argument *argument = &trial->signature.at[place];
    const struct layout *layout = &trial->layouts[place];
    struct npy_view view;
    if (argument->is_output || layout->is_opaque ||
        !data_folder_find_view(trial->problem, argument, &view))
        return false;
    const struct layout stored = layout_plain(argument->dtype, &argument->shape, &view.order);
    return layout_equal(layout, &stored) &&
           (!trial->kernel.alignment || view.offset % trial->kernel.alignment == 0) &&
           buffer_map(&trial->buffers[place], view.path, view.offset, layout->bytes);
}

bool buffers_allocate(struct trial *trial) {
    __typeof__(buffer_create) *create =
        trial->has_movable_buffers ? buffer_create_movable : buffer_create;
    for (int i = 0; i < trial->signature.count; i++) {
        if (buffers_has_buffer(trial, i) && !map_view(trial, i) &&
            !create(&trial->buffers[i], trial->layouts[i].bytes))
            return false;
        if (trial->inner[i].bytes && !create(&trial->inner[i], trial->inner[i].bytes))
            return false;
    }
    if (trial->kernel.workspace_bytes && (!trial->library.is_remote || trial_is_plugin(trial)) &&
        !create(&trial->workspace, trial->kernel.workspace_bytes))
        return false;
    return !trial->kernel.scratch_bytes || create(&trial->scratch, trial->kernel.scratch_bytes);
}

static bool is_shared(const struct trial *trial, int place) {
    return trial->tensors[place].data && trial->tensors[place].data == trial->buffers[place].data;
}

// A plug-in's threads may write after the checksum has been taken. Stored weights, a user's data
// and
// --save-failed need tensors that outlive a kernel's writes.
void buffers_share_inputs(struct trial *trial) {
    if (!trial->has_movable_buffers || trial_is_plugin(trial) || trial->signature.stored ||
        problem_has_user_data(trial->problem) || trial->problem->settings.save_folder[0])
        return;
    for (int i = 0; i < trial->signature.count; i++) {
        const struct argument *argument = &trial->signature.at[i];
        const struct buffer *buffer = &trial->buffers[i];
        const struct tensor tensor = {argument->dtype, argument->shape, buffer->data};
        if (!trial->tensors[i].data && !argument->is_output && buffer->block && buffer->bytes &&
            buffer->bytes == tensor_bytes(&tensor) && layout_is_own(&trial->layouts[i]))
            trial->tensors[i] = tensor;
    }
}

bool buffers_are_shared(const struct trial *trial) {
    for (int i = 0; i < trial->signature.count; i++) {
        if (is_shared(trial, i))
            return true;
    }
    return false;
}

bool buffers_stop_sharing(struct trial *trial) {
    for (int i = 0; i < trial->signature.count; i++) {
        struct tensor copy;
        if (!is_shared(trial, i))
            continue;
        if (!tensor_create(&copy, trial->tensors[i].dtype, &trial->tensors[i].shape))
            return false;
        memcpy(copy.data, trial->tensors[i].data, tensor_bytes(&copy));
        trial->tensors[i] = copy;
    }
    return true;
}

void buffers_free(struct trial *trial) {
    for (int i = 0; i < trial->signature.count; i++) {
        const size_t inner_bytes = trial->inner[i].bytes;
        if (is_shared(trial, i))
            trial->tensors[i].data = NULL;
        buffer_free(&trial->buffers[i]);
        buffer_free(&trial->inner[i]);
        trial->inner[i].bytes = inner_bytes;
    }
    buffer_free(&trial->scratch);
    buffer_free(&trial->workspace);
}

static bool bind_all(struct trial *trial, struct outcome *outcome) {
    const struct backend *backend = trial->library.backend;
    const int output = signature_first_output(&trial->signature);
    for (int i = 0; i < trial->signature.count; i++) {
        void *memory = trial->buffers[shares_output(trial, i) ? output : i].data;
        void *inner = trial->inner[i].data;
        if (is_bound(trial, i) && !backend->bind(trial->plan, i, inner ? inner : memory, outcome))
            return false;
        if (inner &&
            !backend->stage(trial->plan, i, memory,
                            i == output && signature_old_contents(&trial->signature) >= 0, outcome))
            return false;
    }
    if (trial->workspace.data &&
        !backend->bind(trial->plan, WORKSPACE, trial->workspace.data, outcome))
        return false;
    return !trial->scratch.data ||
           backend->bind(trial->plan, SCRATCH, trial->scratch.data, outcome);
}

bool buffers_bind(struct trial *trial, struct outcome *outcome) {
    trial_enter(trial, ACTIVITY_CREATING);
    const bool is_done = bind_all(trial, outcome);
    trial_leave(trial);
    return is_done;
}

// A buffer that must be aligned ends as near to a page's end as that allows.
static void move_buffer(struct buffer *buffer, enum placement placement, size_t skew,
                        size_t alignment, bool keeps_contents) {
    const size_t unit = alignment ? alignment : 1;
    const size_t gap = (unit - buffer->bytes % unit) % unit;
    buffer_move(buffer, placement, placement == PLACED_AT_END ? gap : skew / unit * unit,
                keeps_contents);
}

bool buffers_place(struct trial *trial, unsigned conditions, bool keeps_inputs,
                   struct outcome *outcome) {
    conditions &= CONDITIONS_OF_PLACEMENT;
    if (!trial->has_movable_buffers || conditions == trial->placement)
        return true;
    const bool is_odd = conditions & CONDITION_ODD_ADDRESSES;
    const enum placement placement = conditions & CONDITION_AT_END ? PLACED_AT_END
                                     : conditions                  ? PLACED_INSIDE
                                                                   : PLACED_AT_START;
    trial->placement = conditions;
    for (int i = 0; i < trial->signature.count; i++) {
        const struct argument *argument = &trial->signature.at[i];
        // Compensation is s32, and needs the alignment of that.
        const bool has_sums = argument->is_output && problem_has_compensation(trial->problem);
        const int unit = dtype_size(has_sums ? DTYPE_S32 : argument->dtype);
        const size_t skew =
            is_odd ? (size_t)(conditions_skew(conditions, i, argument->is_output) * unit) : 0;
        const bool moves_tensor = is_shared(trial, i);
        move_buffer(&trial->buffers[i], placement, skew, trial->kernel.alignment,
                    keeps_inputs && !argument->is_output);
        if (moves_tensor)
            trial->tensors[i].data = trial->buffers[i].data;
        move_buffer(&trial->inner[i], placement, skew, 0, false);
    }
    // A scratchpad or a workspace holds values of any type.
    const size_t skew = is_odd ? _Alignof(max_align_t) : 0;
    move_buffer(&trial->scratch, placement, skew, trial->kernel.scratch_alignment, false);
    move_buffer(&trial->workspace, placement, skew, trial->kernel.scratch_alignment, keeps_inputs);
    return buffers_bind(trial, outcome);
}
