#include "ops/common/image_syntax.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "data/random_options.h"
#include "problem/editor.h"

// The spatial sizes come first, and the op's own numbers follow these.
enum { MINIBATCH = SPATIAL_AXES, CHANNELS, GROUPS, SIZE_COUNT, MOST_ENTRIES = SIZE_COUNT + 4 };
static const char *const size_names[SIZE_COUNT] = {"id", "ih", "iw", "mb", "ic", "g"};

static void set_number(struct problem *problem, const struct image_number *number, double value) {
    if (number->is_whole)
        memcpy(problem->params + number->offset, &(int64_t){(int64_t)value}, sizeof(int64_t));
    else
        memcpy(problem->params + number->offset, &(float){(float)value}, sizeof(float));
}

static double get_number(const struct problem *problem, const struct image_number *number) {
    int64_t whole = 0;
    float real = 0;
    if (number->is_whole)
        memcpy(&whole, problem->params + number->offset, sizeof whole);
    else
        memcpy(&real, problem->params + number->offset, sizeof real);
    return number->is_whole ? (double)whole : (double)real;
}

bool image_syntax_read_name(const char **cursor, struct names names, int *entry,
                            struct error *error) {
    char name[32];
    const int letters = (int)strcspn(*cursor, "0123456789_-+.");
    if (letters == 0)
        return FAIL(error, "'%.40s' must start with the name of a size, such as ic or ih", *cursor);
    text_format(name, sizeof name, "%.*s", letters, *cursor);
    *cursor += letters;
    return names_parse(names, "size", name, entry, error);
}

bool image_syntax_read_whole(const char **cursor, int64_t most, int64_t *value,
                             struct error *error) {
    char digits[64];
    *cursor += **cursor == '+';
    const int length = (**cursor == '-') + (int)strspn(*cursor + (**cursor == '-'), "0123456789.");
    text_format(digits, sizeof digits, "%.*s", length, *cursor);
    *cursor += length;
    return number_parse_integer(digits, 0, most, value, error);
}

static bool read_number(const char **cursor, const struct image_number *number,
                        struct problem *problem, struct error *error) {
    if (number->is_whole) {
        int64_t value = 0;
        if (!image_syntax_read_whole(cursor, INT32_MAX, &value, error))
            return false;
        set_number(problem, number, (double)value);
        return true;
    }
    char *end = NULL;
    const float value = strtof(*cursor, &end);
    if (end == *cursor || !isfinite(value) || value < 0)
        return FAIL(error, "it needs a finite number that is not negative");
    *cursor = end;
    set_number(problem, number, fabs((double)value));
    return true;
}

static void set_window(struct window *window, int64_t rank, const int64_t sizes[SIZE_COUNT]) {
    *window =
        (struct window){sizes[GROUPS], sizes[MINIBATCH], sizes[CHANNELS], sizes[CHANNELS], rank};
    for (int i = 0; i < SPATIAL_AXES; i++) {
        const int64_t size = i < SPATIAL_AXES - rank ? 1 : sizes[i];
        window->axes[i] = (struct window_axis){size, 1, size, 1};
    }
}

// As in benchdnn, the last of two values for a name counts, and a spatial size of 0 is left out.
bool image_syntax_parse(const struct image_form *form, const char *text, struct problem *problem,
                        struct error *error) {
    const char *names[MOST_ENTRIES] = {0};
    int64_t sizes[SIZE_COUNT] = {[MINIBATCH] = 2};
    memcpy(names, size_names, (form->has_groups ? SIZE_COUNT : GROUPS) * sizeof *names);
    for (int i = 0; form->numbers[i].name; i++) {
        names[SIZE_COUNT + i] = form->numbers[i].name;
        set_number(problem, &form->numbers[i], form->numbers[i].usual);
    }
    for (const char *at = text + strspn(text, "_"); *at; at += strspn(at, "_")) {
        int entry = 0;
        if (!image_syntax_read_name(&at, NAMES(names), &entry, error))
            return false;
        if (entry < SIZE_COUNT
                ? !image_syntax_read_whole(&at, MAX_ELEMENTS, &sizes[entry], error)
                : !read_number(&at, &form->numbers[entry - SIZE_COUNT], problem, error))
            return FAIL_IN(error, "%s", names[entry]);
    }
    if (sizes[CHANNELS] == 0 || (form->has_groups && sizes[GROUPS] == 0))
        return FAIL(error, "%s is missing or 0", sizes[CHANNELS] ? "g" : "ic");
    if (sizes[0] && !sizes[1] != !sizes[2])
        return FAIL(error, "a 3-D problem needs both ih and iw, or neither");
    const int rank = sizes[0] ? 3 : sizes[1] ? 2 : sizes[2] > 0;
    for (int i = 1; i < SPATIAL_AXES; i++)
        sizes[i] = sizes[i] ? sizes[i] : sizes[i - 1];
    set_window(&problem->window, rank, sizes);
    return true;
}

void image_syntax_print(const struct image_form *form, struct text *text,
                        const struct problem *problem) {
    const struct window *window = &problem->window;
    const int64_t first = SPATIAL_AXES - window->rank;
    bool is_uniform = true;
    if (window->minibatch != 2)
        text_printf(text, "mb%" PRId64, window->minibatch);
    if (form->has_groups)
        text_printf(text, "g%" PRId64, window->groups);
    text_printf(text, "ic%" PRId64, window->input_channels);
    for (int64_t i = first; i < SPATIAL_AXES; i++)
        is_uniform = is_uniform && window->axes[i].input == window->axes[first].input;
    for (int64_t i = first; i < SPATIAL_AXES && (i == first || !is_uniform); i++)
        text_printf(text, "%s%" PRId64, size_names[i], window->axes[i].input);
    for (const struct image_number *number = form->numbers; number->name; number++) {
        const double value = get_number(problem, number);
        if (value == number->usual)
            continue;
        text_add(text, number->name);
        if (number->is_whole)
            text_printf(text, "%.0f", value);
        else
            number_print_float(text, (float)value);
    }
}

int image_syntax_get_sizes(const struct problem *problem, int64_t sizes[MAX_SIZES]) {
    const struct window *window = &problem->window;
    const int64_t groups = number_max(window->groups, 1);
    sizes[0] = window->rank + 1;
    sizes[1] = window->minibatch;
    sizes[2] = groups;
    sizes[3] = window->input_channels / groups;
    for (int i = 0; i < SPATIAL_AXES; i++)
        sizes[4 + i] = window->axes[i].input;
    return IMAGE_SIZES;
}

void image_syntax_set_sizes(struct problem *problem, const int64_t sizes[MAX_SIZES]) {
    const int64_t groups = problem->window.groups ? sizes[2] : 0;
    set_window(
        &problem->window, sizes[0] - 1,
        (const int64_t[]){sizes[4], sizes[5], sizes[6], sizes[1], sizes[2] * sizes[3], groups});
}

void image_syntax_name_sizes(const struct image_form *form, const struct problem *problem,
                             struct named_sizes *sizes) {
    named_sizes_add(sizes, "mb", problem->window.minibatch);
    if (form->has_groups)
        named_sizes_add(sizes, "g", problem->window.groups);
    named_sizes_add(sizes, "ic", problem->window.input_channels);
    named_sizes_add_axes(sizes, &problem->window, "i");
    for (const struct image_number *number = form->numbers; number->name; number++) {
        if (number->is_whole)
            named_sizes_add(sizes, number->name, (int64_t)get_number(problem, number));
        else
            named_sizes_add_real(sizes, number->name, (float)get_number(problem, number));
    }
}

// Old versions print a height and a width of 1 where the tensor has none. The tag has the true
// rank.
bool image_syntax_from_log(struct translation *work) {
    struct window *window = &work->problem.window;
    const char *logged = work->record->fields[FIELD_PROBLEM];
    const char *tag = work->main[MAIN_SRC]->tag;
    if (strchr(logged, 'x') && isdigit((unsigned char)logged[strspn(logged, "g")]))
        return FAIL(work->error, "--%s has at most three spatial dimensions",
                    work->problem.op->name);
    if (!translation_set_descriptor(work, logged))
        return false;
    while (*tag && window->rank > 0 && window->rank + 2 > (int64_t)strcspn(tag, "0123456789") &&
           window->axes[SPATIAL_AXES - window->rank].input == 1)
        window->rank--;
    return true;
}

void image_syntax_random(struct dice *dice, int channels, int axes) {
    static const int most[] = {0, 70, 12, 5};
    text_printf(dice->line, "mb%d", axes ? random_minibatch(dice) : dice_size(dice, 40));
    text_printf(dice->line, "ic%d", channels);
    const int factor = channels < 50 && dice_wide_one_in(dice, 16) ? 3 : 1;
    for (int i = SPATIAL_AXES - axes; i < SPATIAL_AXES; i++)
        text_printf(dice->line, "%s%d", size_names[i], 1 + dice_below(dice, factor * most[axes]));
}

void image_syntax_suggest_blocks(struct editor *editor) {
    for (int block = 8; block <= 16; block *= 2) {
        struct problem *problem = editor_edit(editor);
        text_format(problem->tags[MAIN_SRC].text, TAG_SIZE, "aBx%db", block);
        memset(problem->strides, 0, sizeof problem->strides);
        editor_offer(editor, EFFECT_NONE, OPTION_STAG, "src in blocks of %d channels", block);
    }
    for (int multiple = 8; multiple <= 32; multiple *= 2) {
        struct window *window = &editor_edit(editor)->window;
        window->input_channels = window->output_channels =
            number_round_up(window->input_channels, multiple);
        editor_offer(editor, EFFECT_PADDED, FAMILY_CHANNELS, "channels rounded up to %" PRId64,
                     window->input_channels);
    }
}
