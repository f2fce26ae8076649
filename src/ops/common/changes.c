#include "ops/common/changes.h"

#include "base/number.h"

void changes_round_channels(struct editor *editor, channel_rounding *round) {
    for (int64_t multiple = 4; multiple <= 64; multiple *= 2) {
        for (int sides = 1; sides <= 3; sides++)
            round(editor, multiple, sides & 1, sides & 2);
    }
}

static void round_window(struct editor *editor, int64_t multiple, bool inputs, bool outputs) {
    struct window *window = &editor_edit(editor)->window;
    const int64_t groups = number_max(window->groups, 1);
    if (groups > 1 && window->input_channels == groups && window->output_channels == groups) {
        window->groups = window->input_channels = window->output_channels =
            number_round_up(groups, multiple);
    } else {
        outputs = editor->original->op->window_kind == WINDOW_POOLING ? inputs : outputs;
        window->input_channels =
            number_round_up(window->input_channels, inputs ? groups * multiple : 1);
        window->output_channels =
            number_round_up(window->output_channels, outputs ? groups * multiple : 1);
    }
    editor_offer(editor, EFFECT_PADDED, FAMILY_CHANNELS,
                 "channels rounded up to %lld in and %lld out", (long long)window->input_channels,
                 (long long)window->output_channels);
}

// The output keeps its size, and the input becomes what that needs.
static void change_window(struct editor *editor) {
    const enum window_kind kind = editor->original->op->window_kind;
    if (kind != WINDOW_CONVOLUTION && kind != WINDOW_POOLING)
        return;
    struct window_axis *axes = editor_edit(editor)->window.axes;
    for (struct window_axis *axis = axes; axis < axes + SPATIAL_AXES; axis++) {
        axis->input += axis->padding + number_max(window_end_padding(axis, kind), 0);
        axis->padding = 0;
    }
    editor_offer(editor, kind == WINDOW_POOLING ? EFFECT_ATTRIBUTE : EFFECT_PADDED, FAMILY_PADDING,
                 "src padded beforehand");
    axes = editor_edit(editor)->window.axes;
    for (struct window_axis *axis = axes; axis < axes + SPATIAL_AXES; axis++) {
        axis->input = number_max(axis->input - (axis->kernel - 1) * axis->dilation, 1);
        axis->padding =
            axis->dilation ? number_min(axis->padding, axis->kernel - 1) : axis->padding;
        axis->dilation = 0;
    }
    editor_offer(editor, EFFECT_ATTRIBUTE, FAMILY_DILATION, "without dilation");
}

void changes_of_window(struct editor *editor) {
    changes_round_channels(editor, round_window);
    change_window(editor);
}

void changes_expand_broadcast(struct editor *editor, int64_t axes) {
    struct shape *shapes = editor_edit(editor)->shapes;
    for (int axis = 0; axis < axes; axis++)
        shapes[0].dims[axis] = shapes[1].dims[axis] =
            number_max(shapes[0].dims[axis], shapes[1].dims[axis]);
    editor_offer(editor, EFFECT_PADDED, FAMILY_BROADCAST, "the inputs repeated, and not broadcast");
}
