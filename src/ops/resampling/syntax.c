// Descriptors such as mb2ic16ih7iw5oh14ow10.
#include <inttypes.h>

#include "ops/common/image_syntax.h"
#include "ops/resampling/resampling.h"
#include "problem/named_sizes.h"

// The inputs along each axis come first, and then the outputs.
enum { MINIBATCH = 2 * SPATIAL_AXES, CHANNELS, ENTRY_COUNT };
static const char *const names[ENTRY_COUNT] = {"id", "ih", "iw", "od", "oh", "ow", "mb", "ic"};

// As in benchdnn, a size that is given again replaces the earlier one.
static bool read_entries(const char *text, int64_t entries[ENTRY_COUNT], struct error *error) {
    for (text += strspn(text, "_"); *text; text += strspn(text, "_")) {
        int entry = 0;
        if (!image_syntax_read_name(&text, NAMES(names), &entry, error))
            return false;
        if (!image_syntax_read_whole(&text, MAX_ELEMENTS, &entries[entry], error))
            return FAIL_IN(error, "%s", names[entry]);
    }
    return true;
}

// An axis of size 0 is left out. After the first that is given, it repeats the one before.
static void set_window(struct window *window, int64_t rank, const int64_t entries[ENTRY_COUNT]) {
    *window = (struct window){.minibatch = entries[MINIBATCH],
                              .input_channels = entries[CHANNELS],
                              .output_channels = entries[CHANNELS],
                              .rank = rank};
    struct window_axis axis = {1, 1, 1, 1};
    for (int i = 0; i < SPATIAL_AXES; i++) {
        if (i >= SPATIAL_AXES - rank && entries[i]) {
            axis.input = entries[i];
            axis.output = entries[SPATIAL_AXES + i];
        }
        window->axes[i] = axis;
    }
}

// NOLINTNEXTLINE(readability-non-const-parameter): other forms cut their text up
static bool parse(char *text, struct problem *problem, struct error *error) {
    int64_t entries[ENTRY_COUNT] = {[MINIBATCH] = 2};
    if (!read_entries(text, entries, error))
        return false;
    if (!entries[CHANNELS])
        return FAIL(error, "ic is missing or 0");
    for (int i = 0; i < SPATIAL_AXES; i++) {
        if (!entries[i] != !entries[SPATIAL_AXES + i])
            return FAIL(error, "%s is missing or 0", names[entries[i] ? SPATIAL_AXES + i : i]);
    }
    const int rank = entries[0] ? 3 : entries[1] ? 2 : entries[2] > 0;
    if (rank == 0)
        return FAIL(error, "there is no spatial size: give iw and ow, ih and oh, or id and od");
    if (rank == 3 && !entries[1] != !entries[2])
        return FAIL(error, "a 3-D problem needs both its h and its w sizes, or neither");
    set_window(&problem->window, rank, entries);
    return true;
}

// The rank, and then the entries.
static int get_sizes(const struct problem *problem, int64_t sizes[MAX_SIZES]) {
    const struct window *window = &problem->window;
    int64_t *entries = sizes + 1;
    sizes[0] = window->rank;
    for (int i = 0; i < SPATIAL_AXES; i++) {
        entries[i] = window->axes[i].input;
        entries[SPATIAL_AXES + i] = window->axes[i].output;
    }
    entries[MINIBATCH] = window->minibatch;
    entries[CHANNELS] = window->input_channels;
    return 1 + ENTRY_COUNT;
}

static void set_sizes(struct problem *problem, const int64_t sizes[MAX_SIZES]) {
    set_window(&problem->window, sizes[0], sizes + 1);
}

// A square or a cube is spelled by its first axis.
static void print(struct text *text, const struct problem *problem) {
    const struct window *window = &problem->window;
    const int first = SPATIAL_AXES - (int)window->rank;
    bool is_uniform = true;
    for (int i = first; i < SPATIAL_AXES; i++)
        is_uniform = is_uniform && window->axes[i].input == window->axes[first].input &&
                     window->axes[i].output == window->axes[first].output;
    if (window->minibatch != 2)
        text_printf(text, "mb%" PRId64, window->minibatch);
    text_printf(text, "ic%" PRId64, window->input_channels);
    for (int i = first; i < SPATIAL_AXES && (i == first || !is_uniform); i++)
        text_printf(text, "%s%" PRId64, names[i], window->axes[i].input);
    for (int i = first; i < SPATIAL_AXES && (i == first || !is_uniform); i++)
        text_printf(text, "%s%" PRId64, names[SPATIAL_AXES + i], window->axes[i].output);
}

static void name_sizes(const struct problem *problem, struct named_sizes *sizes) {
    named_sizes_add(sizes, "mb", problem->window.minibatch);
    named_sizes_add(sizes, "ic", problem->window.input_channels);
    named_sizes_add_axes(sizes, &problem->window, "io");
}

const struct syntax resampling_syntax = {parse,     print,      get_sizes,
                                         set_sizes, name_sizes, .is_window = true};
