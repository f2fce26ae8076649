#include "backend/plugin/claims.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "problem/op.h"

#define ANY_VALUE "*"
#define USUAL_VALUE "default"

const struct claim *claims_find(const struct claims *claims, const char *name) {
    for (int i = 0; i < claims->count; i++) {
        if (strcmp(claims->at[i].name, name) == 0)
            return &claims->at[i];
    }
    return NULL;
}

static struct claim *add_claim(struct claims *claims, const char *name) {
    const struct claim *earlier = claims_find(claims, name);
    if (earlier)
        return &claims->at[earlier - claims->at];
    claims->at = memory_make_room(claims->at, claims->count, sizeof *claims->at);
    claims->at[claims->count] = (struct claim){memory_copy_string(name)};
    return &claims->at[claims->count++];
}

static bool check_layout(const char *value, struct error *error) {
    const char *colon = strchr(value, ':');
    struct tag tag;
    if (!tag_parse(colon ? colon + 1 : value, &tag, error))
        return false;
    return (!tag_is_any(&tag) && !strpbrk(tag.text, "0123456789")) ||
           FAIL(error, "a layout is an order of dimensions, such as src:axb, without blocks");
}

// An option's value gets the spelling that cases have, so that bf16 means bf16:bf16:bf16.
static bool add_option_value(struct claim *claim, const struct op *op, enum option_id id,
                             const char *value, struct error *error) {
    struct problem *problem = memory_new(1, sizeof *problem);
    struct text printed = {0};
    struct text part = {0};
    op_start_problem(op, problem);
    const bool ok = option_apply(id, value, problem, error);
    text_add(&printed, "");
    if (ok)
        option_print(&printed, id, problem);
    for (char *cursor = printed.data; ok && cursor;) {
        const char separator = text_starts_with(claim->name, "attr-") ? '+' : '\0';
        text_clear(&part);
        description_spell_part(&part, claim->name, text_next_field(&cursor, separator));
        words_add(&claim->values, text_string(&part), 0);
    }
    text_free(&printed);
    text_free(&part);
    free(problem);
    return ok;
}

static bool add_value(struct claim *claim, const struct op *op, const struct feature *feature,
                      const char *value, struct error *error) {
    const enum option_id id = option_named(claim->name, op);
    const bool is_pattern = strpbrk(value, "*?[") || strcmp(value, USUAL_VALUE) == 0;
    if (strcmp(claim->name, CLAIM_LAYOUT) == 0 && !check_layout(value, error))
        return false;
    if (feature && id && option_is_in_line(id) && op_takes(op, id) && !is_pattern)
        return add_option_value(claim, op, id, value, error);
    if (strcmp(claim->name, CLAIM_LAYOUT) != 0 && !is_pattern && !(feature && *feature->value))
        return FAIL(error, "it takes no value");
    words_add(&claim->values, value, 0);
    return true;
}

static bool add_word(struct claims *claims, const struct op *op, const struct description *example,
                     char *word, struct error *error) {
    word += strspn(word, "-");
    const char *name = text_next_field(&word, '=');
    const enum option_id id = option_named(name, op);
    name = id ? option_get(id)->name : name;
    if (description_is_layout_option(name) && strcmp(name, CLAIM_STRIDES) != 0)
        return FAIL(error, "layouts are claimed by tensor, as in layout=src:axb,dst:axb, or all at "
                           "once with strides");
    struct words names = {0};
    for (int i = 0; i < example->feature_count; i++)
        words_add(&names, example->features[i].name, 0);
    words_add(&names, CLAIM_STRIDES, 0);
    words_add(&names, CLAIM_LAYOUT, 0);
    int index = 0;
    bool ok = names_parse(words_names(&names), "feature", name, &index, error);
    struct claim *claim = ok ? add_claim(claims, names.items[index].text) : NULL;
    const struct feature *feature =
        ok && index < example->feature_count ? &example->features[index] : NULL;
    if (ok && !word)
        ok = add_value(claim, op, feature, ANY_VALUE, error);
    while (ok && word)
        ok = add_value(claim, op, feature, text_next_field(&word, ','), error);
    words_free(&names);
    return ok;
}

static void describe_example(const struct op *op, struct description *example) {
    struct problem *problem = memory_new(1, sizeof *problem);
    struct signature signature = {0};
    struct error error;
    op_start_problem(op, problem);
    if (!problem_parse_descriptor(problem, op->example, &error))
        error_internal("the example of --%s: %s", op->name, error.message);
    // An op that needs options beside its descriptor is described without tensors.
    if (!op_declare(problem, &signature, &error))
        signature_free(&signature);
    description_make(problem, &signature, example);
    signature_free(&signature);
    free(problem);
}

bool claims_parse(const struct op *op, const char *handles, struct claims *claims,
                  struct error *error) {
    struct description example;
    struct words words = {0};
    *claims = (struct claims){0};
    describe_example(op, &example);
    bool ok = words_split(handles, &words, &(int){0}, error);
    for (int i = 0; ok && i < words.count; i++) {
        char *copy = memory_copy_string(words.items[i].text);
        ok = add_word(claims, op, &example, copy, error) ||
             FAIL_IN(error, "%.200s", words.items[i].text);
        free(copy);
    }
    words_free(&words);
    description_free(&example);
    return ok;
}

void claims_free(struct claims *claims) {
    for (int i = 0; i < claims->count; i++) {
        free(claims->at[i].name);
        words_free(&claims->at[i].values);
    }
    free(claims->at);
    *claims = (struct claims){0};
}

static bool covers(const struct claims *claims, const struct feature *feature) {
    const struct claim *claim = claims_find(claims, feature->name);
    if (feature->need == FEATURE_ABSENT || !claim)
        return feature->need != FEATURE_CLAIMED;
    for (int i = 0; i < claim->values.count; i++) {
        const char *pattern = claim->values.items[i].text;
        if (fnmatch(pattern, feature->value, FNM_CASEFOLD | FNM_NOESCAPE) == 0 ||
            (feature->need == FEATURE_USUAL && strcmp(pattern, USUAL_VALUE) == 0))
            return true;
    }
    return false;
}

void claims_list_missing(const struct claims *claims, const struct description *description,
                         struct words *missing) {
    struct text word = {0};
    for (int i = 0; i < description->feature_count; i++) {
        const struct feature *feature = &description->features[i];
        if (covers(claims, feature))
            continue;
        text_clear(&word);
        text_add(&word, feature->name);
        if (*feature->value || feature->need == FEATURE_USUAL)
            text_printf(&word, "=%s", *feature->value ? feature->value : USUAL_VALUE);
        if (!words_contain(missing, word.data))
            words_add(missing, word.data, 0);
    }
    text_free(&word);
}

static bool is_named(const char *word, const char *name, size_t length) {
    return strncmp(word, name, length) == 0 && strchr("=", word[length]);
}

// Another direction or type mostly needs another kernel, and anything else a change to this one.
static int weigh(const char *word) {
    static const char *const kinds[] = {"dir", "prop", "dt", "sdt", "ddt", "cfg"};
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        if (is_named(word, kinds[i], strlen(kinds[i])))
            return 100;
    }
    return 1;
}

int claims_spell_missing(const struct words *missing, struct text *text) {
    int distance = 0;
    for (int i = 0; i < missing->count; i++) {
        const char *word = missing->items[i].text;
        const size_t length = strcspn(word, "=");
        if (i && word[length] && is_named(missing->items[i - 1].text, word, length)) {
            text_printf(text, ",%s", word + length + 1);
        } else {
            text_printf(text, "%s%s", i ? " " : "", word);
            distance += weigh(word);
        }
    }
    return distance;
}
