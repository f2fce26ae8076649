#include "input/model/model_settings.h"

#include <stdlib.h>

#include "base/machine.h"
#include "input/model/model.h"
#include "input/variants.h"
#include "problem/line.h"

// Attention counts the weights in the config's type. It has no weights of its own, but the keys and
// values of earlier passes are as cold as those. A GPU's cache is taken to hold no model.
static enum cold_cache choose_cold(const struct model_role *role, const struct problem *problem,
                                   double cache_bytes) {
    const struct forward_pass *pass = role->pass;
    const enum model_part part = pass->steps[role->step].part;
    if (part == PART_NORMS || (part == PART_ATTENTION && pass->context == pass->tokens))
        return COLD_NONE;
    const enum dtype stored = role->model->decoder.dtype;
    const enum dtype weights = part == PART_ATTENTION ? stored : problem->dtypes[MAIN_WEI];
    const double bits = (double)pass->weights * dtype_info(weights)->bits +
                        (double)pass->cached * dtype_info(stored)->bits;
    if (problem->settings.environment.engine.kind == ENGINE_CPU && bits / 8 <= cache_bytes)
        return COLD_NONE;
    return part == PART_ATTENTION ? COLD_ALL : COLD_WEIGHTS;
}

static void print_settings(struct text *text, const struct problem *problem) {
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id)) {
        const struct option *option = option_get(id);
        if (option->scope == SCOPE_SETTING &&
            (option->sweeps || variants_differ_in(id) || id == OPTION_COLD_CACHE) &&
            line_differs(problem, op_defaults(problem->op), id)) {
            text_add(text, " ");
            line_print_option(text, problem, id);
        }
    }
}

static void name_contenders(struct suite *suite, struct suite_case *member,
                            const struct problem *problem) {
    const struct words *names = &member->annotation->role.contenders;
    struct annotation named = *member->annotation;
    struct text name = {0};
    named.role.contenders = (struct words){0};
    for (int i = 0; i < names->count; i++) {
        text_clear(&name);
        text_add(&name, names->items[i].text);
        print_settings(&name, problem);
        words_add(&named.role.contenders, text_string(&name) + (*text_string(&name) == ' '), 0);
    }
    member->annotation = suite_keep_annotation(suite, &named);
    words_free(&named.role.contenders);
    text_free(&name);
}

static void set_cold(struct suite_case *member, enum cold_cache cold, struct problem *problem) {
    struct text line = {0};
    suite_get_case(member, problem);
    problem->settings.cold_cache = cold;
    line_print(&line, problem, LINE_WHOLE);
    free(member->line);
    member->line = line.data;
}

// NULL for a case that is no model's.
static struct suite_case *model_member(struct suite_case *base, int index) {
    struct suite_case *member = index ? &base->variants[index - 1] : base;
    return member->annotation && member->annotation->role.model ? member : NULL;
}

static void settle_case(struct suite *suite, struct suite_case *base, double cache_bytes,
                        struct problem *problem) {
    enum cold_cache cold = COLD_NONE;
    for (int i = 0; i <= base->variant_count; i++) {
        struct suite_case *member = model_member(base, i);
        if (!member)
            continue;
        suite_get_case(member, problem);
        name_contenders(suite, member, problem);
        if (cold == COLD_NONE && !suite->given[OPTION_COLD_CACHE])
            cold = choose_cold(&member->annotation->role, problem, cache_bytes);
    }
    for (int i = 0; cold != COLD_NONE && i <= base->variant_count; i++)
        set_cold(i ? &base->variants[i - 1] : base, cold, problem);
}

void model_settings_apply(struct suite *suite) {
    if (!suite->model_count)
        return;
    const double cache_bytes = machine_cache_bytes();
    struct problem *problem = memory_new(1, sizeof *problem);
    for (int i = 0; i < suite->count; i++)
        settle_case(suite, &suite->cases[i], cache_bytes, problem);
    free(problem);
}
