#include "fuzz/coverage.h"

#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"
#include "base/memory.h"
#include "base/random.h"

// 32 MB. With ten million pairs, one new pair in 27 is taken for an old one.
enum { TABLE_BITS = 1 << 28 };

static void add(struct features *features, const char *subject, uint64_t kind, uint64_t value) {
    if (features->count < MOST_FEATURES)
        features->at[features->count++] =
            random_key(random_key(lookup_digest(0, subject), kind), value);
}

// Kernels differ by whether a size fills a vector, leaves a tail, or needs several blocks.
static uint64_t class_of_size(int64_t size) {
    if (size <= 2)
        return (uint64_t)size;
    return (size < 16 ? 4U : size <= 64 ? 6U : size <= 256 ? 8U : 10U) + (size % 16 == 0);
}

static void add_argument(struct features *features, const struct argument *argument) {
    enum { TYPE, LAYOUT, MASK, GROUPS, RUNTIME };
    // The tensors of a port that has many, such as the operands of post-ops, count as one.
    const char *name = argument_is_quantization(argument) ? argument->name : argument->port->name;
    if (argument_has(argument, PORT_IS_MANY) && argument->index > 1)
        return;
    add(features, name, TYPE, argument->dtype);
    if (argument_is_quantization(argument) || argument_is(argument, PORT_OPERAND))
        add(features, name, MASK, (uint64_t)argument->mask);
    if (argument->quantization.groups[0])
        add(features, name, GROUPS,
            (argument->quantization.groups[0] > 1) + 2U * (argument->quantization.groups[1] > 1));
    if (argument->runtime_mask)
        add(features, name, RUNTIME, (uint64_t)argument->runtime_mask);
    if (argument->strides.rank)
        add(features, name, LAYOUT, 0);
    else if (!argument_is_quantization(argument) && !tag_is_any(&argument->tag))
        add(features, name, LAYOUT,
            lookup_digest(0, argument->tag.text + (argument->shape.rank > 4 ? 3 : 0)));
}

// Options with long values, such as lists, are features through the tensors that they describe.
static void add_options(struct features *features, const struct problem *problem) {
    const struct problem *defaults = op_defaults(problem->op);
    for (const struct op_option *entry = problem->op->options; option_listed(entry); entry++) {
        const struct option *option = option_get(option_listed(entry));
        const char *field = (const char *)problem + option->offset;
        uint64_t value = 0;
        if (!option->type || option->size > sizeof value ||
            memcmp(field, (const char *)defaults + option->offset, option->size) == 0)
            continue;
        memcpy(&value, field, option->size);
        add(features, option->name, 0, value);
    }
}

void coverage_list_features(const struct problem *problem, struct features *features) {
    struct signature signature = {0};
    int64_t sizes[MAX_SIZES];
    features->count = 0;
    add(features, "threads", 0, problem->settings.environment.threads == 1);
    add_options(features, problem);
    for (int i = 0; i < problem->post_ops.count; i++) {
        const enum algorithm algorithm = problem->post_ops.at[i].algorithm;
        add(features, "post-op", 0,
            algorithm_is_eltwise(algorithm)      ? ALG_RELU
            : algorithm_is_comparison(algorithm) ? ALG_EQ
            : algorithm < ALG_EQ                 ? ALG_ADD
                                                 : algorithm);
    }
    const int count = problem->op->syntax->get_sizes(problem, sizes);
    for (int i = 0; i < count; i++)
        add(features, "size", (uint64_t)i, class_of_size(sizes[i]));
    op_declare(problem, &signature, &(struct error){""});
    for (int i = 0; i < signature.count; i++)
        add_argument(features, &signature.at[i]);
    signature_free(&signature);
}

static int visit(struct coverage *coverage, uint64_t kernel, const struct features *features,
                 bool marks) {
    if (!coverage->bits)
        coverage->bits = memory_new(TABLE_BITS / 64, sizeof *coverage->bits);
    int unseen = 0;
    for (int i = 0; i < features->count; i++) {
        for (int j = 0; j < i; j++) {
            const uint64_t place =
                random_key(kernel, features->at[i] + features->at[j]) % TABLE_BITS;
            const uint64_t bit = (uint64_t)1 << place % 64;
            unseen += !(coverage->bits[place / 64] & bit);
            coverage->bits[place / 64] |= marks ? bit : 0;
        }
    }
    return unseen;
}

int coverage_count_new(struct coverage *coverage, uint64_t kernel,
                       const struct features *features) {
    return visit(coverage, kernel, features, false);
}

int coverage_add(struct coverage *coverage, uint64_t kernel, const struct features *features) {
    const int unseen = visit(coverage, kernel, features, true);
    coverage->pairs += unseen;
    return unseen;
}

void coverage_free(struct coverage *coverage) {
    free(coverage->bits);
}
