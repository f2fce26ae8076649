// The judge's shortcuts, held to the scalar code: the same wrong outputs, and the same statistics.
#include <omp.h>

#include "base/memory.h"
#include "base/random.h"
#include "check/judge.h"
#include "support/random_case.h"
#include "support/sample.h"
#include "support/testing.h"
#include "tensor/pack.h"

enum kernel {
    KERNEL_EXACT,  // rounds correctly
    KERNEL_SLOPPY, // gives either end of the interval now and then
    KERNEL_WRONG,  // and in a few places the value just past an end
    KERNEL_COUNT
};

static double just_past(enum dtype dtype, double end, double sign) {
    double step = interval_spacing(dtype, end) / 2;
    // Toward zero from a power of two, the next value is only half as far.
    if (dtype_round_one(dtype, end + sign * step) != end + sign * step)
        step *= 2;
    return end + sign * step;
}

static void imitate(const struct allowed_range *allowed, enum kernel kernel, struct tensor *dst) {
    for (int64_t i = 0; i < shape_count(&dst->shape); i++) {
        const double sign = random_below(1, (uint64_t)i, 2) ? 1 : -1;
        const double end = sign > 0 ? allowed[i].high : allowed[i].low;
        const int64_t lot = random_below(2, (uint64_t)i, 1500);
        const bool strays = allowed[i].judged && isfinite(end) && kernel != KERNEL_EXACT;
        const double value = strays && kernel == KERNEL_WRONG && lot == 0
                                 ? just_past(dst->dtype, end, sign)
                             : strays && lot == 1 ? end
                                                  : allowed[i].value;
        tensor_set(dst, i, isnan(value) && dtype_is_integer(dst->dtype) ? 0 : value);
    }
}

static bool are_alike(const struct judgement *fast, const struct judgement *scalar) {
    const struct tally *a = &fast->tally;
    const struct tally *b = &scalar->tally;
    return !fast->distrusted_fast_path && a->total == b->total && a->errors == b->errors &&
           a->unjudged == b->unjudged && a->trivial == b->trivial && a->least == b->least &&
           a->most == b->most &&
           fabs(a->error_share - b->error_share) <= 1e-5 * b->error_share + 1e-8 &&
           (!b->errors || memcmp(fast->wrong, scalar->wrong, (size_t)b->total) == 0);
}

struct description {
    char text[160];
};

static struct description describe(const struct judgement *judgement) {
    const struct tally *tally = &judgement->tally;
    struct description description;
    text_format(description.text, sizeof description.text,
                "%lld wrong, %lld unjudged, %lld trivial, from %g to %g, a share of %g%s",
                (long long)tally->errors, (long long)tally->unjudged, (long long)tally->trivial,
                tally->least, tally->most, tally->error_share,
                judgement->distrusted_fast_path ? ", distrusted" : "");
    return description;
}

// Returns the number of wrong outputs that both paths have found.
static int64_t assert_judged_alike(const char *line, enum pass pass, int64_t most) {
    struct sample *sample = sample_new(line, pass);
    const char *name = signature_output(&sample->signature)->name;
    struct tensor *dst = sample_tensor(sample, name);
    const int64_t total = shape_count(&dst->shape);
    if (total > most || sample->signature.reads_outputs) {
        sample_free(sample);
        return 0;
    }
    const struct reference *reference = sample_reference(sample, name);
    struct allowed_range *allowed = memory_new((size_t)total + 1, sizeof *allowed);
    int64_t errors = 0;
    for (int64_t i = 0; i < total; i++)
        allowed[i] = reference_expect(reference, i);
    for (int kernel = 0; kernel < KERNEL_COUNT; kernel++) {
        struct judgement fast = {0};
        struct judgement scalar = {0};
        imitate(allowed, (enum kernel)kernel, dst);
        judge_output(reference, dst, 0, REFERENCE_FAST, &fast);
        judge_output(reference, dst, 0, REFERENCE_SCALAR, &scalar);
        if (!are_alike(&fast, &scalar))
            fail_msg("%s, pass %d, kernel %d: %s, but %s", line, pass, kernel, describe(&fast).text,
                     describe(&scalar).text);
        errors += scalar.tally.errors;
        judge_free(&fast);
        judge_free(&scalar);
    }
    free(allowed);
    sample_free(sample);
    return errors;
}

TEST(one_operation_in_each_type) {
    const char *const operations[] = {"add", "sub", "mul", "div", "max", "min", "ge", "ne"};
    const char *const types[] = {"f32:f32 --ddt=f32",    "f32:f32 --ddt=bf16", "f32:f16 --ddt=f16",
                                 "bf16:bf16 --ddt=bf16", "f32:f32 --ddt=s8",   "u8:s8 --ddt=u8"};
    for (int i = 0; i < COUNT_OF(operations) * COUNT_OF(types); i++) {
        char line[128];
        text_format(line, sizeof line, "--binary --alg=%s --sdt=%s 9x777:%dx777",
                    operations[i / COUNT_OF(types)], types[i % COUNT_OF(types)], i % 5 ? 9 : 1);
        int64_t errors = 0;
        for (int pass = PASS_MAIN; pass <= PASS_TIES; pass++)
            errors += assert_judged_alike(line, (enum pass)pass, INT64_MAX);
        assert_true(errors > 0);
    }
}

// 1 + 2^-8 + 2^-30 is above a tie of bf16, and its rounding to f32 is on it.
TEST(a_result_that_is_rounded_twice_has_an_error_share) {
    struct sample *sample = sample_new("--binary --sdt=f32:f32 --ddt=bf16 600:600", PASS_MAIN);
    for (int64_t i = 0; i < 600; i++) {
        tensor_set(sample_tensor(sample, "src"), i, 1 + 0x1p-8);
        tensor_set(sample_tensor(sample, "src1"), i, 0x1p-30);
        tensor_set(sample_tensor(sample, "dst"), i, 1);
    }
    struct judgement judgement = {0};
    judge_output(sample_reference(sample, "dst"), sample_tensor(sample, "dst"), 0, REFERENCE_FAST,
                 &judgement);
    assert_int_equal(judgement.tally.errors, 0);
    assert_true(fabs(judgement.tally.error_share - 0x1p-7) < 1e-4);
    judge_free(&judgement);
    sample_free(sample);
}

TEST(functions_of_few_values) {
    const char *const lines[] = {
        "--eltwise --dt=bf16 --alg=gelu_erf 263000",
        "--eltwise --dt=s8 --alg=linear --alpha=0.37 --beta=2 30000",
        "--eltwise --dt=f8_e4m3 --alg=tanh --attr-post-ops=log 30000",
        "--reorder --sdt=u8 --ddt=f32 --attr-scales=src:common:0.3+dst:common:7 30000"};
    for (int i = 0; i < COUNT_OF(lines); i++)
        assert_true(assert_judged_alike(lines[i], PASS_MIRRORED, INT64_MAX) > 0);
}

TEST(random_cases) {
    const char *const ops[] = {"eltwise", "binary", "reorder", "sum", "concat", "prelu", "pool"};
    for (int op = 0; op < COUNT_OF(ops); op++) {
        int64_t errors = 0;
        for (uint64_t seed = 0; seed < 80; seed++) {
            struct text line = {0};
            random_case(seed, ops[op], &line);
            // On exact data elu's bound ends on ties, where the fast path's narrower one shows.
            const uint64_t pass = seed % (strstr(line.data, "=elu") ? PASS_EXACT : PASS_EDGES);
            errors += assert_judged_alike(line.data, (enum pass)pass, 12000);
            text_free(&line);
        }
        assert_true(errors > 0);
    }
}

static void assert_judged_in_slabs(const char *line, const char *order) {
    struct sample *sample = sample_new(line, PASS_MAIN);
    const struct reference *reference = sample_reference(sample, "dst");
    struct tensor *dst = sample_tensor(sample, "dst");
    struct tag tag;
    text_copy(tag.text, sizeof tag.text, order);
    const struct layout layout = layout_plain(dst->dtype, &dst->shape, &tag);
    const int64_t total = shape_count(&dst->shape);
    struct judgement judgement = {0};
    pack_tensor(sample_tensor(sample, "src"), &layout, dst->data);
    assert_true(judge_buffer_is_right(reference, dst, &layout, 0, true, &judgement));
    assert_int_equal(judgement.tally.total, total);
    const int64_t places[] = {0, total / 2, total / 3, total - 1};
    for (int i = 0; i < COUNT_OF(places); i++) {
        const int64_t offset = layout_offset(&layout, places[i]);
        const double right = tensor_get(dst, offset);
        tensor_set(dst, offset, -right);
        assert_false(judge_buffer_is_right(reference, dst, &layout, 0, true, &judgement));
        assert_int_equal(judgement.tally.errors, 1);
        assert_true(judgement.wrong[places[i]]);
        tensor_set(dst, offset, right);
    }
    judge_free(&judgement);
    sample_free(sample);
}

// A pooling window of one tap copies, and its planes come in groups that lie across images.
TEST(a_transposed_output_is_judged_in_slabs) {
    const int threads = omp_get_max_threads();
    omp_set_num_threads(2);
    assert_judged_in_slabs("--reorder 9x19x61x59", "acdb");
    assert_judged_in_slabs("--reorder 555x601", "ba");
    assert_judged_in_slabs("--pool --dir=FWD_I mb5ic19ih61oh61kh1ph0", "acdb");
    omp_set_num_threads(threads);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_operation_in_each_type),
        cmocka_unit_test(a_result_that_is_rounded_twice_has_an_error_share),
        cmocka_unit_test(functions_of_few_values),
        cmocka_unit_test(random_cases),
        cmocka_unit_test(a_transposed_output_is_judged_in_slabs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
