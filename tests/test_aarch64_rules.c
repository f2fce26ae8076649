// The known bugs and the limits of oneDNN on AArch64. Failures and refusals are stated, not
// provoked.
#include "support/testing.h"

#include "backend/onednn/deviations/deviations.h"
#include "backend/onednn/limits/limits.h"
#include "support/sample.h"

struct failure {
    const char *line, *isa, *kernel, *diagnosis, *data;
    double expected, got;
    const char *entry; // that it must get, or ""
};

static const char *entry_for(const struct failure *failure, const char *version) {
    struct sample *sample = sample_new(failure->line, PASS_MAIN);
    struct device_info device = {0};
    text_copy(device.library_version, sizeof device.library_version, version);
    text_copy(device.isa, sizeof device.isa, failure->isa);
    const struct wrong_element element = {.expected = failure->expected, .got = failure->got};
    const struct wrong_element wrong[] = {element, element};
    const char *name = deviations_find(
        &(struct symptoms){&sample->problem, &device, failure->kernel, STATUS_FAILED, "",
                           failure->diagnosis, failure->data, 1000, COUNT_OF(wrong), wrong});
    sample_free(sample);
    return name ? name : "";
}

#define POINTWISE "--conv --stag=aBx8b mb1ic8ih5oc8kh1"
#define SOFTMAX "--softmax --ddt=u8 --attr-scales=src:common:250 4x24"
#define ELU "--eltwise --dir=BWD_D --alg=elu --alpha=0.5 64"
#define LOG "--matmul --attr-post-ops=log 8x8:8x8"
#define BF16 "--eltwise --dt=bf16 --alg=tanh 64"
#define BINARY "--binary --ddt=s8 --stag=abx:abx --dtag=axb 2x3x8:2x3x8"

// After each bug come failures that lack one of its conditions.
static const struct failure failures[] = {
    {POINTWISE, "sve_512", "jit_1x1:sve_256", "over-read", "main", 0, 0,
     "sve-kernel-on-longer-vectors"},
    {POINTWISE, "sve_256", "jit_1x1:sve_256", "over-read", "main", 0, 0, ""},
    {POINTWISE, "sve_512", "jit_1x1:sve_512", "out-of-bounds", "main", 0, 0, ""},
    {POINTWISE, "sve_512", "jit_1x1:sve_256", "unwritten", "main", 1, 0, ""},
    {SOFTMAX, "sve_256", "jit:sve_256", "reduced-precision", "main", 128, 127,
     "sve-softmax-u8-limit"},
    {SOFTMAX, "sve_256", "jit:sve_256", "", "main", 200, 199, ""},
    {SOFTMAX, "sve_256", "jit:asimd", "", "main", 200, 127, ""},
    {ELU, "sve_128", "jit:sve", "function-range", "edges", 2, 1, "sve-elu-gradient-near-zero"},
    {ELU, "sve_128", "jit:sve", "function-range", "edges", 2, 0, ""},
    {ELU, "sve_128", "jit:sve", "", "main", 2, 1, ""},
    {LOG, "sve_256", "brg:sve_256", "function-range", "edges", 88.72284, 88.37627,
     "sve-log-of-largest-values"},
    {LOG, "sve_256", "brg:sve_256", "function-range", "edges", 3, 2, ""},
    {LOG, "avx2", "brg_matmul:avx2", "function-range", "edges", 88.72284, 88.37627, ""},
    {BF16, "advanced_simd", "jit:asimd", "rounding-mode", "main", 1, 0.99609375,
     "asimd-bf16-truncated"},
    {BF16, "advanced_simd", "jit:asimd", "rounding-mode", "main", 0.99609375, 1, ""},
    {BF16, "advanced_simd", "jit:asimd", "", "main", 1, 0.5, ""},
    {"--eltwise --dt=bf16 64", "sve_256", "jit:sve", "function-range", "edges", 2e38, 0,
     "bf16-relu-as-f16"},
    {"--eltwise --dt=bf16 64", "sve_256", "jit:sve", "function-range", "edges", 2e30, 0, ""},
    // A kernel of the same name is another one there, but portable code has the same bugs.
    {BINARY, "avx2", "jit:uni", "", "main", 1, 2, "binary-int8-dst-layout"},
    {BINARY, "sve_256", "jit:uni", "", "main", 1, 2, ""},
    {"--matmul --attr-scales=dst:per_oc 8x8:8x8", "sve_256", "gemm:jit", "", "main", 1, 2,
     "matmul-dst-scale-mask"},
};

TEST(an_entry_needs_its_architecture_and_its_symptoms) {
    for (const struct failure *failure = failures; failure < failures + COUNT_OF(failures);
         failure++) {
        if (strcmp(entry_for(failure, "3.12.1"), failure->entry) != 0)
            fail_msg("row %d is called '%s'", (int)(failure - failures),
                     entry_for(failure, "3.12.1"));
    }
}

TEST(a_fixed_bug_names_no_later_failure) {
    struct failure relu = {
        "--eltwise --alg=relu --alpha=2 64", "advanced_simd", "jit:asimd", "", "main", 1, 2};
    assert_string_equal(entry_for(&relu, "3.12.1"), "asimd-relu-slope-above-one");
    assert_string_equal(entry_for(&relu, "3.13.0"), "");
    relu.line = "--eltwise --alg=relu --alpha=1 64";
    assert_string_equal(entry_for(&relu, "3.12.1"), "");
}

static bool takes_f32_bias(UNUSED struct device *device, const struct problem *control,
                           UNUSED struct outcome *outcome) {
    return control->bias_dtype == DTYPE_F32;
}

TEST(a_refusal_is_explained_only_on_the_architecture_that_has_the_limit) {
    static const char *const rows[][2] = {
        {"--bnorm --dt=bf16 ic8ih4",
         "bnorm trains in bf16 only in a build with the Arm Compute Library"},
        {"--rnn --cfg=bf16 --prop=BWD_DW --alg=VANILLA_GRU l1t3mb5sic4", "trains in bf16 only"},
        {"--rnn --cfg=u8u8u8f32 --alg=VANILLA_GRU l1t3mb5sic4", "no int8 RNN on AArch64"},
        {"--deconv --dir=FWD_I --dt=u8:s8:f32 --bia-dt=s32 ic8ih5oc8kh3", "a bias of s32"},
        {"--bnorm --dir=FWD_I --dt=bf16 ic8ih4", NULL},
        {"--bnorm ic8ih4", NULL},
        {"--rnn --cfg=bf16 --alg=VANILLA_GRU l1t3mb5sic4", NULL},
    };
    static const struct environment environment;
    struct device_info info;
    // Under this limit the library trains in no 16-bit type, as on AArch64.
    setenv("ONEDNN_MAX_CPU_ISA", "sse41", 1);
    struct device *device = device_open(&environment, &info, &(struct error){""});
    assert_non_null(device);
    device->features.bf16 = true;
    for (int i = 0; i < 2 * COUNT_OF(rows); i++) {
        struct sample *sample = sample_new(rows[i / 2][0], PASS_MAIN);
        struct outcome outcome = {.status = STATUS_UNIMPLEMENTED};
        const char *reason = i % 2 ? rows[i / 2][1] : NULL;
        device->isa_name = i % 2 ? "sve_256" : "avx512_core";
        limits_explain(device, &sample->problem, &sample->signature, takes_f32_bias, &outcome);
        assert_int_equal(outcome.status, reason ? STATUS_SKIPPED : STATUS_UNIMPLEMENTED);
        assert_contains(outcome.reason, reason ? reason : "");
        sample_free(sample);
    }
    device_close(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_entry_needs_its_architecture_and_its_symptoms),
        cmocka_unit_test(a_fixed_bug_names_no_later_failure),
        cmocka_unit_test(a_refusal_is_explained_only_on_the_architecture_that_has_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
