#include "fuzz/fitting.h"

#include <stdlib.h>
#include <string.h>

#include "backend/plugin/layouts.h"
#include "base/memory.h"
#include "problem/description.h"
#include "problem/op.h"

enum { MOST_PARTS = 3, OPTION_PASSES = 3, LAYOUT_TRIES = 6 };

static bool may_change(const struct fitting *fitting, const struct problem *problem,
                       enum option_id id) {
    return id && option_is_in_line(id) && op_takes(problem->op, id) &&
           !fitting->fixed[option_family(id)];
}

static void set(const struct fitting *fitting, struct problem *problem, enum option_id id,
                const char *value) {
    if (may_change(fitting, problem, id) && !option_apply(id, value, problem, &(struct error){""}))
        option_apply(id, "", problem, &(struct error){""});
}

// The default if there is none.
static const char *pick(struct dice *dice, const struct words *values) {
    return values->count ? values->items[dice_below(dice, values->count)].text : "";
}

// A tensor has one scale, and a chain seldom has a post-op twice.
static bool has_part_like(const struct words *parts, const char *part) {
    for (int i = 0; i < parts->count; i++) {
        const size_t length = strcspn(parts->items[i].text, ":");
        if (length == strcspn(part, ":") && strncmp(parts->items[i].text, part, length) == 0)
            return true;
    }
    return false;
}

static void set_parts(const struct fitting *fitting, struct problem *problem, enum option_id id,
                      struct words *parts) {
    struct text value = {0};
    words_join(&value, parts, "+");
    set(fitting, problem, id, text_string(&value));
    text_free(&value);
    words_free(parts);
}

static void draw_value(const struct fitting *fitting, struct dice *dice, struct problem *problem,
                       enum option_id id) {
    struct words parts = {0};
    for (int left = claimed_values_have_parts(id) ? dice_below(dice, MOST_PARTS) : 0; left >= 0;
         left--) {
        const char *part = pick(dice, &fitting->values->of[id]);
        if (*part && !has_part_like(&parts, part))
            words_add(&parts, part, 0);
    }
    set_parts(fitting, problem, id, &parts);
}

static void drop_unclaimed_parts(const struct fitting *fitting, struct problem *problem,
                                 enum option_id id) {
    struct text value = {0};
    struct words parts = {0};
    option_print(&value, id, problem);
    for (char *cursor = value.data; cursor;) {
        const char *part = text_next_field(&cursor, '+');
        if (claimed_values_cover(fitting->claims, id, part))
            words_add(&parts, part, 0);
    }
    set_parts(fitting, problem, id, &parts);
    text_free(&value);
}

// Two directions imply a bias, and the default one may be among them.
static void replace_option(const struct fitting *fitting, struct dice *dice,
                           struct problem *problem, enum option_id id) {
    if (id == OPTION_BIAS_DT && problem->op->has_implied_bias &&
        (problem->direction == FWD_B || problem->direction == BWD_WB))
        set(fitting, problem, OPTION_DIR,
            problem->direction == FWD_B ? dice_pick(dice, "FWD_D FWD_I") : "BWD_W");
    if (claimed_values_have_parts(id))
        drop_unclaimed_parts(fitting, problem, id);
    else
        draw_value(fitting, dice, problem, id);
}

// Sets some of the options that choose layouts to a claimed tag or to their default.
static void replace_layouts(const struct fitting *fitting, struct dice *dice,
                            struct problem *problem, int one_kept_in) {
    const struct claim *claim = claims_find(fitting->claims, CLAIM_LAYOUT);
    for (const struct op_option *entry = problem->op->options; option_listed(entry); entry++) {
        const enum option_id id = option_listed(entry);
        const char *name = option_get(id)->name;
        if ((!description_is_layout_option(name) && id != OPTION_DATA_FORMAT) ||
            (one_kept_in && dice_one_in(dice, one_kept_in)))
            continue;
        const char *tag = claim && text_ends_with(name, "tag") && !dice_one_in(dice, 3)
                              ? pick(dice, &claim->values)
                              : "";
        tag = strchr(tag, ':') ? strchr(tag, ':') + 1 : tag;
        char pair[2 * TAG_SIZE];
        text_format(pair, sizeof pair, "%s:%s", tag, tag);
        if (!*tag || !may_change(fitting, problem, id) ||
            !option_apply(id, pair, problem, &(struct error){""}))
            set(fitting, problem, id, tag);
    }
}

void fitting_add_claimed(const struct fitting *fitting, struct dice *dice,
                         struct problem *problem) {
    int count = 0;
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id))
        count += fitting->values->of[id].count > 0;

    // Many values that were drawn apart seldom make a valid case together.
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id)) {
        if (fitting->values->of[id].count && dice_one_in(dice, 2 + count / 3))
            draw_value(fitting, dice, problem, id);
    }

    // A kernel that claims gradients and these attributes means the latter for its forward pass.
    static const enum option_id forward_only[] = {OPTION_SCALES, OPTION_ZERO_POINTS,
                                                  OPTION_POST_OPS};
    for (int i = 0; !problem_is_forward(problem) && i < COUNT_OF(forward_only); i++)
        set(fitting, problem, forward_only[i], "");
    if (claims_find(fitting->claims, CLAIM_LAYOUT) && dice_one_in(dice, 4))
        replace_layouts(fitting, dice, problem, 2);
}

// Lists the words that the claims lack, for the problem's features and for its layouts. False if
// the problem is not valid.
static bool find_missing(const struct fitting *fitting, const struct problem *problem,
                         struct words *features, struct words *layouts, struct error *error) {
    struct signature signature = {0};
    const bool is_valid = op_declare(problem, &signature, error) &&
                          (signature.count || FAIL(error, "dnnprobe cannot run it"));
    if (is_valid) {
        struct layout *chosen = memory_new((size_t)signature.count, sizeof *chosen);
        struct description description;
        description_make(problem, &signature, &description);
        claims_list_missing(fitting->claims, &description, features);
        if (!layouts_choose(fitting->claims, &signature, chosen, layouts, &(struct outcome){0}))
            words_add(layouts, "blocked layouts", 0);
        description_free(&description);
        free(chosen);
    }
    signature_free(&signature);
    return is_valid;
}

bool fitting_check(const struct fitting *fitting, const struct problem *problem,
                   struct error *error) {
    struct words missing = {0};
    struct text list = {0};
    bool ok = find_missing(fitting, problem, &missing, &missing, error);
    words_join(&list, &missing, " ");
    ok = ok && (!missing.count || FAIL(error, "it lacks \"%.300s\" in its .handles", list.data));
    words_free(&missing);
    text_free(&list);
    return ok;
}

// Returns whether it could do something about any of the missing words.
static bool replace_options(const struct fitting *fitting, struct dice *dice,
                            struct problem *problem, const struct words *missing) {
    bool has_changed = false;
    for (int i = 0; i < missing->count; i++) {
        char *cursor = missing->items[i].text;
        const char *name = text_next_field(&cursor, '=');
        const enum option_id id = option_named(name, problem->op);
        // Some ops spell a number of groups in every random case, if only 1.
        if (strcmp(name, "groups") == 0 && problem->window.groups == 1) {
            problem->window.groups = 0;
            has_changed = true;
        } else if (may_change(fitting, problem, id)) {
            replace_option(fitting, dice, problem, id);
            has_changed = true;
        }
    }
    return has_changed;
}

bool fitting_repair(const struct fitting *fitting, struct dice *dice, struct problem *problem,
                    struct error *error) {
    // No plug-in takes packed weights, and to one a size that comes at run time is just a size.
    static const char *const unwanted[] = {"prepack", "prepack-mb", "runtime_dims_masks",
                                           "runtime-dim-mask"};
    for (int i = 0; i < COUNT_OF(unwanted); i++)
        set(fitting, problem, option_named(unwanted[i], problem->op), "");

    bool goes_on = true;
    for (int passes = 0, tries = 0; goes_on;) {
        struct words features = {0};
        struct words layouts = {0};
        if (!find_missing(fitting, problem, &features, &layouts, error))
            return false;
        if (features.count) {
            goes_on =
                passes++ < OPTION_PASSES && replace_options(fitting, dice, problem, &features);
        } else {
            goes_on = layouts.count && tries++ < LAYOUT_TRIES;
            if (goes_on)
                replace_layouts(fitting, dice, problem, tries < LAYOUT_TRIES / 2 ? 2 : 0);
        }
        words_free(&features);
        words_free(&layouts);
    }
    return fitting_check(fitting, problem, error);
}

void fitting_round_sizes(struct dice *dice, struct problem *problem) {
    int64_t sizes[MAX_SIZES];
    const int count = problem->op->syntax->get_sizes(problem, sizes);
    const int64_t multiple = 2 << dice_below(dice, 7);
    const bool rounds_all = dice_one_in(dice, 2);
    const int64_t small = dice_one_in(dice, 2) ? 1 : 3;
    for (int i = 0; i < count; i++) {
        if (!fitting_may_resize(i, sizes[i]))
            continue;
        if (rounds_all || dice_one_in(dice, 2))
            sizes[i] = (sizes[i] + multiple - 1) / multiple * multiple;
        else if (dice_one_in(dice, 2))
            sizes[i] = small;
    }
    problem->op->syntax->set_sizes(problem, sizes);
}
