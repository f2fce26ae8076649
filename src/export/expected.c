#include "export/expected.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/literal.h"
#include "base/number.h"
#include "base/random.h"

enum { MOST_WHOLE = 200, SAMPLES = 60, NEIGHBOURS = 1 };

// The first and the last element, and then ones in which a third of the coordinates are the last of
// their axis, where kernels have their tails.
static int64_t choose_sample(const struct shape *shape, int sample) {
    int64_t index = 0;
    for (int axis = 0; sample && axis < shape->rank; axis++) {
        const uint64_t key = random_key((uint64_t)sample, (uint64_t)axis);
        const int64_t size = shape->dims[axis];
        const bool is_last = sample == 1 || random_below(key, 0, 3) == 0;
        index = index * size + (is_last ? size - 1 : random_below(key, 1, size));
    }
    return index;
}

// The indices are ascending, and may repeat.
static int choose_indices(const struct argument *output, const struct check_result *check,
                          int64_t indices[MOST_WHOLE]) {
    const int64_t total = shape_count(&output->shape);
    int count = 0;
    for (; count < (total <= MOST_WHOLE ? total : SAMPLES); count++)
        indices[count] = total <= MOST_WHOLE ? count : choose_sample(&output->shape, count);
    const bool is_wrong = total > MOST_WHOLE && strcmp(check->tensor, output->name) == 0;
    for (int i = 0; is_wrong && i < check->element_count; i++) {
        int64_t wrong = 0;
        for (int axis = 0; axis < output->shape.rank; axis++)
            wrong = wrong * output->shape.dims[axis] + check->elements[i].position.dims[axis];
        for (int64_t near = wrong - NEIGHBOURS; near <= wrong + NEIGHBOURS; near++)
            indices[count++] = number_min(number_max(near, 0), total - 1);
    }
    qsort(indices, (size_t)count, sizeof *indices, number_compare);
    return count;
}

static void add_bound(struct text *text, enum dtype dtype, double bound) {
    text_add(text, ", ");
    const size_t start = text->length;
    bound += 0.0; // a comparison does not see the sign of a zero
    if (dtype_is_integer(dtype) || (double)(float)bound != bound) {
        literal_add_double(text, bound);
        return;
    }
    literal_add_float(text, (float)bound);
    if (isfinite(bound) && strtod(text->data + start, NULL) != bound)
        text_add(text, "f");
}

// False if nothing can be said of the element.
static bool add_range(struct text *text, enum dtype dtype, const struct allowed_range *allowed) {
    if (allowed->non_finite || allowed->is_nan) {
        text_add(text, allowed->non_finite ? ", NOT_FINITE" : ", ANY_NAN");
    } else if (allowed->has_sign) {
        text_printf(text, ", SIGNED(%s0.0)", signbit(allowed->value) ? "-" : "");
    } else if (allowed->judged) {
        add_bound(text, dtype, allowed->low);
        add_bound(text, dtype, allowed->high);
    }
    return text->length > 0;
}

double expected_add(struct draft *draft, const struct case_data *data, int place,
                    const struct check_result *check, const char *variable,
                    struct text *statements) {
    const char *prefix = data->prefix;
    const struct argument *output = &data->signature.at[place];
    int64_t indices[MOST_WHOLE];
    const int count = choose_indices(output, check, indices);
    struct text items = {0};
    double widest = 0;
    for (int i = 0; i < count; i++) {
        if (i && indices[i] == indices[i - 1])
            continue;
        const struct allowed_range allowed =
            reference_expect(data->references.at[place], indices[i]);
        struct text range = {0};
        if (add_range(&range, output->dtype, &allowed))
            text_printf(&items, "%s{%" PRId64 "%s}", items.length ? ", " : "", indices[i],
                        range.data);
        if (allowed.judged && isfinite(allowed.high - allowed.low))
            widest = fmax(allowed.high - allowed.low, widest);
        text_free(&range);
    }
    if (items.length) {
        text_printf(&draft->tables, "static const struct expected %s%s_expected[] = {\n", prefix,
                    output->name);
        literal_add_wrapped(&draft->tables, items.data, 4, 4);
        text_add(&draft->tables, "};\n");
        text_printf(statements, "compare(&%s, %s%s_expected, COUNT(%s%s_expected));\n", variable,
                    prefix, output->name, prefix, output->name);
    }
    text_printf(&draft->needs, " loads_%s", dtype_name(output->dtype));
    draft->is_sampled |= shape_count(&output->shape) > MOST_WHOLE;
    text_free(&items);
    return widest;
}
