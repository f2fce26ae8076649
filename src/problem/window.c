#include "problem/window.h"

#include <inttypes.h>
#include <string.h>

#include "base/names.h"
#include "base/number.h"

enum { UNSET = -1 };

// An entry's index is its field times SPATIAL_AXES plus its axis. The channels come last.
enum field { INPUT, OUTPUT, KERNEL, STRIDE, PADDING, DILATION, FIELD_COUNT };
enum { GROUPS = FIELD_COUNT * SPATIAL_AXES, MINIBATCH, IN_CHANNELS, OUT_CHANNELS, ENTRY_COUNT };

static const char *const entry_names[ENTRY_COUNT] = {
    "id", "ih", "iw", "od", "oh", "ow", "kd", "kh", "kw", "sd", "sh",
    "sw", "pd", "ph", "pw", "dd", "dh", "dw", "g",  "mb", "ic", "oc",
};
static const char axis_letters[] = "dhw";
static const struct window_axis absent_axis = {1, 1, 1, 1, 0, 0};

static bool kind_has_entry(enum window_kind kind, int entry) {
    if (kind == WINDOW_WHOLE)
        return entry < SPATIAL_AXES || entry > GROUPS;
    return kind != WINDOW_POOLING || (entry != GROUPS && entry != OUT_CHANNELS);
}

// The entry of a spatial size such as kh, without a search; UNSET for any other name.
static int spatial_entry(const char *name) {
    static const char field_letters[FIELD_COUNT + 1] = "iokspd";
    if (!name[0] || !name[1] || name[2])
        return UNSET;
    const char *field = strchr(field_letters, name[0]);
    const char *axis = strchr(axis_letters, name[1]);
    return field && axis ? (int)((field - field_letters) * SPATIAL_AXES + (axis - axis_letters))
                         : UNSET;
}

static bool read_entries(const char *text, enum window_kind kind, int64_t entries[ENTRY_COUNT],
                         struct error *error) {
    const char *names[ENTRY_COUNT];
    for (int entry = 0; entry < ENTRY_COUNT; entry++) {
        entries[entry] = UNSET;
        names[entry] = kind_has_entry(kind, entry) ? entry_names[entry] : NULL;
    }
    for (const char *at = text + strspn(text, "_"); *at; at += strspn(at, "_")) {
        char name[32] = "";
        char digits[32] = "";
        const int letters = (int)strcspn(at, "0123456789_-+");
        if (letters == 0)
            return FAIL(error, "'%.40s' must start with the name of a size, such as ic or ih", at);
        memcpy(name, at, (size_t)number_min(letters, sizeof name - 1));
        at += letters;
        while (at[0] == '0' && at[1] >= '0' && at[1] <= '9')
            at++;
        const int length = (*at == '-') + (int)strspn(at + (*at == '-'), "0123456789");
        memcpy(digits, at, (size_t)number_min(length, sizeof digits - 1));
        at += length;

        int entry = spatial_entry(name);
        int64_t value = 0;
        if ((entry == UNSET || !names[entry]) &&
            !names_parse(NAMES(names), "size", name, &entry, error))
            return false;
        if (!number_parse_integer(digits, 0, MAX_ELEMENTS, &value, error))
            return FAIL_IN(error, "%s", name);
        entries[entry] = value;
    }
    return true;
}

int64_t window_reach(const struct window_axis *axis) {
    return (axis->kernel - 1) * (axis->dilation + 1) + 1;
}

// The padding on both sides together.
static int64_t total_padding(const struct window_axis *axis, enum window_kind kind) {
    const bool transposed = kind == WINDOW_TRANSPOSED;
    const int64_t positions = transposed ? axis->input : axis->output;
    return (positions - 1) * axis->stride - (transposed ? axis->output : axis->input) +
           window_reach(axis);
}

int64_t window_end_padding(const struct window_axis *axis, enum window_kind kind) {
    return total_padding(axis, kind) - axis->padding;
}

// Past MAX_ELEMENTS, sums and products of an axis's sizes could overflow.
static bool check_span(const struct window_axis *axis, enum window_kind kind, char letter,
                       struct error *error) {
    const int64_t positions = kind == WINDOW_TRANSPOSED ? axis->input : axis->output;
    const double span = (double)(number_max(positions, 1) - 1) * (double)axis->stride +
                        (double)(axis->kernel - 1) * ((double)axis->dilation + 1);
    return (span <= (double)MAX_ELEMENTS && axis->output <= MAX_ELEMENTS) ||
           FAIL(error, "along %c, the windows would span more than %" PRId64 " elements", letter,
                MAX_ELEMENTS);
}

static bool complete_axis(struct window_axis *axis, enum window_kind kind, char letter,
                          struct error *error) {
    if (axis->input <= 0)
        return FAIL(error, "i%c is missing or 0", letter);
    if (kind == WINDOW_WHOLE) {
        *axis = (struct window_axis){axis->input, 1, axis->input, 1, 0, 0};
        return true;
    }
    if (axis->kernel <= 0)
        return FAIL(error, "k%c is missing or 0", letter);
    if (axis->stride == 0)
        return FAIL(error, "s%c is 0, but a stride is at least 1", letter);
    if (!check_span(axis, kind, letter, error))
        return false;
    if (axis->output > 0) {
        if (axis->padding == UNSET)
            axis->padding = total_padding(axis, kind) / 2;
        return true;
    }
    axis->padding = number_max(axis->padding, 0);
    axis->output = kind == WINDOW_TRANSPOSED
                       ? (axis->input - 1) * axis->stride + window_reach(axis) - 2 * axis->padding
                       : (axis->input - window_reach(axis) + 2 * axis->padding) / axis->stride + 1;
    if (axis->output <= 0)
        return FAIL(error,
                    "o%c would be %" PRId64 ": the kernel spans %" PRId64 ", with i%c %" PRId64
                    " and p%c %" PRId64,
                    letter, axis->output, window_reach(axis), letter, axis->input, letter,
                    axis->padding);
    return true;
}

static bool read_axes(const int64_t entries[ENTRY_COUNT], enum window_kind kind,
                      struct window *window, struct error *error) {
    bool given[SPATIAL_AXES];
    for (int i = 0; i < SPATIAL_AXES; i++) {
        int64_t entry[FIELD_COUNT];
        for (int64_t field = 0; field < FIELD_COUNT; field++)
            entry[field] = entries[field * SPATIAL_AXES + i];
        struct window_axis *axis = &window->axes[i];
        *axis = (struct window_axis){
            .input = entry[INPUT],
            .output = entry[OUTPUT],
            .kernel = entry[KERNEL],
            .stride = entry[STRIDE] == UNSET ? 1 : entry[STRIDE],
            .dilation = number_max(entry[DILATION], 0),
            .padding = entry[PADDING],
        };
        // To benchdnn, a pooling's dilation alone does not make an axis.
        given[i] = axis->input > 0 || axis->output > 0 || axis->kernel > 0 || axis->stride != 1 ||
                   axis->padding > 0 || (axis->dilation > 0 && kind != WINDOW_POOLING);
        if (!given[i])
            *axis = absent_axis;
        else if (!complete_axis(axis, kind, axis_letters[i], error))
            return false;
    }
    window->rank = given[0] ? 3 : given[1] ? 2 : given[2];
    if (given[0] && given[1] != given[2])
        return FAIL(error, "a 3-D problem needs both its h and its w sizes, or neither");
    if (window->rank == 0 && kind != WINDOW_WHOLE)
        return FAIL(error, "there is no spatial size: give iw and kw, ih and kh, or id and kd");
    // Axes that are left out repeat the one before, which makes a square or a cube.
    for (int64_t i = SPATIAL_AXES - window->rank + 1; i < SPATIAL_AXES; i++) {
        if (!given[i])
            window->axes[i] = window->axes[i - 1];
    }
    return true;
}

bool window_parse(const char *text, enum window_kind kind, struct window *window,
                  struct error *error) {
    int64_t entries[ENTRY_COUNT];
    if (!read_entries(text, kind, entries, error))
        return false;
    if (entries[GROUPS] == 0)
        return FAIL(error, "g is 0, but there is at least one group");
    *window = (struct window){
        .groups = number_max(entries[GROUPS], 0),
        .minibatch = entries[MINIBATCH] == UNSET ? 2 : entries[MINIBATCH],
        .input_channels = entries[IN_CHANNELS],
        .output_channels = entries[kind == WINDOW_POOLING ? IN_CHANNELS : OUT_CHANNELS],
    };
    if (window->input_channels <= 0 || window->output_channels <= 0)
        return FAIL(error, "%s is missing or 0", window->input_channels <= 0 ? "ic" : "oc");
    return read_axes(entries, kind, window, error);
}

static bool check_axis(const struct window_axis *axis, enum window_kind kind, char letter,
                       struct error *error) {
    if (!check_span(axis, kind, letter, error))
        return false;
    const int64_t unused = -window_end_padding(axis, kind);
    // oneDNN lets a pooling leave out a whole stride at the end, and a convolution only less.
    if (unused >= axis->stride + (kind == WINDOW_POOLING))
        return FAIL(error,
                    "i%c %" PRId64 " and o%c %" PRId64 " do not fit together: with k%c %" PRId64
                    ", s%c %" PRId64 " and p%c %" PRId64 ", o%c is too %s",
                    letter, axis->input, letter, axis->output, letter, axis->kernel, letter,
                    axis->stride, letter, number_max(axis->padding, 0), letter,
                    kind == WINDOW_TRANSPOSED ? "large" : "small");
    if (axis->padding < 0)
        return FAIL(error,
                    "these sizes imply p%c %" PRId64 ", but padding cannot be negative; "
                    "give p%c0",
                    letter, axis->padding, letter);
    return true;
}

bool window_check(const struct window *window, enum window_kind kind, struct error *error) {
    const int64_t groups = number_max(window->groups, 1);
    if (window->input_channels % groups || window->output_channels % groups)
        return FAIL(error, "ic %" PRId64 " and oc %" PRId64 " must be multiples of g %" PRId64,
                    window->input_channels, window->output_channels, groups);
    for (int64_t i = SPATIAL_AXES - window->rank; i < SPATIAL_AXES; i++) {
        if (!check_axis(&window->axes[i], kind, axis_letters[i], error))
            return false;
    }
    return true;
}

static int64_t field_of(const struct window_axis *axis, enum field field) {
    const int64_t values[FIELD_COUNT] = {axis->input,  axis->output,  axis->kernel,
                                         axis->stride, axis->padding, axis->dilation};
    return values[field];
}

static void print_entry(struct text *text, int64_t entry, int64_t value) {
    text_add(text, entry_names[entry]);
    number_print_integer(text, value);
}

// Axes that are all the same are given by the first.
static void print_field(struct text *text, const struct window *window, enum field field,
                        bool uniform) {
    const int64_t first = SPATIAL_AXES - window->rank;
    bool needed = field != STRIDE && field != DILATION;
    for (int64_t i = first; i < SPATIAL_AXES; i++)
        needed = needed || field_of(&window->axes[i], field) != field_of(&absent_axis, field);
    for (int64_t i = first; needed && i < SPATIAL_AXES && (i == first || !uniform); i++)
        print_entry(text, (int64_t)field * SPATIAL_AXES + i, field_of(&window->axes[i], field));
}

void window_print(struct text *text, enum window_kind kind, const struct window *window) {
    bool uniform = true;
    for (int64_t i = SPATIAL_AXES - window->rank; i + 1 < SPATIAL_AXES; i++)
        uniform = uniform && !memcmp(&window->axes[i], &window->axes[i + 1], sizeof absent_axis);
    if (window->groups)
        print_entry(text, GROUPS, window->groups);
    if (window->minibatch != 2)
        print_entry(text, MINIBATCH, window->minibatch);
    print_entry(text, IN_CHANNELS, window->input_channels);
    print_field(text, window, INPUT, uniform);
    if (kind != WINDOW_POOLING)
        print_entry(text, OUT_CHANNELS, window->output_channels);
    for (int field = OUTPUT; kind != WINDOW_WHOLE && field < FIELD_COUNT; field++)
        print_field(text, window, (enum field)field, uniform);
}

double window_taps(const struct window *window) {
    double taps = 1;
    for (int i = 0; window->rank && i < SPATIAL_AXES; i++)
        taps *= (double)window->axes[i].kernel;
    return taps;
}

double window_taps_inside(const struct window *window, enum window_kind kind) {
    double taps = 1;
    for (int i = 0; i < SPATIAL_AXES; i++) {
        const struct window_axis *axis = &window->axes[i];
        const int64_t positions = kind == WINDOW_TRANSPOSED ? axis->input : axis->output;
        const int64_t size = kind == WINDOW_TRANSPOSED ? axis->output : axis->input;
        // A huge kernel is sampled, so that counting never takes long.
        const int64_t step = 1 + axis->kernel / 1000000;
        double inside = 0;
        for (int64_t tap = 0; tap < axis->kernel; tap += step) {
            const int64_t shift = axis->padding - tap * (axis->dilation + 1);
            const int64_t first = number_divide_up(number_max(shift, 0), axis->stride);
            const int64_t end = number_divide_up(number_max(size + shift, 0), axis->stride);
            inside += (double)number_max(number_min(end, positions) - first, 0);
        }
        taps *= inside * (double)step;
    }
    return taps;
}

static struct shape with_axes(struct shape shape, const struct window *window, enum field field) {
    for (int64_t i = SPATIAL_AXES - window->rank; i < SPATIAL_AXES; i++)
        shape_append(&shape, field_of(&window->axes[i], field));
    return shape;
}

struct shape window_input_shape(const struct window *window) {
    return with_axes((struct shape){2, {window->minibatch, window->input_channels}}, window, INPUT);
}

struct shape window_output_shape(const struct window *window) {
    return with_axes((struct shape){2, {window->minibatch, window->output_channels}}, window,
                     OUTPUT);
}

struct shape window_weights_shape(const struct window *window) {
    struct shape shape = {0};
    if (window->groups)
        shape_append(&shape, window->groups);
    shape_append(&shape, window->output_channels / number_max(window->groups, 1));
    shape_append(&shape, window->input_channels / number_max(window->groups, 1));
    return with_axes(shape, window, KERNEL);
}

enum { CHANNEL_SIZES = 5, AXIS_SIZES = 7 };

int window_get_sizes(const struct window *window, enum window_kind kind, int64_t *sizes) {
    const int64_t groups = number_max(window->groups, 1);
    const int64_t channels[CHANNEL_SIZES] = {
        window->rank + (kind == WINDOW_WHOLE), window->minibatch, window->groups + 1,
        window->output_channels / groups, window->input_channels / groups};
    memcpy(sizes, channels, sizeof channels);
    for (int64_t i = 0; i < SPATIAL_AXES; i++) {
        const struct window_axis *axis = &window->axes[i];
        const int64_t end = window_end_padding(axis, kind);
        const int64_t own[AXIS_SIZES] = {kind == WINDOW_TRANSPOSED ? axis->input : axis->output,
                                         axis->dilation + 1,
                                         number_max(-end, 0) + 1,
                                         axis->stride,
                                         axis->padding + 1,
                                         number_max(end, 0) + 1,
                                         axis->kernel};
        memcpy(sizes + CHANNEL_SIZES + i * AXIS_SIZES, own, sizeof own);
    }
    return CHANNEL_SIZES + SPATIAL_AXES * AXIS_SIZES;
}

void window_set_sizes(struct window *window, enum window_kind kind, const int64_t *sizes) {
    window->rank = sizes[0] - (kind == WINDOW_WHOLE);
    window->minibatch = sizes[1];
    window->groups = sizes[2] - 1;
    window->input_channels = sizes[4] * number_max(window->groups, 1);
    window->output_channels = sizes[kind == WINDOW_POOLING ? 4 : 3] * number_max(window->groups, 1);
    for (int64_t i = 0; i < SPATIAL_AXES; i++) {
        const int64_t *own = sizes + CHANNEL_SIZES + i * AXIS_SIZES;
        struct window_axis *axis = &window->axes[i];
        *axis = (struct window_axis){
            .kernel = own[6], .stride = own[3], .dilation = own[1] - 1, .padding = own[4] - 1};
        const int64_t slid_over = number_max(
            (own[0] - 1) * axis->stride + window_reach(axis) - axis->padding - own[5] + own[2], 1);
        axis->input = kind == WINDOW_TRANSPOSED ? own[0] : slid_over;
        axis->output = kind == WINDOW_TRANSPOSED ? slid_over : own[0];
        if (i < SPATIAL_AXES - window->rank)
            *axis = absent_axis;
    }
}
