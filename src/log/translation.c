#include "log/translation.h"

#include <string.h>

void translation_assume(struct translation *work, enum assumption assumption) {
    work->call->assumed |= 1U << assumption;
}

struct auxiliary translation_auxiliary(const struct translation *work, const char *key) {
    struct auxiliary value = {""};
    for (const char *at = work->record->fields[FIELD_AUXILIARY]; *at; at += strspn(at, " ")) {
        const int length = (int)strcspn(at, " ");
        const int skipped = (int)strlen(key);
        if (text_starts_with(at, key))
            text_format(value.text, sizeof value.text, "%.*s", length - skipped, at + skipped);
        at += length;
    }
    return value;
}

bool translation_set(struct translation *work, const char *option, const char *value) {
    return option_set(&work->problem, option, value, work->error);
}

bool translation_set_direction(struct translation *work) {
    const char *name = record_direction(work->record);
    return *name
               ? translation_set(work, "dir", name)
               : DAMAGED(work, "'%.60s' is not a direction", work->record->fields[FIELD_DIRECTION]);
}

bool translation_set_algorithm(struct translation *work) {
    const struct auxiliary name = translation_auxiliary(work, "alg:");
    return *name.text ? translation_set(work, "alg", name.text)
                      : DAMAGED(work, "it names no algorithm");
}

bool translation_find(struct translation *work, enum main_tensor tensor, const char *name,
                      int skipped) {
    work->main[tensor] = tensors_find(&work->tensors, name, skipped);
    return work->main[tensor] || DAMAGED(work, "it has no memory descriptor for %s", name);
}

static bool find_or_take_first(struct translation *work, enum main_tensor tensor,
                               const char *name) {
    if (!work->tensors.count || tensors_find(&work->tensors, name, 0))
        return translation_find(work, tensor, name, 0);
    work->main[tensor] = &work->tensors.at[0];
    return true;
}

bool translation_find_unary(struct translation *work, const char *src, const char *dst) {
    return find_or_take_first(work, MAIN_SRC, src) && find_or_take_first(work, MAIN_DST, dst);
}

bool translation_find_product(struct translation *work) {
    return translation_find(work, MAIN_SRC, "src", 0) &&
           translation_find(work, MAIN_WEI, "wei", 0) && translation_find(work, MAIN_DST, "dst", 0);
}

bool translation_set_descriptor(struct translation *work, const char *text) {
    const char *logged = work->record->fields[FIELD_PROBLEM];
    if (strchr(logged, '*'))
        return FAIL(work->error, "the log lacks the sizes that were given at run time");
    if (strstr(logged, "d-") || strstr(logged, "h-") || strstr(logged, "w-"))
        return FAIL(work->error, "negative padding is not supported");
    work->is_damaged = !problem_parse_descriptor(&work->problem, text, work->error) ||
                       (work->problem.name[0] && !FAIL(work->error, "it is not a descriptor"));
    return !work->is_damaged || FAIL_IN(work->error, "'%.100s'", logged);
}

// Old versions print a 1-D window as one of height 1. The tags have the true rank.
static void restore_window_rank(struct translation *work) {
    struct window *window = &work->problem.window;
    const struct window_axis *height = &window->axes[SPATIAL_AXES - 2];
    if (window->rank == 2 && strcspn(work->main[MAIN_SRC]->tag, "0123456789") == 3 &&
        height->input == 1 && height->kernel == 1 && height->output == 1)
        window->rank = 1;
}

bool translation_set_sizes(struct translation *work) {
    const struct syntax *syntax = work->problem.op->syntax;
    const char *logged = work->record->fields[FIELD_PROBLEM];
    struct text sizes = {0};
    if (!syntax->translate_old || !syntax->translate_old(&sizes, logged))
        text_add(&sizes, logged);
    // A third shape, that of dst or of a condition, follows from the other two.
    char *second = strchr(sizes.data, ':');
    if (second)
        second[1 + strcspn(second + 1, ": ")] = '\0';
    const bool ok = translation_set_descriptor(work, sizes.data);
    text_free(&sizes);
    if (ok && syntax->is_window)
        restore_window_rank(work);
    return ok;
}

static bool set_layout(struct translation *work, enum main_tensor tensor) {
    const struct logged_tensor *logged = work->main[tensor];
    struct problem *problem = &work->problem;
    struct tag *tag = &problem->tags[tensor];
    // A kernel that declines a call may do so before it has chosen the layouts.
    if (strcmp(logged->kind, "any") == 0)
        return true;
    if (!*logged->tag)
        return FAIL(work->error, "%.20s has a %.20s layout, which no tag describes", logged->name,
                    logged->kind);
    if (*logged->tag == '*')
        return FAIL(work->error, "the log lacks the strides that were given at run time");
    // An op that has a spelling for compensation has set the obstacle already.
    if (logged->has_extras && !*work->call->obstacle)
        return FAIL(work->error, COMPENSATION_OBSTACLE);
    const bool takes_strides = op_takes(problem->op, option_named("strides", problem->op)) &&
                               !strpbrk(logged->tag, "0123456789");
    if (logged->has_offset || (*logged->strides && !takes_strides))
        translation_assume(work, ASSUMED_DENSE);
    // An op's own default stays, so that the case has the id that a person would give it.
    const bool is_default =
        strcmp(tag->text, "abx") == 0 && text_starts_with("abcdefghijkl", logged->tag);
    if (*logged->strides && takes_strides)
        work->is_damaged = !shape_parse(logged->strides, &problem->strides[tensor], work->error);
    else if (!is_default)
        work->is_damaged = !tag_parse(logged->tag, tag, work->error);
    return !work->is_damaged;
}

bool translation_take(struct translation *work, enum main_tensor tensor, bool is_left) {
    return dtype_parse(work->main[tensor]->dtype, &work->problem.dtypes[tensor], work->error) &&
           (is_left || set_layout(work, tensor));
}

bool translation_take_unary(struct translation *work) {
    const struct logged_tensor *dst = work->main[MAIN_DST];
    if (!dst->was_any && strcmp(dst->tag, work->main[MAIN_SRC]->tag) != 0)
        translation_assume(work, ASSUMED_SAME_LAYOUT);
    return translation_take(work, MAIN_SRC, false) && translation_take(work, MAIN_DST, true);
}

// Whether the library is to choose the weights' layout here, as it did in the log or may have.
static bool leaves_weights(struct translation *work) {
    const struct logged_tensor *logged = work->main[MAIN_WEI];
    const bool is_special = logged->has_extras || !*logged->tag;
    if (logged->was_any || strcmp(logged->kind, "sparse") == 0 ||
        !(is_special || (logged->may_be_any && strpbrk(logged->tag, "0123456789"))))
        return logged->was_any;
    translation_assume(work, is_special ? ASSUMED_COMPENSATION : ASSUMED_ANY);
    return true;
}

bool translation_take_product(struct translation *work, bool is_flattened) {
    const struct logged_tensor *bias = tensors_find(&work->tensors, "bia", 0);
    return translation_take(work, MAIN_SRC, is_flattened || work->main[MAIN_SRC]->was_any) &&
           translation_take(work, MAIN_WEI, is_flattened || leaves_weights(work)) &&
           translation_take(work, MAIN_DST, work->main[MAIN_DST]->was_any) &&
           (!bias || translation_set(work, "bia-dt", bias->dtype));
}
