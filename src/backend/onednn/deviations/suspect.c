#include "backend/onednn/deviations/suspect.h"

#include <string.h>

#include "backend/onednn/deviations/symptoms.h"
#include "problem/op.h"

bool suspect_is_op(const struct suspect *suspect, const char *name) {
    return strcmp(suspect->problem->op->name, name) == 0;
}

bool suspect_kernel_has(const struct suspect *suspect, const char *part) {
    return strstr(suspect->symptoms->kernel, part);
}

bool suspect_has_post_op(const struct suspect *suspect, bool (*is_of_kind)(enum algorithm)) {
    const struct post_ops *post_ops = &suspect->problem->post_ops;
    for (int i = 0; i < post_ops->count; i++) {
        if (is_of_kind(post_ops->at[i].algorithm))
            return true;
    }
    return false;
}

enum algorithm suspect_algorithm_of(const struct suspect *suspect, const struct argument *operand) {
    return suspect->problem->post_ops.at[operand->index].algorithm;
}

bool suspect_has_operand(const struct suspect *suspect,
                         bool (*fits)(const struct suspect *, const struct argument *operand)) {
    for (int i = 0; i < suspect->signature->count; i++) {
        const struct argument *operand = &suspect->signature->at[i];
        if (argument_is(operand, PORT_OPERAND) && shape_count(&operand->shape) > 1 &&
            (!fits || fits(suspect, operand)))
            return true;
    }
    return false;
}

bool suspect_is_wrong_only(const struct suspect *suspect,
                           bool (*fits)(const struct suspect *, const int64_t *position)) {
    for (int i = 0; i < suspect->symptoms->wrong_count; i++) {
        if (!fits(suspect, suspect->symptoms->wrong[i].position.dims))
            return false;
    }
    return true;
}

bool suspect_has_tag(const struct argument *argument, const char *name) {
    struct tag tag;
    struct tag resolved;
    text_copy(tag.text, sizeof tag.text, name);
    return tag_resolve(&tag, (int)argument->shape.rank, &resolved, &(struct error){""}) &&
           strcmp(resolved.text, argument->tag.text) == 0;
}

struct shape suspect_strides_of(const struct argument *argument) {
    const char *order = argument->tag.text;
    struct shape strides = {argument->shape.rank};
    if (argument->strides.rank || tag_is_any(&argument->tag) ||
        (int64_t)strlen(order) != strides.rank)
        return argument->strides;
    for (int64_t place = strides.rank - 1, stride = 1; place >= 0; place--) {
        strides.dims[order[place] - 'a'] = stride;
        stride *= argument->shape.dims[order[place] - 'a'];
    }
    return strides;
}

bool suspect_is_blocked(const struct argument *argument) {
    return strpbrk(argument->tag.text, "0123456789");
}

int64_t suspect_per_group(const struct suspect *suspect, int64_t channels) {
    return suspect->problem->window.groups ? channels / suspect->problem->window.groups : channels;
}

int64_t suspect_floats_in_a_vector(const struct suspect *suspect) {
    return symptoms_isa_has_avx512(suspect->symptoms) ? 16 : 8;
}

bool suspect_is_partly_broadcast(const struct suspect *suspect, const struct argument *operand) {
    return shape_count(&operand->shape) < shape_count(&suspect->dst->shape);
}

int64_t suspect_last_size_of(const struct argument *argument) {
    return argument->shape.dims[argument->shape.rank - 1];
}

const char *suspect_find(const struct suspect *suspect, const struct deviation *entries,
                         int count) {
    const int minor = symptoms_minor_version(suspect->symptoms);
    for (const struct deviation *entry = entries; entry < entries + count; entry++) {
        if ((!entry->op || suspect_is_op(suspect, entry->op)) && minor >= entry->first_minor &&
            (!entry->fixed_minor || minor < entry->fixed_minor) &&
            suspect_kernel_has(suspect, entry->kernel) &&
            symptoms_are_among(suspect->symptoms, entry->kinds) && entry->fits(suspect))
            return entry->name;
    }
    return NULL;
}

bool suspect_is_compared(const struct suspect *suspect, const struct argument *operand) {
    return algorithm_is_comparison(suspect_algorithm_of(suspect, operand));
}

bool suspect_is_per_channel(UNUSED const struct suspect *suspect, const struct argument *operand) {
    return shape_count(&operand->shape) == operand->shape.dims[1] && operand->mask == 2;
}

int64_t suspect_positions_of(const struct argument *image) {
    return shape_count_between(&image->shape, 2, image->shape.rank);
}
