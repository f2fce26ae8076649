#include "ops/conv/depthwise.h"

#include <stdlib.h>

#include "base/bulk.h"
#include "base/memory.h"
#include "data/epilogue.h"
#include "data/products.h"

// The intermediate tensor is rounded to its type, so each of its elements is known only to lie
// between two values. That doubt is carried through the second sum.
struct depthwise {
    const struct post_op *sizes;
    struct shape intermediate, output;
    double *middles, *radii;
    const struct tensor *weights;
    bool is_integer;
    double roundoff;                       // of the second sum
    const struct epilogue *first_epilogue; // while the intermediate tensor is computed
};

static void keep_intermediate(void *context, int64_t start, int64_t count, const double *values,
                              const double *errors) {
    struct depthwise *depthwise = context;
    struct intervals run;
    interval_run(depthwise->first_epilogue, start, count, values, errors, &run);
    interval_round(depthwise->first_epilogue->dtype, &run);
    for (int64_t i = 0; i < count; i++) {
        const bool known = run.unjudged[i] == 0 && isfinite(run.high[i] - run.low[i]);
        depthwise->middles[start + i] = known ? (run.low[i] + run.high[i]) / 2 : 0;
        depthwise->radii[start + i] = known ? (run.high[i] - run.low[i]) / 2 : (double)INFINITY;
    }
}

// The specification.
static void element(const void *core, int64_t index, double *value, double *error) {
    const struct depthwise *depthwise = core;
    const int64_t kernel = depthwise->sizes->kernel;
    const int64_t *size = depthwise->intermediate.dims;
    int64_t at[MAX_RANK];
    shape_locate(&depthwise->output, index, at);
    double magnitudes = 0;
    *value = *error = 0;
    for (int64_t tap = 0; tap < kernel * kernel; tap++) {
        const int64_t y =
            at[2] * depthwise->sizes->stride - depthwise->sizes->padding + tap / kernel;
        const int64_t x =
            at[3] * depthwise->sizes->stride - depthwise->sizes->padding + tap % kernel;
        if (y < 0 || y >= size[2] || x < 0 || x >= size[3])
            continue;
        const int64_t source = ((at[0] * size[1] + at[1]) * size[2] + y) * size[3] + x;
        const double weight = tensor_get(depthwise->weights, at[1] * kernel * kernel + tap);
        *value += weight * depthwise->middles[source];
        *error += fabs(weight) * depthwise->radii[source];
        magnitudes += fabs(weight * depthwise->middles[source]);
    }
    if (!depthwise->is_integer || magnitudes >= 0x1p24)
        *error += 2 * (double)(kernel * kernel) * depthwise->roundoff * magnitudes;
}

static void release(void *core) {
    struct depthwise *depthwise = core;
    bulk_free(depthwise->middles);
    bulk_free(depthwise->radii);
}

static const struct core_type depthwise_type = {.element = element, .release = release};

static bool compute_intermediate(const struct product *first, const struct operands *operands,
                                 struct depthwise *depthwise) {
    const size_t bytes = (size_t)shape_count(&depthwise->intermediate) * sizeof(double);
    depthwise->middles = bulk_new(bytes);
    depthwise->radii = bulk_new(bytes);
    struct reference convolution;
    if (!depthwise->middles || !depthwise->radii || !product_build(first, operands, &convolution))
        return false;
    depthwise->first_epilogue = &convolution.epilogue;
    reference_evaluate(&convolution, operands->problem->settings.reference, keep_intermediate,
                       depthwise);
    depthwise->first_epilogue = NULL;
    reference_free(&convolution);
    return true;
}

bool depthwise_build(const struct product *first, const struct operands *operands,
                     struct reference *reference) {
    const struct post_ops *post_ops = &operands->problem->post_ops;
    const struct tensor *intermediate = operands_require(operands, PORT_INTERMEDIATE);
    struct depthwise *depthwise = reference_start(reference, &depthwise_type, sizeof *depthwise,
                                                  operands_require(operands, PORT_DST));
    struct epilogue *epilogue = &reference->epilogue;
    depthwise->sizes = &post_ops->at[post_ops_find(post_ops, ALG_DEPTHWISE)];
    depthwise->intermediate = intermediate->shape;
    depthwise->output = epilogue->shape;
    depthwise->weights = operands_require(operands, PORT_DW_WEI);
    depthwise->is_integer =
        dtype_is_integer(intermediate->dtype) && dtype_is_integer(depthwise->weights->dtype);
    depthwise->roundoff =
        depthwise->is_integer ? ROUNDOFF : declaration_accumulator(operands->problem).roundoff;
    if (!compute_intermediate(first, operands, depthwise)) {
        reference_free(reference);
        return false;
    }

    // The convolution's dst scale is the second stage's src scale.
    const struct shape channels = shape_masked(&epilogue->shape, 2);
    const struct shape single = shape_masked(&epilogue->shape, 0);
    static const enum quantized scaled[] = {QUANTIZED_DST, QUANTIZED_DW_WEI};
    for (int i = 0; i < COUNT_OF(scaled); i++) {
        const struct tensor *scale = operands_get(operands, PORT_SCALE, (int)scaled[i]);
        if (scale)
            epilogue_add_scale(epilogue, scale,
                               shape_count(&scale->shape) == shape_count(&channels) ? &channels
                                                                                    : &single);
    }
    reference->terms = depthwise->sizes->kernel * depthwise->sizes->kernel;
    const struct tensor *bias = operands_get(operands, PORT_DW_BIAS, 0);
    if (bias) {
        epilogue_add_bias(epilogue, bias, &channels);
        epilogue->steps[epilogue->count - 1].operand_error *= (double)reference->terms;
    }
    epilogue_add_attributes_after_depthwise(epilogue, operands);
    reference->quantum = depthwise->is_integer;
    epilogue_settle(epilogue, reference->quantum);
    return true;
}

void depthwise_choose_data(const struct datagen *datagen, double deviation) {
    const struct problem *problem = datagen->problem;
    const int index = post_ops_find(&problem->post_ops, ALG_DEPTHWISE);
    const struct target_stage stage = {index + 1, problem->post_ops.at[index].dtype,
                                       QUANTIZED_DW_DST};
    const struct target target =
        target_before_post_ops(problem, stage, datagen->pass == PASS_MIRRORED);
    const double gain = deviation * (double)problem->post_ops.at[index].kernel;
    struct fill_rule *wei = datagen_rule(datagen, PORT_DW_WEI, 0);
    struct fill_rule *scale = datagen_rule(datagen, PORT_SCALE, QUANTIZED_DW_WEI);
    products_respect_limits(wei, datagen->arithmetic);
    datagen_quantization(datagen, QUANTIZED_DW_WEI, wei);
    datagen_quantization(datagen, QUANTIZED_DW_DST, datagen_rule(datagen, PORT_DST, 0));
    const double wanted = target.deviation / gain / datagen_scale(datagen, QUANTIZED_DW_WEI);
    if (!datagen_type(datagen, wei)->is_integer) {
        datagen_floats(datagen, wei, wanted, 3);
    } else {
        datagen_steps(wei, 255);
        if (scale && scale->kind != FILL_CONSTANT)
            datagen_multiplier(datagen, scale, target.deviation / gain / datagen_rms(wei));
        else
            products_narrow(wei, wanted * target.most / target.deviation, 1);
    }
    deviation = gain * datagen_rms(wei) * datagen_scale(datagen, QUANTIZED_DW_WEI);
    if (datagen_rule(datagen, PORT_DW_BIAS, 0))
        datagen_addend(datagen, datagen_rule(datagen, PORT_DW_BIAS, 0), 0.35 * deviation);
    datagen_post_ops(datagen, index + 1, deviation);
}
