#include "fuzz/triggers.h"

#include <string.h>

#include "problem/op.h"

static void need(struct triggers *triggers, bool is_needed, const char *word) {
    if (is_needed && !words_contain(&triggers->needs, word))
        words_add(&triggers->needs, word, 0);
}

static void add_types(struct triggers *triggers, const struct signature *signature) {
    const struct argument *src = signature_get(signature, PORT_SRC, 0);
    const struct argument *weights = signature_get(signature, PORT_WEI, 0);
    if (!src || !weights)
        return;
    need(triggers, dtype_is_integer(src->dtype), "integers");
    need(triggers, !dtype_is_integer(src->dtype) && dtype_is_integer(weights->dtype),
         "compressed-weights");
}

static bool is_row_major(const struct argument *argument) {
    const char *tag = argument->tag.text;
    return !argument->strides.rank &&
           (tag_is_any(&argument->tag) || text_starts_with("abcdefghijkl", tag));
}

static void add_argument(struct triggers *triggers, const struct argument *argument) {
    need(triggers, shape_count(&argument->shape) == 0, "empty");
    need(triggers, argument->runtime_mask, "run-time-sizes");
    need(triggers, argument_is_quantization(argument), argument->name);
    need(triggers, !is_row_major(argument) && !argument_is(argument, PORT_OPERAND), "layout");
}

static void add_post_ops(struct triggers *triggers, const struct post_ops *post_ops) {
    for (int i = 0; i < post_ops->count; i++) {
        const enum algorithm algorithm = post_ops->at[i].algorithm;
        need(triggers, true, "post-op");
        need(triggers, algorithm_is_comparison(algorithm), "comparison");
        need(triggers, algorithm == ALG_SUM || algorithm == ALG_DEPTHWISE,
             algorithm_name(algorithm));
        need(triggers, algorithm_is_binary(algorithm) || algorithm == ALG_PRELU, "operand");
    }
}

void triggers_find(struct triggers *triggers, const struct problem *problem,
                   const struct result *result) {
    const char *kernel = outcome_is_refusal(result->outcome.status) ? "refusal"
                         : *result->kernel                          ? result->kernel
                                                                    : "dispatch";
    struct signature signature = {0};
    *triggers = (struct triggers){0};
    text_format(triggers->site, sizeof triggers->site, "%s %s %.*s", problem->op->name,
                problem_is_forward(problem)   ? "forward"
                : problem->direction == BWD_D ? "backward"
                                              : "weights",
                (int)strcspn(kernel, problem->settings.environment.plugin[0] ? "" : ":"), kernel);
    op_declare(problem, &signature, &(struct error){""});
    add_types(triggers, &signature);
    for (int i = 0; i < signature.count; i++)
        add_argument(triggers, &signature.at[i]);
    add_post_ops(triggers, &problem->post_ops);
    need(triggers, problem->in_place, "in-place");
    need(triggers, problem->prepack, "prepack");
    signature_free(&signature);
}

bool triggers_contain(const struct triggers *all, const struct triggers *part) {
    for (int i = 0; i < part->needs.count; i++) {
        if (!words_contain(&all->needs, part->needs.items[i].text))
            return false;
    }
    return true;
}

void triggers_free(struct triggers *triggers) {
    words_free(&triggers->needs);
}
