#include "data/originals.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory_limits.h"
#include "base/number.h"
#include "base/random.h"
#include "base/vector.h"
#include "data/products.h"
#include "data/recipe.h"
#include "problem/op.h"
#include "problem/precision.h"
#include "ref/exact.h"
#include "ref/references.h"

#define BIAS_DEVIATION 0.1

static int find_named(const struct signature *signature, const char *name, const char *suffix) {
    for (int i = 0; i < signature->count; i++) {
        const char *own = signature->at[i].name;
        if (text_starts_with(own, name) && strcmp(own + strlen(name), suffix) == 0)
            return i;
    }
    return -1;
}

// The place of a tensor's scales or zero points, if only the precision has brought them; or -1.
static int find_added(const struct originals *originals, const struct signature *signature,
                      int place, const char *suffix) {
    const char *name = signature->at[place].name;
    return find_named(&originals->signature, name, suffix) < 0 ? find_named(signature, name, suffix)
                                                               : -1;
}

static bool can_make(const struct originals *originals, const struct signature *signature,
                     int place) {
    const struct argument *argument = &signature->at[place];
    const int source = find_named(&originals->signature, argument->name, "");
    if (source < 0)
        return argument_is_quantization(argument) || argument_has(argument, PORT_IS_DERIVED);
    const struct argument *original = &originals->signature.at[source];
    const int added[] = {find_added(originals, signature, place, "_scale"),
                         find_added(originals, signature, place, "_zero_point")};
    for (int i = 0; i < COUNT_OF(added); i++) {
        if (added[i] >= 0 && !quantizer_divides(&signature->at[added[i]].shape, &argument->shape))
            return false;
    }
    return shape_equal(&argument->shape, &original->shape) &&
           (argument->dtype == original->dtype || !dtype_is_integer(argument->dtype) ||
            added[0] >= 0);
}

struct originals *originals_new(const struct problem *problem, const struct signature *signature) {
    if (!problem->settings.precision || problem->settings.load_packed[0] || !signature->count ||
        signature->reads_outputs == OUTPUTS_SHOW_CHOICES || problem_is_sparse(problem))
        return NULL;
    struct originals *originals = memory_new(1, sizeof *originals);
    originals->problem = *problem;
    originals->problem.settings.filling = FILLING_DEFAULT;
    originals->problem.declared = (struct declaration){0};
    bool ok = precision_undo(&originals->problem) &&
              op_declare(&originals->problem, &originals->signature, &(struct error){""});
    const size_t count = (size_t)originals->signature.count + 1;
    originals->tensors = memory_new(count, sizeof *originals->tensors);
    originals->given = memory_new(count, sizeof *originals->given);
    for (int i = 0; ok && i < signature->count; i++)
        ok = can_make(originals, signature, i);
    if (ok)
        return originals;
    originals_free(originals);
    return NULL;
}

void originals_free(struct originals *originals) {
    if (!originals)
        return;
    for (int i = 0; i < originals->signature.count; i++)
        tensor_free(&originals->tensors[i]);
    tensor_free(&originals->exact);
    signature_free(&originals->signature);
    free(originals->tensors);
    free(originals->given);
    free(originals);
}

bool originals_allocate(struct originals *originals) {
    enum { ALWAYS_FITS = 16 << 20 };
    const struct signature *signature = &originals->signature;
    const double needed = signature_bytes(signature, false) + 3 * signature_bytes(signature, true) +
                          signature->inner_bytes;
    bool ok = needed < ALWAYS_FITS || needed <= memory_available();
    for (int i = 0; ok && i < signature->count; i++)
        ok = tensor_create(&originals->tensors[i], signature->at[i].dtype, &signature->at[i].shape);
    return ok;
}

// The sum of twelve uniform numbers is normal to within its tails, which end at six deviations.
VECTORIZED static void draw_normal(uint64_t key, int64_t start, int64_t count, double deviation,
                                   double *restrict values) {
    uint32_t sums[RUN_LENGTH] = {0};
    for (uint64_t pair = 0; pair < 6; pair++) {
        const uint64_t own = random_key(key, pair + 6 * (uint64_t)(start >> 32));
        for (int64_t i = 0; i < count; i++) {
            const uint32_t bits = random_bits(own, (uint32_t)(start + i));
            sums[i] += (bits >> 16) + (bits & 0xFFFF);
        }
    }
    for (int64_t i = 0; i < count; i++)
        values[i] = ((int32_t)sums[i] - 6 * 0xFFFF) * (deviation / 0xFFFF);
}

static void fill_normal(struct tensor *tensor, uint64_t key, double deviation) {
    const int64_t total = shape_count(&tensor->shape);
#pragma omp parallel for schedule(static) if (total >= PARALLEL_THRESHOLD)
    for (int64_t start = 0; start < total; start += RUN_LENGTH) {
        const int64_t count = number_min(RUN_LENGTH, total - start);
        double values[RUN_LENGTH];
        draw_normal(key, start, count, deviation, values);
        dtype_store(tensor->dtype, tensor->data, start, count, values);
    }
}

// Weights keep a sum at the size of its terms, as in a trained network. It is 0 for a tensor whose
// values only its op knows how to choose, such as a mask or a variance.
static double deviation_of(const struct problem *problem, const struct argument *argument) {
    static const char *const activations[] = {PORT_SRC, PORT_SRC1, PORT_DIFF_DST, PORT_OPERAND,
                                              PORT_OLD_DST};
    const struct op *op = problem->op;
    if (dtype_is_integer(argument->dtype) || !(op->summation || problem_is_forward(problem)))
        return 0;
    if (op->summation && argument_is(argument, op->summation(problem).weights))
        return 1 / sqrt(greater(op->summation(problem).terms, 1));
    if (op->summation && argument_is(argument, PORT_BIAS))
        return BIAS_DEVIATION;
    return argument_has(argument, PORT_IS_MAIN) ||
           names_find(NAMES(activations), argument->port->name) >= 0;
}

void originals_generate(struct originals *originals) {
    const struct signature *signature = &originals->signature;
    bool *is_filled = memory_new((size_t)signature->count, sizeof *is_filled);
    for (int i = 0; i < signature->count; i++) {
        const struct argument *argument = &signature->at[i];
        const double deviation = deviation_of(&originals->problem, argument);
        is_filled[i] = originals->given[i] || (deviation > 0 && !argument->is_output);
        if (is_filled[i] && !originals->given[i])
            fill_normal(&originals->tensors[i],
                        random_key((uint64_t)originals->problem.settings.seed, (uint64_t)i),
                        deviation);
    }
    struct recipe recipe = {0};
    recipe_make(&originals->problem, signature, (struct arithmetic){0}, PASS_MAIN, &recipe);
    recipe_fill(&recipe, signature, is_filled, originals->tensors);
    recipe_free(&recipe);
    free(is_filled);
}

bool originals_evaluate(struct originals *originals) {
    const struct operands operands = {&originals->problem, &originals->signature,
                                      originals->tensors, .structured = true};
    struct references references;
    if (originals->exact.data)
        return true;
    if (!references_build(&operands, &references))
        return false;
    const bool ok = exact_output(references.at[signature_first_output(&originals->signature)],
                                 originals->problem.settings.reference, &originals->exact);
    references_free(&references);
    return ok;
}

struct quantizer originals_quantizer(const struct originals *originals,
                                     const struct signature *signature, struct arithmetic limits,
                                     struct tensor *tensors, int place) {
    const int scale = find_added(originals, signature, place, "_scale");
    const int zero_point = find_added(originals, signature, place, "_zero_point");
    struct quantizer quantizer = quantizer_for(&tensors[place], scale < 0 ? NULL : &tensors[scale],
                                               zero_point < 0 ? NULL : &tensors[zero_point]);
    const struct argument *src = signature_get(signature, PORT_SRC, 0);
    if (argument_is(&signature->at[place], PORT_WEI) && quantizer.dtype == DTYPE_S8 && src &&
        dtype_is_int8(src->dtype)) {
        struct fill_rule rule = {
            .unit = 1, .lowest = quantizer.lowest, .highest = quantizer.highest};
        products_respect_limits(&rule, limits);
        quantizer.lowest = rule.lowest;
        quantizer.highest = floor(rule.highest / rule.unit) * rule.unit;
        quantizer.step = rule.unit;
    }
    return quantizer;
}

// The scale of an output comes from its exact values, as a calibration would find it.
bool originals_convert(struct originals *originals, const struct signature *signature,
                       struct arithmetic limits, struct tensor *tensors, bool *made) {
    for (int i = 0; i < signature->count; i++)
        made[i] = false;
    for (int i = 0; i < signature->count; i++) {
        const struct argument *argument = &signature->at[i];
        const int source = find_named(&originals->signature, argument->name, "");
        if (source < 0 || argument_is(argument, PORT_INTERMEDIATE) ||
            (argument_has(argument, PORT_IS_DERIVED) && !originals->given[source]) ||
            (argument->is_output && i != signature_first_output(signature)))
            continue;
        const struct quantizer quantizer =
            originals_quantizer(originals, signature, limits, tensors, i);
        if (argument->is_output && quantizer.scale && !originals_evaluate(originals))
            return false;
        const struct tensor *real =
            argument->is_output ? &originals->exact : &originals->tensors[source];
        quantizer_calibrate(&quantizer, real);
        if (quantizer.scale)
            made[quantizer.scale - tensors] = true;
        if (quantizer.zero_point)
            made[quantizer.zero_point - tensors] = true;
        made[i] = !argument->is_output;
        if (made[i])
            quantizer_store(&quantizer, real, &tensors[i]);
    }
    return true;
}
