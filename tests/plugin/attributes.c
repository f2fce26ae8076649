// Scales, zero points, post-ops, dropout and stochastic rounding.
#include <stdio.h>

#include "work.h"

static struct array *find_part(const struct work *work, const char *prefix, const char *suffix) {
    char name[64];
    snprintf(name, sizeof name, "%s_%s", prefix, suffix);
    return array_find(work, name);
}

static void combine(const struct array *result, const char *function, const struct array *operand) {
    for (int64_t i = 0; operand && i < result->count; i++)
        result->at[i] =
            binary(function, result->at[i], operand->at[array_locate(operand, result, i)]);
}

static void expand_sparse(const struct work *work, const char *name, const struct array *dense) {
    const struct array *values = find_part(work, name, "values");
    const struct array *pointers = find_part(work, name, "pointers");
    const struct array *rows = find_part(work, name, "rows");
    const struct array *columns = find_part(work, name, pointers ? "indices" : "columns");
    for (int64_t i = 0, row = 0; values && i < values->count; i++) {
        while (pointers && pointers->at[row + 1] <= (double)i)
            row++;
        row = rows ? (int64_t)rows->at[i] : row;
        dense->at[row * dense->dims[1] + (int64_t)columns->at[i]] = values->at[i];
    }
}

// The kernel has no need of these sums, and so spoils its input where one is wrong.
static void check_reductions(const struct array *sums, const struct array *input) {
    for (int64_t i = 0; i < input->count; i++)
        sums->at[array_locate(sums, input, i)] -= input->at[i];
    for (int64_t i = 0; i < input->count; i++)
        input->at[i] += sums->at[array_locate(sums, input, i)];
}

struct array *dequantize(const struct work *work, const char *name) {
    struct array *input = array_find(work, name);
    const struct array *sums = find_part(work, name, "reductions");
    if (!input)
        return NULL;
    expand_sparse(work, name, input);
    if (sums)
        check_reductions(sums, input);
    combine(input, "sub", find_part(work, name, "zero_point"));
    combine(input, "mul", find_part(work, name, "scale"));
    return input;
}

void apply_scale(const struct work *work, const char *name, const struct array *result) {
    combine(result, "mul", array_find(work, name));
}

static uint64_t mix(uint64_t x) {
    for (int round = 0; round < 3; round++)
        x = (x ^ x >> 29) * 0xD1342543DE82EF95U + 1;
    return x;
}

// Takes in a seed or an offset, each element of which has 32 bits.
static uint64_t add_to_key(uint64_t key, const struct array *seed) {
    for (int64_t i = 0; seed && i < seed->count; i++)
        key = mix(key + (uint64_t)(int64_t)seed->at[i]);
    return key;
}

static double draw(uint64_t key, int64_t i) {
    return (double)(mix(key + (uint64_t)i) >> 11) * 0x1p-53;
}

static void drop_out(const struct work *work, const struct array *result) {
    const double *probability = array_values(work, "dropout_probability");
    double *mask = array_values(work, "dropout_mask");
    const uint64_t key = add_to_key(add_to_key(0, array_find(work, "dropout_seed")),
                                    array_find(work, "dropout_offset"));
    for (int64_t i = 0; probability && i < result->count; i++) {
        const bool is_kept = draw(key, i) >= *probability;
        result->at[i] = is_kept ? result->at[i] / (1 - *probability) : 0;
        if (mask)
            mask[i] = is_kept;
    }
}

void round_stochastically(const struct work *work, const struct array *output) {
    const char *modes = dnnprobe_text(work->call, "attr-rounding-mode");
    const uint64_t key = add_to_key(0, array_find(work, "rounding_seed"));
    const char *name = output->tensor->name;
    char word[64];
    snprintf(word, sizeof word, "%s:stochastic", strcmp(name, "diff_wei") ? name : "diff_weights");
    for (int64_t i = 0, count = strstr(modes, word) ? output->count : 0; i < count; i++)
        output->at[i] = type_round(output->tensor->type, output->at[i], draw(key, i));
}

static void apply_post_op(const struct dnnprobe_post_op *op, const struct array *result) {
    const double alpha = (double)op->alpha;
    const double beta = (double)op->beta;
    const struct array operand = op->operand ? array_load(op->operand) : *result;
    const struct array condition = op->condition ? array_load(op->condition) : *result;
    for (int64_t i = 0; i < result->count; i++) {
        const double x = result->at[i];
        const double y = operand.at[array_locate(&operand, result, i)];
        result->at[i] = !op->operand                   ? unary(op->name, x, alpha, beta).value
                        : op->condition                ? (condition.at[i] != 0 ? x : y)
                        : strcmp(op->name, "sum") == 0 ? x + alpha * (y - beta)
                                                       : binary(op->name, x, y);
    }
}

static void compute_scales(const struct work *work, const struct array *scales,
                           const struct array *result) {
    const bool is_mx = strstr(dnnprobe_text(work->call, "attr-scales"), "dst:mx");
    const double highest = type_highest(result->tensor->type);
    for (int64_t i = 0; i < result->count; i++) {
        double *largest = &scales->at[array_locate(scales, result, i)];
        *largest = fmax(*largest, fabs(result->at[i]));
    }
    for (double *x = scales->at; x < scales->at + scales->count; x++)
        *x = type_round(scales->tensor->type, is_mx ? exp2(logb(*x) - logb(highest)) : *x / highest,
                        0.5);
}

void apply_attributes(struct work *work, const struct array *result, const char *prefix) {
    const struct array *scales = find_part(work, prefix, "scale");
    if (work->next_post_op == 0)
        drop_out(work, result);
    while (work->next_post_op < work->call->post_op_count) {
        const struct dnnprobe_post_op *op = work->call->post_ops[work->next_post_op++];
        if (strcmp(op->name, "dw") == 0)
            break;
        apply_post_op(op, result);
    }
    if (scales && scales->tensor->flags & DNNPROBE_OUTPUT)
        compute_scales(work, scales, result);
    combine(result, "div", scales);
    combine(result, "add", find_part(work, prefix, "zero_point"));
}
