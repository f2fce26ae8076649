#include "problem/op.h"
#include "problem/companions.h"
#include "problem/framework.h"

#include <string.h>

enum { MOST_OPS_KEPT = 32 };

static void apply_defaults(const struct op *op, struct problem *problem) {
    memset(problem, 0, sizeof *problem);
    problem->op = op;
    problem->name = problem->verbatim = string_pool_keep("");
    for (int i = 0; i < UNSUPPORTED_COUNT; i++)
        problem->unsupported[i] = string_pool_keep("");
    problem->data_format = (struct tag){"any"};
    problem->has_constant_weights = true;
    for (int i = 0; i < MAIN_COUNT; i++)
        problem->tags[i] = (struct tag){"any"};
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id)) {
        struct error ignored;
        if (option_is_in_line(id) && op_takes(op, id))
            option_apply(id, "", problem, &ignored);
    }
}

// Parsing every default takes longer than the rest of reading a case, so it is done once an op.
const struct problem *op_defaults(const struct op *op) {
    static struct problem kept[MOST_OPS_KEPT];
    static int next;
    for (int i = 0; i < MOST_OPS_KEPT; i++) {
        if (kept[i].op == op)
            return &kept[i];
    }
    struct problem *oldest = &kept[next];
    next = (next + 1) % MOST_OPS_KEPT;
    apply_defaults(op, oldest);
    return oldest;
}

void op_start_problem(const struct op *op, struct problem *problem) {
    memcpy(problem, op_defaults(op), sizeof *problem);
}

double op_operations(const struct problem *problem) {
    return problem->op->operations ? problem->op->operations(problem) : 0;
}

bool op_has_direction(const struct problem *problem, struct error *error) {
    return problem->direction <= BWD_D ||
           FAIL(error, "--%s has no weights, so its only backward direction is BWD_D",
                problem->op->name);
}

static bool has_unsupported_words(const struct problem *problem, struct outcome *outcome) {
    if (strcmp(problem->op->name, OP_LOGGED) == 0)
        return !outcome_skip(outcome, SKIP_OWN_LIMIT, "no driver can spell this logged call");
    if (!problem->op->syntax)
        return !outcome_skip(outcome, SKIP_OWN_LIMIT, "there is no --%s driver", problem->op->name);
    const char *option = option_first_unsupported(problem);
    if (option)
        return !outcome_skip(outcome, SKIP_OWN_LIMIT, "--%s is not supported", option);
    return companions_are_unsupported(problem, outcome);
}

bool op_is_unsupported(const struct problem *problem, struct outcome *outcome) {
    return has_unsupported_words(problem, outcome) ||
           (problem->op->is_unsupported && problem->op->is_unsupported(problem, outcome));
}

double op_estimate_cost(const struct problem *problem) {
    struct signature signature = {0};
    struct error ignored;
    op_declare(problem, &signature, &ignored);
    const double taps = problem->op->taps ? problem->op->taps(problem) : 1;
    const double cost = op_operations(problem) + taps * (signature_bytes(&signature, false) +
                                                         signature_bytes(&signature, true));
    signature_free(&signature);
    return cost;
}

bool op_declare(const struct problem *problem, struct signature *signature, struct error *error) {
    signature_free(signature);
    signature->ports = problem->op->ports;
    // What is not built has rules of its own for shapes.
    struct outcome ignored;
    if (has_unsupported_words(problem, &ignored))
        return true;
    const struct post_ops *post_ops = &problem->post_ops;
    for (int i = post_ops_find(post_ops, ALG_DEPTHWISE), seen = 0; i >= 0 && i < post_ops->count;
         i++) {
        seen += post_ops->at[i].algorithm == ALG_DEPTHWISE;
        if (seen > 1 || !op_has_port(problem->op, PORT_DW_WEI) || !problem_is_forward(problem))
            return FAIL(error, "only a forward convolution takes a dw post-op, and only one");
    }
    int own_ports = 0;
    while (problem->op->ports[own_ports].name)
        own_ports++;
    signature_reserve(signature, own_ports + 2 * QUANTIZED_COUNT + 2 * (int)post_ops->count);
    return problem->op->declare(problem, signature, error) &&
           framework_declare(problem, signature, error) &&
           companions_declare(problem, signature, error);
}

bool op_is_valid(const struct problem *problem, struct error *error) {
    struct signature signature = {0};
    const bool is_valid = op_declare(problem, &signature, error);
    signature_free(&signature);
    return is_valid;
}
