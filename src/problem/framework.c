#include "problem/framework.h"

#include <string.h>

#include "problem/op.h"

bool framework_parse_format(const char *text, struct tag *tag, struct error *error) {
    static const char *const names[] = {"nhwc", "nchw", "channels_last", "contiguous"};
    const int name = names_find(NAMES(names), text);
    return tag_parse(name < 0 ? text : names[name % 2], tag, error) &&
           (!strpbrk(tag->text, "0123456789") ||
            FAIL(error, "an application's layout is plain, such as nhwc; a blocked one is the "
                        "kernel's, for --stag and --dtag"));
}

// As in frameworks, nhwc and nchw mean channels last or first at any rank. A matrix has no
// channels.
static bool resolve_format(const struct problem *problem, struct argument *argument,
                           struct error *error) {
    const bool has_images = problem->op->syntax->is_window;
    const bool is_flat = has_images && argument->shape.rank == 2 && problem->window.rank > 0;
    struct tag tag = problem->data_format;
    if (strcmp(tag.text, "nhwc") == 0)
        tag = has_images ? (struct tag){"axb"} : (struct tag){"abx"};
    if (strcmp(tag.text, "nchw") == 0 || is_flat)
        tag = (struct tag){"abx"};
    if (argument->strides.rank)
        return FAIL(error, "%s has both --strides and --data-format; give one", argument->name);
    return tag_resolve(&tag, (int)argument->shape.rank, &argument->held, error) ||
           FAIL_IN(error, "--data-format for %s", argument->name);
}

static bool check_weights(const struct problem *problem, const struct argument *weights,
                          struct error *error) {
    const struct settings *settings = &problem->settings;
    const char *packs = problem->prepack           ? "--prepack"
                        : settings->load_packed[0] ? "--load-packed"
                        : settings->save_packed[0] ? "--save-packed"
                                                   : NULL;
    if ((packs || !problem->has_constant_weights) && !weights)
        return FAIL(error, "%s needs a case that reads weights",
                    packs ? packs : "--const-weights=false");
    if (packs && !problem->has_constant_weights)
        return FAIL(error,
                    "%s packs the weights once, and --const-weights=false on every call; give one",
                    packs);
    if (problem->prepack && !argument_is_free(weights))
        return FAIL(error, "with --prepack the library chooses the weights' layout, so they take "
                           "no tag or strides");
    if (!problem->has_constant_weights && weights->strides.rank)
        return FAIL(error, "the weights have both --strides and --const-weights=false; give one");
    return true;
}

bool framework_declare(const struct problem *problem, struct signature *signature,
                       struct error *error) {
    if (!check_weights(problem, signature_get(signature, PORT_WEI, 0), error))
        return false;
    for (struct argument *argument = signature->at; argument < signature->at + signature->count;
         argument++) {
        const bool is_activation =
            argument_is(argument, PORT_SRC) || argument_is(argument, PORT_DST) ||
            argument_is(argument, PORT_DIFF_SRC) || argument_is(argument, PORT_DIFF_DST);
        if (is_activation && !tag_is_any(&problem->data_format) &&
            !resolve_format(problem, argument, error))
            return false;
        if (argument_is(argument, PORT_WEI) && !problem->has_constant_weights &&
            !tag_resolve(&(struct tag){"abx"}, (int)argument->shape.rank, &argument->held, error))
            return false;
    }
    return true;
}

void framework_packing_problem(const struct problem *problem, struct problem *packing) {
    *packing = *problem;
    packing->prepack = PREPACK_NONE;
    packing->data_format = (struct tag){"any"};
    packing->settings.load_packed[0] = packing->settings.save_packed[0] = '\0';
    memset(&packing->scales, 0, sizeof packing->scales);
    memset(&packing->zero_points, 0, sizeof packing->zero_points);
    memset(&packing->post_ops, 0, sizeof packing->post_ops);
    if (problem->prepack_minibatch)
        memset(packing->strides, 0, sizeof packing->strides);
    if (problem->op->assume_at_packing)
        problem->op->assume_at_packing(packing);
    else if (problem->prepack_minibatch)
        *problem_minibatch(packing) = problem->prepack_minibatch;
}
