#include "check/diagnose/describe.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "problem/op.h"

// Which indices along one axis have an error.
struct spread {
    int64_t size;
    int64_t count;
    int64_t first, last;
    int64_t deepest; // the greatest distance of one from the nearer end
    int64_t period;  // the greatest common divisor of their distances
};

static int64_t common_divisor(int64_t a, int64_t b) {
    while (b) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static struct spread spread_along(const struct shape *shape, const uint8_t *wrong, int axis) {
    const int64_t inner = shape_count_between(shape, axis + 1, shape->rank);
    const int64_t outer = shape_count_between(shape, 0, axis);
    struct spread spread = {.size = shape->dims[axis], .first = -1};
    uint8_t *hit = memory_new((size_t)spread.size, 1);
    for (int64_t line = 0; line < outer * spread.size; line++) {
        for (int64_t i = 0; i < inner; i++)
            hit[line % spread.size] |= wrong[line * inner + i];
    }
    for (int64_t index = 0; index < spread.size; index++) {
        if (!hit[index])
            continue;
        spread.first = spread.count++ ? spread.first : index;
        spread.last = index;
        spread.period = common_divisor(spread.period, index - spread.first);
        spread.deepest = number_max(spread.deepest, number_min(index, spread.size - 1 - index));
    }
    free(hit);
    return spread;
}

// Whether errors scattered at random would hardly ever fall within this share of the indices.
static bool is_striking(double share, int64_t errors) {
    return share < 1 && pow(share, (double)errors) < 0.02;
}

static void describe_axis(const struct spread *spread, const char *name, int64_t errors,
                          struct text *text) {
    const int64_t width = spread->last - spread->first + 1;
    const double size = (double)spread->size;
    const char *separator = text->length ? ", and " : "only in ";
    const char *end = spread->last == spread->size - 1 ? "last"
                      : spread->first == 0             ? "first"
                                                       : NULL;
    // A range with both ends free was fitted to two of the errors.
    const int64_t evidence = end ? errors : errors - (width > 1 ? 2 : 1);
    if (spread->period > 1 && spread->count >= 3 &&
        is_striking(1 / (double)spread->period, errors - 2) &&
        spread->count * 2 > spread->size / spread->period)
        text_printf(text, "%s%ss %" PRId64 ", %" PRId64 " and so on, %" PRId64 " apart", separator,
                    name, spread->first, spread->first + spread->period, spread->period);
    else if (width == spread->size) {
        if (spread->size > 4 * (spread->deepest + 1) - 2 &&
            is_striking(2 * (double)(spread->deepest + 1) / size, errors))
            text_printf(text, "%sthe %" PRId64 " outermost %s%s on each side", separator,
                        spread->deepest + 1, name, spread->deepest ? "s" : "");
    } else if (!is_striking((double)width / size, evidence) && (errors > 1 || !end || width > 1))
        return;
    else if (end && width == 1)
        text_printf(text, "%sthe %s %s (%" PRId64 ")", separator, end, name, spread->first);
    else if (end)
        text_printf(text, "%sthe %s %" PRId64 " of %" PRId64 " %ss", separator, end, width,
                    spread->size, name);
    else if (width == 1)
        text_printf(text, "%s%s %" PRId64, separator, name, spread->first);
    else
        text_printf(text, "%s%ss %" PRId64 " to %" PRId64, separator, name, spread->first,
                    spread->last);
}

// A frame around an image touches every row and every column, so no one axis shows it.
static void describe_frame(const struct shape *shape, const uint8_t *wrong, int64_t errors,
                           struct text *text) {
    const int64_t total = shape_count(shape);
    int64_t deepest = 0;
    for (int64_t index = 0; index < total && deepest < 4; index++) {
        if (!wrong[index])
            continue;
        int64_t position[MAX_RANK];
        shape_locate(shape, index, position);
        int64_t depth = INT64_MAX;
        for (int axis = 2; axis < shape->rank; axis++) {
            if (shape->dims[axis] > 1)
                depth = number_min(
                    depth, number_min(position[axis], shape->dims[axis] - 1 - position[axis]));
        }
        deepest = number_max(deepest, depth);
    }
    double inside = deepest < 4;
    for (int axis = 2; inside > 0 && axis < shape->rank; axis++) {
        if (shape->dims[axis] > 1)
            inside *= greater(0, 1 - 2 * (double)(deepest + 1) / (double)shape->dims[axis]);
    }
    if (is_striking(1 - inside, errors))
        text_printf(text, "%sthe border, %" PRId64 " deep", text->length ? ", and on " : "only on ",
                    deepest + 1);
}

static void describe_clusters(const struct shape *shape, const struct judgement *judgement,
                              const char *const *axis_names, struct check_result *check) {
    const int64_t errors = judgement->tally.errors;
    const bool is_image = shape->rank > 3 && strcmp(axis_names[shape->rank - 1], "x position") == 0;
    struct text text = {0};
    size_t before_space = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        before_space = axis == 2 ? text.length : before_space;
        const struct spread spread = spread_along(shape, judgement->wrong, axis);
        if (spread.size > 1)
            describe_axis(&spread, axis_names[axis], errors, &text);
    }
    if (is_image && text.length == before_space)
        describe_frame(shape, judgement->wrong, errors, &text);
    text_copy(check->where, sizeof check->where,
              text.length                        ? text.data
              : errors == judgement->tally.total ? "everywhere"
              : errors > 8                       ? "all over the tensor"
                                                 : "");
    text_free(&text);
}

void describe_errors(const struct problem *problem, const struct argument *argument,
                     const struct reference *reference, const struct tensor *output,
                     const struct judgement *judgement, struct check_result *check) {
    const char *axis_names[MAX_RANK];
    problem->op->name_axes(argument, axis_names);
    text_copy(check->tensor, sizeof check->tensor, argument->name);

    int64_t indices[SHOWN_ELEMENTS];
    check->element_count = judge_list_wrong(judgement, SHOWN_ELEMENTS, indices);
    for (int i = 0; i < check->element_count; i++) {
        const struct allowed_range allowed = reference_expect(reference, indices[i]);
        struct wrong_element *element = &check->elements[i];
        *element = (struct wrong_element){
            .position.rank = output->shape.rank,
            .expected = allowed.value,
            .got = tensor_get(output, indices[i]),
            .low = allowed.low,
            .high = allowed.high,
        };
        shape_locate(&output->shape, indices[i], element->position.dims);
    }
    describe_clusters(&output->shape, judgement, axis_names, check);
}
