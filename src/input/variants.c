#include "input/variants.h"

#include <stdlib.h>
#include <string.h>

#include "input/normalize.h"
#include "problem/line.h"

bool variants_differ_in(enum option_id id) {
    return id == OPTION_LIB || id == OPTION_ISA || id == OPTION_THREADS || id == OPTION_ENGINE ||
           id == OPTION_PLUGIN;
}

bool variants_is_for_library(enum option_id id) {
    return id == OPTION_LIB || id == OPTION_ISA || id == OPTION_ISA_HINTS ||
           id == OPTION_LIBRARY_MEMORY || id == OPTION_PRIMITIVE_CACHE ||
           id == OPTION_LIBRARY_VERBOSE;
}

bool variants_parse_by(const char *text, bool varied[MAX_OPTIONS], struct error *error) {
    char *copy = memory_copy_string(text);
    bool ok = true;
    for (char *cursor = copy; ok && cursor;) {
        const char *name = text_next_field(&cursor, ',');
        enum option_id id = OPTION_NONE;
        ok = (option_find(name + strspn(name, "-"), NULL, &id, error) ||
              FAIL_IN(error, "%.100s", name)) &&
             (option_is_in_line(id) || FAIL(error, "%s is no option that a case has", name));
        varied[id] = ok;
    }
    free(copy);
    return ok;
}

// The base takes over the variant's line.
static void add_variant(struct suite_case *base, struct suite_case variant) {
    base->variants = memory_make_room(base->variants, base->variant_count, sizeof *base->variants);
    base->variants[base->variant_count++] = variant;
}

// What the cases of a group share. A case that is listed again starts another group.
static void print_group_key(struct text *key, const struct suite_case *member,
                            const bool varied[MAX_OPTIONS], struct lookup *seen) {
    struct problem *problem = memory_new(1, sizeof *problem);
    struct error ignored;
    const char *line = member->origin ? member->origin : member->line;
    suite_get_line(line, problem);
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id)) {
        if (option_is_in_line(id) && op_takes(problem->op, id) &&
            (varied[option_family(id)] || variants_differ_in(id)))
            option_apply(id, "", problem, &ignored);
    }
    // These two follow from others.
    if (varied[OPTION_DIR] && problem->op->has_implied_bias)
        problem->bias_dtype = DTYPE_UNDEF;
    if (varied[OPTION_BIAS_DT] && op_takes(problem->op, OPTION_BIAS_MASK))
        option_apply(OPTION_BIAS_MASK, "", problem, &ignored);
    // --mb has become part of the descriptor.
    if (varied[OPTION_MB] && op_takes(problem->op, OPTION_MB) && problem_minibatch(problem))
        *problem_minibatch(problem) = 1;
    line_print(key, problem, LINE_WHOLE);
    struct text listing = {0};
    text_printf(&listing, "%s %d", line, (int)member->precision);
    text_printf(key, " %d %d", varied[OPTION_PRECISION] ? 0 : (int)member->precision,
                ++*lookup_at(seen, listing.data));
    text_free(&listing);
    free(problem);
}

static bool group_cases(struct suite *suite, const bool varied[MAX_OPTIONS]) {
    struct lookup seen = {0};
    struct lookup bases = {0};
    struct text key = {0};
    bool has_variants = false;
    for (int i = 0; i < suite->count; i++) {
        text_clear(&key);
        print_group_key(&key, &suite->cases[i], varied, &seen);
        int *base = lookup_at(&bases, key.data);
        if (!*base) {
            *base = i + 1;
            continue;
        }
        add_variant(&suite->cases[*base - 1], suite->cases[i]);
        suite->cases[i] = (struct suite_case){0};
        has_variants = true;
    }
    suite_compact(suite);
    lookup_free(&seen);
    lookup_free(&bases);
    text_free(&key);
    return has_variants;
}

static void multiply(struct suite_case *base, enum option_id id, const struct words *values,
                     struct problem *problem, struct suite *suite) {
    const int members = 1 + base->variant_count;
    struct text line = {0};
    struct error ignored;
    for (int i = 1; i < values->count && base->variant_count < MOST_VARIANTS; i++) {
        for (int member = 0; member < members; member++) {
            const struct suite_case source = member ? base->variants[member - 1] : *base;
            suite_get_case(&source, problem);
            option_apply(id, values->items[i].text, problem, &ignored);
            normalize_case(problem, suite);
            text_clear(&line);
            line_print(&line, problem, LINE_WHOLE);
            add_variant(base, suite_make_case(problem, line.data, source.annotation));
        }
    }
    text_free(&line);
}

// Makes the base the first of `group`'s variants, and the others its own. Their lines move over.
// An empty group leaves the base as it is.
static void regroup(struct suite_case *base, struct suite_case *group) {
    if (!group->variant_count)
        return;
    struct suite_case first = group->variants[0];
    first.repeat = base->repeat;
    first.position = base->position;
    first.variants = NULL;
    first.variant_count = 0;
    for (int i = 1; i < group->variant_count; i++)
        add_variant(&first, group->variants[i]);
    free(group->variants);
    suite_drop(base);
    *base = first;
}

static const struct suite_case *member_of(const struct suite_case *base, int index) {
    return index ? &base->variants[index - 1] : base;
}

// Adds the problem to the group. If it is no longer the member's own, the group gets it only once.
static void add_member(struct suite_case *group, const struct suite_case *member,
                       const struct problem *problem, bool is_implied) {
    struct text line = {0};
    bool is_wanted = true;
    line_print(&line, problem, LINE_WHOLE);
    for (int i = 0; strcmp(line.data, member->line) != 0 && i < group->variant_count; i++)
        is_wanted = is_wanted && strcmp(line.data, group->variants[i].line) != 0;
    if (is_wanted) {
        add_variant(group, suite_make_case(problem, line.data, member->annotation));
        group->variants[group->variant_count - 1].is_implied = is_implied;
    }
    text_free(&line);
}

// Libraries come first, so that they are the bases. One that --lib names must load, and so is not
// implied.
static void add_libraries(struct suite_case *base, struct problem *problem) {
    enum { GIVEN_LIBRARIES, IMPLIED_LIBRARIES, PLUGINS, ROUNDS };
    struct environment *environment = &problem->settings.environment;
    struct suite_case group = {0};
    for (int i = 0; i < ROUNDS * (1 + base->variant_count); i++) {
        const int round = i / (1 + base->variant_count);
        const struct suite_case *member = member_of(base, i % (1 + base->variant_count));
        suite_get_case(member, problem);
        if ((round == GIVEN_LIBRARIES) == (environment->plugin[0] != '\0'))
            continue;
        for (enum option_id id = OPTION_FIRST; round != GIVEN_LIBRARIES && id;
             id = option_next(id)) {
            if (round == PLUGINS ? variants_is_for_library(id) : id == OPTION_PLUGIN)
                option_apply(id, "", problem, &(struct error){""});
        }
        add_member(&group, member, problem, round == IMPLIED_LIBRARIES && !environment->library[0]);
    }
    regroup(base, &group);
}

static bool has_plugin(const struct suite_case *base) {
    for (int i = 0; i <= base->variant_count; i++) {
        if (member_of(base, i)->has_plugin)
            return true;
    }
    return false;
}

void variants_drop_implied(struct suite *suite) {
    for (struct suite_case *base = suite->cases; base < suite->cases + suite->count; base++) {
        struct suite_case group = {0};
        for (int i = 0; has_plugin(base) && i <= base->variant_count; i++) {
            struct suite_case member = *member_of(base, i);
            if (member.is_implied)
                continue;
            member.line = memory_copy_string(member.line);
            member.variants = NULL;
            member.variant_count = 0;
            add_variant(&group, member);
        }
        regroup(base, &group);
    }
}

bool variants_assign(struct suite *suite, const struct presets *variant_values,
                     struct error *error) {
    const char *by = suite->values[OPTION_BY];
    bool varied[MAX_OPTIONS] = {0};
    if (by && !variants_parse_by(by, varied, error))
        return false;
    bool has_variants = group_cases(suite, varied);
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id))
        has_variants = has_variants ||
                       (varied[id] && variant_values->values[id].count > (id != OPTION_PLUGIN));
    if (by && !has_variants)
        return FAIL(error,
                    "--by=%s has nothing to compare: no two cases differ only in that; give it "
                    "several values, as in --by=dt --dt=f32,bf16",
                    by);

    struct problem *problem = memory_new(1, sizeof *problem);
    int most = 0;
    for (struct suite_case *base = suite->cases;
         base < suite->cases + suite->count && most < MOST_VARIANTS; base++) {
        for (enum option_id id = OPTION_FIRST; id; id = option_next(id)) {
            if (variant_values->values[id].count > 1)
                multiply(base, id, &variant_values->values[id], problem, suite);
        }
        if (has_plugin(base))
            add_libraries(base, problem);
        most = base->variant_count > most ? base->variant_count : most;
        suite_get_line(base->line, problem);
        base->repeat = suite_count_problem(suite, problem);
    }
    free(problem);
    return most < MOST_VARIANTS ||
           FAIL(error, "a case may have at most %d contenders", MOST_VARIANTS);
}
