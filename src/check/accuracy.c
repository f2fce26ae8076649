#include "check/accuracy.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/random.h"
#include "data/originals.h"
#include "input/data_folder.h"
#include "ref/exact.h"
#include "tensor/pack.h"

// The figure of a result without any error, which is more than f64 could show.
#define MOST_DB 300.0

// A sample costs about this many terms, which keeps it well below the audit of the fast path.
enum { SAMPLED_TERMS = 1 << 14, FEWEST_SAMPLED = 32, MOST_SAMPLED = 256 };

struct error_sums {
    int64_t count;
    double exact, got, products, errors; // the first two and the last are sums of squares
    double largest;
};

// Nothing can be near an exact value that is not finite.
static void add_output(struct error_sums *sums, double exact, double got) {
    if (!isfinite(exact))
        return;
    const double error = isfinite(got) ? fabs(got - exact) : (double)INFINITY;
    sums->count++;
    sums->exact += exact * exact;
    sums->got += got * got;
    sums->products += exact * got;
    sums->errors += error * error;
    sums->largest = greater(error, sums->largest);
}

static void conclude(const struct error_sums *sums, struct accuracy *accuracy) {
    const double norms = sqrt(sums->exact) * sqrt(sums->got);
    const bool is_exact = sums->errors == 0;
    *accuracy = (struct accuracy){
        sums->count, sums->largest,
        is_exact ? MOST_DB : clamp(10 * log10(sums->exact / sums->errors), -MOST_DB, MOST_DB),
        is_exact                       ? 1
        : isfinite(norms) && norms > 0 ? clamp(sums->products / norms, -1, 1)
                                       : 0};
}

// A scale that the case states is no generated data.
static void name_sources(const struct signature *signature, const bool *given,
                         struct accuracy *accuracy) {
    for (int i = 0; i < signature->count; i++) {
        const struct argument *argument = &signature->at[i];
        const bool is_stated =
            argument_is_quantization(argument) && mask_is_single(argument->quantization.mask);
        if (argument->is_output || is_stated || argument_has(argument, PORT_IS_DERIVED) ||
            argument_is(argument, PORT_INTERMEDIATE))
            continue;
        accuracy->has_given = accuracy->has_given || given[i];
        if (!given[i])
            text_append(accuracy->generated, sizeof accuracy->generated, "%s%s",
                        *accuracy->generated ? ", " : "", argument->name);
    }
}

struct kernel_output {
    const struct epilogue *epilogue;
    const struct tensor *tensor;
    const struct layout *layout;
};

// A zero point is no part of the signal.
static void add_against_inputs(struct error_sums *sums, const struct kernel_output *output,
                               int64_t index, double exact) {
    const int shift = epilogue_find_stage(output->epilogue, STAGE_DST_ZERO_POINT);
    const double zero =
        shift < 0 ? 0 : epilogue_step_value(&output->epilogue->steps[shift], index, 0);
    const int64_t offset = output->layout ? layout_offset(output->layout, index) : index;
    add_output(sums, exact - zero, tensor_get(output->tensor, offset) - zero);
}

// One output of each of some equal parts. Test data overflows dst on purpose, which is no error.
static void add_sample(struct error_sums *sums, const struct kernel_output *output,
                       const struct reference *reference) {
    const int64_t total = shape_count(&output->tensor->shape);
    const int64_t affordable = SAMPLED_TERMS / number_max(reference->terms, 1);
    const int64_t count =
        number_min(total, number_min(number_max(affordable, FEWEST_SAMPLED), MOST_SAMPLED));
    int64_t indices[MOST_SAMPLED] = {0};
    double values[MOST_SAMPLED];
    double errors[MOST_SAMPLED];
    for (int64_t i = 0; i < count; i++)
        indices[i] = total / count * i + number_min(i, total % count) +
                     random_below(0, (uint64_t)i, total / count);
    reference_elements(reference, count, indices, values, errors);
    const struct dtype_info *type = dtype_info(output->tensor->dtype);
    for (int64_t i = 0; i < count; i++) {
        const double exact = exact_value(output->epilogue, indices[i], values[i], errors[i]);
        if (exact >= type->lowest && exact <= type->highest)
            add_against_inputs(sums, output, indices[i], exact);
    }
}

void accuracy_of_inputs(const struct checker *checker, const struct tensor *output,
                        const struct layout *layout) {
    const struct trial *trial = checker->trial;
    const struct reference *reference =
        checker->references.at[signature_first_output(&trial->signature)];
    const struct kernel_output measured = {&reference->epilogue, output, layout};
    struct error_sums sums = {0};
    struct tensor exact = {0};
    // Such a reference follows the kernel's own results, and so has no exact value.
    if (trial->signature.reads_outputs == OUTPUTS_NARROW_BOUNDS)
        return;
    if (problem_has_user_data(trial->problem) && exact_output(reference, checker->path, &exact)) {
        for (int64_t i = 0; i < shape_count(&exact.shape); i++)
            add_against_inputs(&sums, &measured, i, ((const double *)exact.data)[i]);
    } else {
        add_sample(&sums, &measured, reference);
    }
    tensor_free(&exact);
    conclude(&sums, &checker->check->accuracy);
    name_sources(&trial->signature, trial->given, &checker->check->accuracy);
}

static void measure_against(const struct originals *originals, const struct trial *trial,
                            struct accuracy *accuracy) {
    const struct signature *signature = &trial->signature;
    const int place = signature_first_output(signature);
    const int weights = signature_find(signature, PORT_WEI, 0);
    const struct tensor *output = &trial->tensors[place];
    const struct quantizer quantizer =
        originals_quantizer(originals, signature, trial->limits, trial->tensors, place);
    const int64_t total = shape_count(&output->shape);
    const double *exact = originals->exact.data;
    struct error_sums sums = {0};
    pack_extract(trial->buffers[place].data, &trial->layouts[place], &trial->tensors[place]);
    for (int64_t start = 0; start < total; start += RUN_LENGTH) {
        const int64_t count = number_min(RUN_LENGTH, total - start);
        double got[RUN_LENGTH];
        dtype_load(output->dtype, output->data, start, 1, count, got);
        quantizer_restore(&quantizer, start, count, got);
        for (int64_t i = 0; i < count; i++)
            add_output(&sums, exact[start + i], got[i]);
    }
    conclude(&sums, accuracy);
    name_sources(&originals->signature, originals->given, accuracy);
    accuracy->is_of_originals = true;
    accuracy->is_narrowed =
        weights >= 0 &&
        originals_quantizer(originals, signature, trial->limits, trial->tensors, weights).highest <
            dtype_info(signature->at[weights].dtype)->highest;
}

// The kernel has passed by now, so a lack of memory only leaves the figures as they are.
void accuracy_of_originals(struct checker *checker) {
    struct trial *trial = checker->trial;
    struct originals *originals = data_folder_find_originals(trial->problem, &trial->signature);
    if (!originals)
        return;
    originals->problem.settings.reference = checker->path;
    references_free(&checker->references);
    if (data_folder_read_originals(originals, &(struct error){""}) &&
        originals_evaluate(originals)) {
        trial->originals = originals;
        if (checker_load(checker, PASS_MAIN, 0, 0) &&
            checker_execute(checker, 0, SCRUTINY_NO_VALUES))
            measure_against(originals, trial, &checker->check->accuracy);
        trial->originals = NULL;
        if (!trial->problem->settings.data[0])
            memset(trial->given, 0, (size_t)trial->signature.count * sizeof *trial->given);
    }
    originals_free(originals);
}
