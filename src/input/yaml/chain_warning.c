#include "input/yaml/chain_warning.h"

// Those who sweep try one function after another. A chain mixes these kinds.
static int kind_of(enum algorithm algorithm) {
    return algorithm_is_eltwise(algorithm)  ? -1
           : algorithm_is_binary(algorithm) ? -2
                                            : (int)algorithm;
}

static bool looks_like_chain(const struct node *list, const struct words *values) {
    struct post_ops post_ops;
    int first_kind = 0;
    bool is_mixed = false;
    if (list->kind != NODE_LIST || list->count != values->count)
        return false;
    for (int i = 0; i < values->count; i++) {
        if (list->items[i]->kind != NODE_TEXT ||
            !post_ops_parse(values->items[i].text, &post_ops, &(struct error){""}) ||
            post_ops.count != 1)
            return false;
        first_kind = i ? first_kind : kind_of(post_ops.at[0].algorithm);
        is_mixed = is_mixed || kind_of(post_ops.at[0].algorithm) != first_kind;
    }
    return is_mixed;
}

void chain_warning_give(const struct node *list, const struct words *values, struct suite *suite) {
    if (!looks_like_chain(list, values))
        return;
    struct text chain = {0};
    struct text sweep = {0};
    words_join(&chain, values, "+");
    words_join(&sweep, values, ",");
    suite_warn(suite,
               "%s:%d:%d: attr-post-ops: this list makes %d cases, each with one post-op; for one "
               "case with all of them write '%.300s', or '%.300s' to sweep without this warning",
               list->path, list->line, list->column, values->count, chain.data, sweep.data);
    text_free(&chain);
    text_free(&sweep);
}
