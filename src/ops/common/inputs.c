#include "ops/common/inputs.h"

#include <stdlib.h>

#include "data/random_options.h"
#include "problem/description.h"
#include "problem/option_types.h"

static const struct input_tags *tags_of(const struct problem *problem) {
    return (const struct input_tags *)problem->params;
}

static bool add_tag(struct input_tags *tags, const struct tag *tag, struct error *error) {
    int place = 0;
    while (place < MOST_DISTINCT_TAGS && tags->distinct[place].text[0] &&
           strcmp(tags->distinct[place].text, tag->text) != 0)
        place++;
    if (place == MOST_DISTINCT_TAGS || tags->count == MOST_INPUTS)
        return FAIL(error, "there may be %d tags, and %d different ones", MOST_INPUTS,
                    MOST_DISTINCT_TAGS);
    tags->distinct[place] = *tag;
    tags->of_input[tags->count++] = (uint8_t)place;
    return true;
}

static bool parse_tags(UNUSED const struct option *option, const char *text, void *field,
                       struct error *error) {
    struct input_tags *tags = memset(field, 0, sizeof *tags);
    char *copy = memory_copy_string(text);
    bool ok = true;
    for (char *cursor = copy; ok && cursor;) {
        struct tag tag = {""};
        ok = tag_parse(text_next_field(&cursor, ':'), &tag, error) && add_tag(tags, &tag, error);
    }
    free(copy);
    tags->count = tags->distinct[1].text[0] ? tags->count : 1;
    return ok;
}

static void print_tags(UNUSED const struct option *option, const void *field, struct text *text) {
    const struct input_tags *tags = field;
    for (int i = 0; i < tags->count; i++)
        text_printf(text, "%s%s", i ? ":" : "", tags->distinct[tags->of_input[i]].text);
}

static const struct option_type option_input_tags = {parse_tags, print_tags};

const struct option inputs_tags_option = {
    .name = "stag",
    .value_name = "TAG[:TAG]...",
    .help = "the inputs' layouts: one for all, or one each",
    .default_text = "abx",
    .sweeps = true,
    .type = &option_input_tags,
    .offset = offsetof(struct problem, params),
    .size = sizeof(struct input_tags),
    .after = OPTION_STAG,
};

const struct option inputs_dst_tag_option = {
    .name = "dtag",
    .value_name = "TAG",
    .help = "dst's layout; undef leaves its type to the library too, so that --ddt has no effect",
    .default_text = "undef",
    .sweeps = true,
    PROBLEM_FIELD(optional_tag, tags[MAIN_DST]),
    .after = OPTION_DTAG,
};

bool inputs_check_list(const char *option, const char *things, int listed, int inputs,
                       struct error *error) {
    return listed == 1 || listed == inputs ||
           FAIL(error, "--%s has %d %s for %d input%s; give one for all, or one each", option,
                listed, things, inputs, inputs == 1 ? "" : "s");
}

bool inputs_declare_next(const struct problem *problem, struct signature *signature, int count,
                         enum dtype dtype, const struct shape *shape, struct error *error) {
    const struct input_tags *tags = tags_of(problem);
    const int input = signature->count;
    const enum use use = input ? USE_READ : signature_input_use(problem);
    return inputs_check_list("stag", "tags", tags->count, count, error) &&
           signature_set_layout(signature_add(signature, PORT_SRC, use, dtype, shape),
                                &tags->distinct[tags->of_input[input % tags->count]], NULL, error);
}

bool inputs_declare_dst(const struct problem *problem, struct signature *signature,
                        const struct shape *shape, struct error *error) {
    const bool is_left = tag_is_undef(&problem->tags[MAIN_DST]);
    const enum dtype dtype = is_left ? signature->at[0].dtype : problem->dtypes[MAIN_DST];
    return signature_set_layout(signature_add(signature, PORT_DST, USE_WRITTEN, dtype, shape),
                                is_left ? &(struct tag){"any"} : &problem->tags[MAIN_DST], NULL,
                                error);
}

void inputs_normalize(struct problem *problem, enum dtype first, struct error *warning) {
    enum dtype *dst = &problem->dtypes[MAIN_DST];
    if (!tag_is_undef(&problem->tags[MAIN_DST]))
        return;
    if (*dst != DTYPE_F32 && *dst != first)
        error_set(warning, "--ddt has no effect with --dtag=undef, where dst has the first "
                           "input's type; use --dtag=any");
    *dst = DTYPE_F32;
}

// The inputs pass through the problem's src one by one, which reads a layout as any op's.
bool inputs_from_log(struct translation *work, int count, uint8_t *dtypes) {
    struct tag *tag = &work->problem.tags[MAIN_SRC];
    struct text tags = {0};
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        *tag = (struct tag){"abx"};
        ok = translation_find(work, MAIN_SRC, "src", i) && translation_take(work, MAIN_SRC, false);
        text_printf(&tags, "%s%s", i ? ":" : "", tag->text);
        if (dtypes)
            dtypes[i] = (uint8_t)work->problem.dtypes[MAIN_SRC];
    }
    *tag = (struct tag){"any"};
    ok = ok && translation_set(work, "stag", text_string(&tags));
    text_free(&tags);
    return ok && translation_find(work, MAIN_DST, "dst", 0) &&
           translation_set(work, "dtag", "any") &&
           translation_take(work, MAIN_DST, work->main[MAIN_DST]->was_any);
}

void inputs_drop_tag(struct problem *problem, int input) {
    struct input_tags *tags = (struct input_tags *)problem->params;
    if (tags->count == 1)
        return;
    tags->count--;
    for (int i = input; i < tags->count; i++)
        tags->of_input[i] = tags->of_input[i + 1];
}

// The kernels that only copy or add need one layout for all tensors.
void inputs_suggest_one_layout(struct editor *editor) {
    const struct input_tags *tags = tags_of(editor->original);
    for (int i = 0; tags->count > 1 && i < MOST_DISTINCT_TAGS && tags->distinct[i].text[0]; i++) {
        struct problem *edited = editor_edit(editor);
        *(struct input_tags *)edited->params = (struct input_tags){1, {0}, {tags->distinct[i]}};
        if (!tag_is_undef(&edited->tags[MAIN_DST]))
            edited->tags[MAIN_DST] = (struct tag){"any"};
        editor_offer(editor, EFFECT_NONE, OPTION_STAG, "all tensors in the layout %s",
                     tags->distinct[i].text);
    }
}

void inputs_random_layouts(struct dice *dice, int rank, int count, const char *type,
                           const char *types) {
    const char *tags = "abx abx axb axb aBx8b aBx16b";
    if (!dice_one_in(dice, 3)) {
        text_printf(dice->line, " --ddt=%s", dice_one_in(dice, 2) ? type : dice_pick(dice, types));
        text_printf(dice->line, " --dtag=%s",
                    dice_one_in(dice, 2) ? "any" : random_tag(dice, rank, tags));
    }
    for (int i = 0, listed = dice_one_in(dice, 3) ? count : 1; i < listed; i++)
        text_printf(dice->line, "%s%s", i ? ":" : " --stag=",
                    count > 8 ? dice_pick(dice, tags) : random_tag(dice, rank, tags));
}

void inputs_describe(const struct signature *signature, int count,
                     struct description *description) {
    const struct argument *dst = signature_get(signature, PORT_DST, 0);
    description_add_number(description, "inputs", count);
    if (dst)
        description_restate(description, "ddt", dtype_name(dst->dtype),
                            dst->dtype == DTYPE_F32 ? FEATURE_USUAL : FEATURE_CLAIMED);
}
