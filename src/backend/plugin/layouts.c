#include "backend/plugin/layouts.h"

#include <string.h>

#include "problem/op.h"

enum { MOST_LISTED_LAYOUTS = 4 };

bool layouts_is_free(const struct argument *argument) {
    return (argument_is_free(argument) || tag_is_undef(&argument->tag)) &&
           !argument->held.text[0] && !argument->is_overwritten;
}

bool layouts_has_buffer(const struct argument *argument) {
    return !argument_has(argument, PORT_HAS_NO_BUFFER) && !argument_is_in_parts(argument);
}

struct layout layouts_with_strides(const struct argument *argument, const struct shape *strides) {
    struct layout layout = layout_dense(argument->dtype, &argument->shape);
    memcpy(layout.strides, strides->dims, sizeof layout.strides);
    layout.bytes = layout_span(&layout);
    return layout;
}

// Whether both have the same strides wherever a stride counts.
static bool is_alike(const struct layout *a, const struct layout *b) {
    bool is_same = true;
    for (int axis = 0; axis < a->shape.rank; axis++)
        is_same = is_same && (a->shape.dims[axis] == 1 || a->strides[axis] == b->strides[axis]);
    return is_same || shape_count(&a->shape) == 0;
}

// The tag in a claim such as "src:axb", if that is for this argument. One that names no tensor is
// for all but those of attributes.
static const char *claimed_tag(const char *value, const struct argument *argument) {
    const char *colon = strchr(value, ':');
    if (!colon)
        return port_find(NULL, argument->port->name) || argument_is_quantization(argument) ? NULL
                                                                                           : value;
    char name[sizeof argument->name];
    text_format(name, sizeof name, "%.*s", (int)(colon - value), value);
    return argument_is(argument, name) || strcmp(argument->name, name) == 0 ? colon + 1 : NULL;
}

// Finds the first claimed layout that is like `wanted`, or any if that is NULL. A tensor without a
// claim that fits its rank is row-major.
static bool find_claimed(const struct claims *claims, const struct argument *argument,
                         const struct layout *wanted, struct layout *found) {
    const struct claim *claim = claims_find(claims, CLAIM_LAYOUT);
    bool has_claim = false;
    for (int i = 0; claim && i < claim->values.count; i++) {
        const char *text = claimed_tag(claim->values.items[i].text, argument);
        struct error ignored;
        struct tag tag;
        struct tag order;
        if (!text || !tag_parse(text, &tag, &ignored) ||
            !tag_resolve(&tag, (int)argument->shape.rank, &order, &ignored))
            continue;
        has_claim = true;
        *found = layout_plain(argument->dtype, &argument->shape, &order);
        if (!wanted || is_alike(found, wanted))
            return true;
    }
    *found = layout_dense(argument->dtype, &argument->shape);
    return !has_claim && (!wanted || is_alike(found, wanted));
}

static void take_fixed(const struct claims *claims, const struct argument *argument,
                       const struct layout *fixed, struct layout *layout, struct words *missing) {
    if (find_claimed(claims, argument, fixed, layout))
        return;
    *layout = *fixed;
    if (claims_find(claims, CLAIM_STRIDES))
        return;
    char word[128] = CLAIM_STRIDES;
    if (!layout_has_gaps(fixed))
        text_format(word, sizeof word, CLAIM_LAYOUT "=%s:%s", argument->name,
                    layout_tag(fixed).text);
    if (!words_contain(missing, word))
        words_add(missing, word, 0);
}

static bool choose_each(const struct claims *claims, const struct signature *signature,
                        struct layout *layouts, struct words *missing, struct outcome *outcome) {
    for (int i = 0; i < signature->count; i++) {
        const struct argument *argument = &signature->at[i];
        const struct tag *tag = argument->held.text[0] ? &argument->held : &argument->tag;
        if (strpbrk(tag->text, "0123456789"))
            return outcome_skip(outcome, SKIP_OWN_LIMIT,
                                "a plug-in's tensors have strides, so %s cannot be blocked as %s",
                                argument->name, tag->text);
        if (!layouts_has_buffer(argument) ||
            (!argument->strides.rank && (tag_is_any(tag) || tag_is_undef(tag)))) {
            find_claimed(claims, argument, NULL, &layouts[i]);
            continue;
        }
        const struct layout fixed = argument->strides.rank
                                        ? layouts_with_strides(argument, &argument->strides)
                                        : layout_plain(argument->dtype, &argument->shape, tag);
        take_fixed(claims, argument, &fixed, &layouts[i], missing);
    }
    // In place, an output that was left free lies as the input does.
    const int old = signature_old_contents(signature);
    const int place = signature_first_output(signature);
    const struct argument *output = &signature->at[place];
    if (old >= 0 && signature->at[old].is_overwritten && layouts_is_free(output) &&
        layouts[old].dtype == output->dtype && shape_equal(&layouts[old].shape, &output->shape))
        take_fixed(claims, output, &layouts[old], &layouts[place], missing);
    return true;
}

// One word stands for all layouts where it is needed anyway, or where their list would be long.
bool layouts_choose(const struct claims *claims, const struct signature *signature,
                    struct layout *layouts, struct words *missing, struct outcome *outcome) {
    struct words own = {0};
    const bool ok = choose_each(claims, signature, layouts, &own, outcome);
    if (own.count > MOST_LISTED_LAYOUTS || words_contain(&own, CLAIM_STRIDES))
        words_add(missing, CLAIM_STRIDES, 0);
    else
        words_add_all(missing, &own);
    words_free(&own);
    return ok;
}

bool layouts_check_claims(const struct claims *claims, const struct op *op, struct error *error) {
    const struct claim *claim = claims_find(claims, CLAIM_LAYOUT);
    for (int i = 0; claim && i < claim->values.count; i++) {
        const char *value = claim->values.items[i].text;
        char name[64];
        bool is_known = !strchr(value, ':');
        // A numbered tensor, such as src3 or post_op_0, starts with the name of its port.
        for (int length = (int)strcspn(value, ":"); !is_known && length > 0; length--) {
            text_format(name, sizeof name, "%.*s", length, value);
            is_known = op_has_port(op, name);
            if (!strchr("0123456789_", value[length - 1]))
                break;
        }
        if (!is_known)
            return FAIL(error, CLAIM_LAYOUT "=%.100s: --%s has no such tensor", value, op->name);
    }
    return true;
}
