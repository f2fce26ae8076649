// The fast paths of the element-wise ops and of post-ops, held to the scalar code at every output.
#include "base/number.h"
#include "base/random.h"
#include "check/judge.h"
#include "data/fill.h"
#include "support/random_case.h"
#include "support/sample.h"
#include "support/testing.h"
#include "tensor/pack.h"

static const char *const functions[] = {
    "abs",         "clip",      "clip_v2",      "elu",      "exp",      "gelu_erf", "gelu_tanh",
    "hardsigmoid", "hardswish", "linear",       "log",      "logistic", "mish",     "pow",
    "relu",        "soft_relu", "sqrt",         "square",   "swish",    "tanh",     "clip_v2_dst",
    "elu_dst",     "exp_dst",   "logistic_dst", "relu_dst", "sqrt_dst", "tanh_dst"};

struct survey {
    const struct reference *reference;
    bool has_one_step;
    int64_t visits, differences;
};

// The fast path may only ask for more than the scalar code, and by no more than `tolerance`.
static bool lies_just_inside(double low, double high, double outer_low, double outer_high,
                             double tolerance) {
    return low >= outer_low && high <= outer_high && low - outer_low <= tolerance &&
           outer_high - high <= tolerance;
}

static bool core_agrees(const struct reference *reference, int64_t index, double value,
                        double error) {
    double exact = 0;
    double allowed = 0;
    reference->type->element(reference->core, index, &exact, &allowed);
    if (!isfinite(exact) || !isfinite(allowed))
        return !isfinite(value) || !isfinite(error);
    if (!reference->type->is_derivative)
        return value == exact && error == allowed;
    return lies_just_inside(value - error, value + error, exact - allowed, exact + allowed,
                            allowed * 1e-6);
}

static void survey_run(void *context, int64_t start, int64_t count, const double *values,
                       const double *errors) {
    struct survey *survey = context;
    const struct epilogue *epilogue = &survey->reference->epilogue;
    struct intervals fast;
    struct intervals one;
    int64_t differences = !interval_run_fast(epilogue, start, count, values, errors, &fast);
    for (int64_t i = 0; i < count; i++) {
        interval_run(epilogue, start + i, 1, &values[i], &errors[i], &one);
        // A later step may cut an interval down to a sliver of its width.
        const double tolerance =
            (one.high[0] - one.low[0]) * 1e-6 + (survey->has_one_step ? 0 : 1e-10);
        differences +=
            !core_agrees(survey->reference, start + i, values[i], errors[i]) ||
            (fast.unjudged[i] == 0) != (one.unjudged[0] == 0) ||
            (one.unjudged[0] == 0 &&
             (survey->has_one_step
                  ? !lies_just_inside(fast.low[i], fast.high[i], one.low[0], one.high[0], tolerance)
                  : !(fabs(fast.low[i] - one.low[0]) <= tolerance &&
                      fabs(fast.high[i] - one.high[0]) <= tolerance)));
    }
#pragma omp atomic
    survey->visits += count;
#pragma omp atomic
    survey->differences += differences;
}

// Returns the number of elements of the last output.
static int64_t assert_paths_agree(const char *line, enum pass pass) {
    struct sample *sample = sample_new(line, pass);
    int64_t visits = 0;
    for (int place = 0; place < sample->signature.count; place++) {
        const struct argument *output = &sample->signature.at[place];
        const int64_t total = shape_count(&output->shape);
        if (!output->is_output || argument_is_side_output(output) || total > 20000)
            continue;
        struct survey survey = {sample_reference(sample, output->name)};
        survey.has_one_step = survey.reference->epilogue.count <= 1;
        assert_non_null(survey.reference->type->fast_path);
        reference_evaluate(survey.reference, REFERENCE_FAST, survey_run, &survey);
        if (survey.visits != total || survey.differences)
            fail_msg("%s: the paths differ at %lld outputs", line, (long long)survey.differences);
        visits = survey.visits;
    }
    sample_free(sample);
    return visits;
}

TEST(every_function_and_derivative) {
    const char *const forms[] = {
        "--dir=FWD_D --alpha=0.37 --beta=1.5", "--dir=BWD_D --alpha=0.37 --beta=1.5",
        "--dir=FWD_D --dt=bf16 --alpha=-2 --beta=-1", "--dir=BWD_D --dt=f16 --alpha=1 --beta=3"};
    for (int i = 0; i < COUNT_OF(functions); i++) {
        for (int form = 0; form < COUNT_OF(forms); form++) {
            char line[128];
            text_format(line, sizeof line, "--eltwise --alg=%s %s 3x347", functions[i],
                        forms[form]);
            assert_int_equal(assert_paths_agree(line, PASS_MAIN), 1041);
            assert_int_equal(assert_paths_agree(line, PASS_MIRRORED), 1041);
        }
    }
}

TEST(post_ops_on_intervals) {
    const char *const post_ops[] = {"elu:0.5",
                                    "exp",
                                    "gelu_erf",
                                    "gelu_tanh",
                                    "hardswish:0.2:0.5",
                                    "log",
                                    "logistic",
                                    "mish",
                                    "pow:0.5:-2",
                                    "round",
                                    "soft_relu:2",
                                    "swish:1",
                                    "tanh+linear:2:1+gelu_erf",
                                    "ge:f32:per_oc",
                                    "max:s32:per_tensor",
                                    "min:bf16+square"};
    for (int i = 0; i < COUNT_OF(post_ops); i++) {
        char line[128];
        text_format(line, sizeof line, "--binary --attr-post-ops=%s 7x9x17:1x9x1", post_ops[i]);
        assert_int_equal(assert_paths_agree(line, PASS_MAIN), 1071);
    }
}

TEST(random_cases) {
    const char *const ops[] = {"eltwise", "binary", "reorder", "sum", "concat", "shuffle", "prelu"};
    for (int op = 0; op < COUNT_OF(ops); op++) {
        int64_t outputs = 0;
        for (uint64_t seed = 0; seed < 60; seed++) {
            struct text line = {0};
            random_case(seed, ops[op], &line);
            outputs += assert_paths_agree(line.data, seed % 3 ? PASS_MAIN : PASS_EXACT);
            text_free(&line);
        }
        assert_true(outputs > 1000);
    }
}

TEST(gradients_of_shared_slopes) {
    assert_int_equal(assert_paths_agree("--prelu --dir=BWD_DW 5x23x601:1x1x601", PASS_MAIN), 601);
    assert_int_equal(assert_paths_agree("--prelu --dir=BWD_DW 3x347:3x347", PASS_MAIN), 1041);
}

// Each axis of the small tensor has 1 element, all of them, or one for each group.
TEST(runs_of_a_broadcast) {
    for (uint64_t key = 0; key < 500; key++) {
        struct shape small = {0};
        struct shape large = {0};
        for (uint64_t axis = 0; axis < 4; axis++) {
            const int64_t size =
                random_below(key, axis, 2) ? 1 : 1 + random_below(key, 4 + axis, 5);
            const int64_t repeat =
                random_below(key, 8 + axis, 2) ? 1 : 1 + random_below(key, 12 + axis, 9);
            shape_append(&small, size);
            shape_append(&large, size * repeat);
        }
        struct tensor tensor;
        assert_true(tensor_create(&tensor, DTYPE_F32, &small));
        for (int64_t i = 0; i < shape_count(&small); i++)
            tensor_set(&tensor, i, (double)i);
        const struct broadcast broadcast = broadcast_over(&tensor, &small, &large);
        const int64_t start = random_below(key, 16, shape_count(&large));
        const int64_t count = number_min(2 * (int64_t)RUN_LENGTH, shape_count(&large) - start);
        double values[2 * RUN_LENGTH];
        broadcast_load(&broadcast, start, count, values);
        for (int64_t i = 0; i < count; i++)
            assert_exactly(values[i], broadcast_get(&broadcast, start + i));
        tensor_free(&tensor);
    }
}

TEST(periods_of_a_list) {
    const double list[] = {1, -2, 3, -4, 5, -6, 7};
    const int strides[] = {1, 2, 3, 777};
    for (int which = 0; which < COUNT_OF(strides); which++) {
        const struct fill_rule rule = {.kind = FILL_LIST,
                                       .list = list,
                                       .list_count = COUNT_OF(list),
                                       .stride = strides[which],
                                       .offset = 5};
        struct tensor tensor;
        assert_true(tensor_create(&tensor, DTYPE_BF16, &(struct shape){1, {30011}}));
        fill_tensor(&tensor, &rule);
        for (int64_t i = 0; i < shape_count(&tensor.shape); i++)
            assert_exactly(tensor_get(&tensor, i), list[fill_place_in_list(&rule, i)]);
        tensor_free(&tensor);
    }
}

// The last passes judge a sample of a large output, which they read where the kernel left it.
TEST(sample_of_a_transposed_output) {
    struct sample *sample = sample_new("--reorder 3x32x9x9", PASS_TIES);
    const struct reference *reference = sample_reference(sample, "dst");
    struct tensor *dst = sample_tensor(sample, "dst");
    const struct layout layout = layout_plain(DTYPE_F32, &dst->shape, &(struct tag){"acdb"});
    pack_tensor(sample_tensor(sample, "src"), &layout, dst->data);
    assert_false(layout_is_own(&layout));
    assert_true(judge_sample_is_right(reference, dst, &layout));
    assert_false(judge_sample_is_right(reference, dst, NULL));
    tensor_set(dst, layout_offset(&layout, 1), 0.3);
    assert_false(judge_sample_is_right(reference, dst, &layout));
    sample_free(sample);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_function_and_derivative),
        cmocka_unit_test(post_ops_on_intervals),
        cmocka_unit_test(random_cases),
        cmocka_unit_test(gradients_of_shared_slopes),
        cmocka_unit_test(runs_of_a_broadcast),
        cmocka_unit_test(periods_of_a_list),
        cmocka_unit_test(sample_of_a_transposed_output),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
