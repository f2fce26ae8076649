#include "problem/syntax.h"

#include <string.h>

#include "problem/named_sizes.h"
#include "problem/op.h"

// NOLINTBEGIN(readability-non-const-parameter): other forms cut their text up
static bool parse_window(char *text, struct problem *problem, struct error *error) {
    return window_parse(text, problem->op->window_kind, &problem->window, error);
}

static bool parse_shape(char *text, struct problem *problem, struct error *error) {
    return shape_parse(text, &problem->shapes[0], error);
}
// NOLINTEND(readability-non-const-parameter)

static void print_window(struct text *text, const struct problem *problem) {
    window_print(text, problem->op->window_kind, &problem->window);
}

static int get_window_sizes(const struct problem *problem, int64_t sizes[MAX_SIZES]) {
    return window_get_sizes(&problem->window, problem->op->window_kind, sizes);
}

static void set_window_sizes(struct problem *problem, const int64_t sizes[MAX_SIZES]) {
    window_set_sizes(&problem->window, problem->op->window_kind, sizes);
}

static void name_window_sizes(const struct problem *problem, struct named_sizes *sizes) {
    const struct window *window = &problem->window;
    const enum window_kind kind = problem->op->window_kind;
    named_sizes_add(sizes, "mb", window->minibatch);
    if (kind == WINDOW_CONVOLUTION || kind == WINDOW_TRANSPOSED)
        named_sizes_add(sizes, "g", window->groups ? window->groups : 1);
    named_sizes_add(sizes, "ic", window->input_channels);
    if (kind != WINDOW_POOLING)
        named_sizes_add(sizes, "oc", window->output_channels);
    named_sizes_add_axes(sizes, window, kind == WINDOW_WHOLE ? "i" : "iokspd");
}

const struct syntax syntax_window = {parse_window,     print_window,      get_window_sizes,
                                     set_window_sizes, name_window_sizes, .is_window = true};

void syntax_print_shapes(struct text *text, const struct problem *problem) {
    for (int i = 0; i < 2 && problem->shapes[i].rank; i++) {
        text_add(text, i ? ":" : "");
        text_add(text, shape_text(&problem->shapes[i]).text);
    }
}

static int get_shape_sizes(const struct problem *problem, int64_t sizes[MAX_SIZES]) {
    sizes[0] = problem->shapes[0].rank;
    memcpy(sizes + 1, problem->shapes[0].dims, sizeof problem->shapes[0].dims);
    return 1 + (int)sizes[0];
}

static void set_shape_sizes(struct problem *problem, const int64_t sizes[MAX_SIZES]) {
    problem->shapes[0] = (struct shape){0};
    for (int axis = 0; axis < sizes[0]; axis++)
        shape_append(&problem->shapes[0], sizes[1 + axis]);
}

static void name_shape_sizes(const struct problem *problem, struct named_sizes *sizes) {
    named_sizes_add_shape(sizes, "dim", &problem->shapes[0]);
}

const struct syntax syntax_shape = {parse_shape, syntax_print_shapes, get_shape_sizes,
                                    set_shape_sizes, name_shape_sizes};
