// Which failures are named after a known library bug, and which limit is documented.
// The symptoms are stated, not provoked, so
// this covers kernels that the CPU at hand cannot run.
#include "support/testing.h"

#include "backend/onednn/deviations/deviations.h"
#include "backend/onednn/limits/limits.h"
#include "ref/operands.h"
#include "ref/reference.h"
#include "support/sample.h"

#define WITH_OPERAND "--matmul --dt=s8:s8:u8 --attr-post-ops=sub:f32:per_tensor 1x2:2x3"

// The entry that this failure of the case gets, or "".
static const char *entry_for_symptoms(const char *line, struct symptoms symptoms) {
    struct sample *sample = sample_new(line, PASS_MAIN);
    symptoms.problem = &sample->problem;
    const char *name = deviations_find(&symptoms);
    sample_free(sample);
    return name ? name : "";
}

static struct symptoms wrong_result(const struct device_info *device, const char *kernel,
                                    const char *diagnosis) {
    return (struct symptoms){NULL, device, kernel, STATUS_FAILED, "", diagnosis, "main", 1000};
}

static const char *entry_for(const char *line, const char *kernel, struct device_info device) {
    return entry_for_symptoms(line, wrong_result(&device, kernel, ""));
}

TEST(an_entry_needs_its_case_its_kernel_and_its_instruction_set) {
    const struct device_info wide = {.library_version = "3.13.4", .isa = "avx512_core_bf16"};
    const struct device_info capped = {.library_version = "3.13.4", .isa = "avx2_vnni"};
    assert_string_equal(entry_for(WITH_OPERAND, "brg_matmul:avx2_vnni", wide),
                        "avx2-vnni-operand-tail");
    assert_string_equal(entry_for("--conv --dir=FWD_I --dt=u8:s8:u8 --stag=axb "
                                  "--attr-post-ops=prelu:per_oc ic4ih14oc3kh1",
                                  "brgconv_1x1:avx2_vnni", wide),
                        "avx2-vnni-operand-tail");
    assert_string_equal(entry_for(WITH_OPERAND, "brg_matmul:avx2_vnni", capped), "");
    assert_string_equal(entry_for(WITH_OPERAND, "brg_matmul:avx2_vnni_2", wide), "");
    assert_string_equal(entry_for(WITH_OPERAND, "brg_matmul:avx512_core_vnni", wide), "");
    assert_string_equal(entry_for("--matmul --dt=s8:s8:u8 --attr-post-ops=sub:f32:common 1x2:2x3",
                                  "brg_matmul:avx2_vnni", wide),
                        "");
}

TEST(the_reference_gnorm_misreads_operands_only_without_space) {
    const struct device_info device = {.library_version = "3.13.4", .isa = "avx2"};
    static const char *const rows[][2] = {
        {"--gnorm --dir=FWD_I --attr-post-ops=add:f32:per_oc mb3g1ic4", "gnorm-without-space"},
        {"--gnorm --dir=FWD_I --attr-post-ops=add:f32:common mb3g1ic4", ""},
        {"--gnorm --dir=FWD_I --attr-post-ops=add:f32:per_oc mb3g1ic4iw2", ""},
    };
    for (int i = 0; i < COUNT_OF(rows); i++)
        assert_string_equal(entry_for(rows[i][0], "ref:any", device), rows[i][1]);
}

TEST(an_entry_covers_the_sizes_and_layouts_of_its_bug_and_not_their_neighbours) {
    const struct device_info device = {.library_version = "3.13.4", .isa = "avx512_core_vnni"};
#define SHIFTED "--conv --dir=FWD_D --attr-zero-points=src:common:3 "
#define COMPRESSED "--matmul --dt=f32:u8:f32 --attr-fpmath=strict:true --wtag=acbd "
    static const char *const rows[][3] = {
        {SHIFTED "--dt=s8:s8:f32 ic1iw5oc81kw2", "brg_conv_fwd:avx512_core",
         "brg-conv-second-compensation"},
        {SHIFTED "--dt=s8:s8:f32 ic1iw5oc49kw2", "brg_conv_fwd:avx512_core", ""},
        {SHIFTED "--dt=u8:s8:f32 ic1iw5oc81kw2", "brg_conv_fwd:avx512_core", ""},
        {"--reorder --ddt=u4 --dtag=acbd 2x2x2x1", "simple:any", "reorder-to-4-bits-one-column"},
        {"--reorder --ddt=u4 --dtag=acbd 2x2x2x2", "simple:any", ""},
        {COMPRESSED "1x3x2x2:1x3x2x5", "brg_matmul:avx2", "brg-odd-interleaved-rows"},
        {COMPRESSED "2x3x2x2:2x3x2x4", "brg_matmul:avx2", ""},
        {"--ip --dir=FWD_D --wtag=abx ic5iw3oc1", "brg_matmul:avx2", "ip-weights-in-other-order"},
        {"--ip --dir=FWD_D ic5iw3oc1", "brg_matmul:avx2", ""},
        {"--binary --ddt=s8 --stag=aBx8b:aBx8b --strides=::7x1 1x1:1x1", "jit:uni",
         "binary-int8-dst-layout"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++)
        assert_string_equal(entry_for(rows[i][0], rows[i][1], device), rows[i][2]);
}

TEST(a_softmax_that_cannot_be_generated_needs_avx512_and_a_padded_8_bit_dst) {
    const struct device_info device = {.library_version = "3.13.4", .isa = "avx512_core"};
    struct symptoms symptoms = {NULL,
                                &device,
                                "jit:avx512_core",
                                STATUS_FAILED,
                                "oneDNN returned runtime_error when asked to create the primitive",
                                "",
                                ""};
    assert_string_equal(entry_for_symptoms("--softmax --ddt=s8 --stag=aBx16b 2x17", symptoms),
                        "softmax-padded-axis-not-generated");
    assert_string_equal(entry_for_symptoms("--softmax --ddt=s8 --stag=aBx16b 2x16", symptoms), "");
    assert_string_equal(entry_for_symptoms("--softmax --ddt=bf16 --stag=aBx16b 2x17", symptoms),
                        "");
    symptoms.kernel = "jit:avx2";
    assert_string_equal(entry_for_symptoms("--softmax --ddt=s8 --stag=aBx8b 2x17", symptoms), "");
}

TEST(a_softmax_gradient_overruns_its_padding_only_with_types_of_two_sizes) {
    const struct device_info device = {.library_version = "3.13.4", .isa = "avx512_core"};
    const struct symptoms symptoms = wrong_result(&device, "ref:any", "out-of-bounds");
    assert_string_equal(
        entry_for_symptoms("--softmax --dir=BWD_D --sdt=bf16 --stag=aBx8b 2x17", symptoms),
        "softmax-gradient-padding-size");
    assert_string_equal(
        entry_for_symptoms("--softmax --dir=BWD_D --sdt=bf16 --stag=aBx8b 2x16", symptoms), "");
    assert_string_equal(entry_for_symptoms("--softmax --dir=BWD_D --stag=aBx8b 2x17", symptoms),
                        "");
}

TEST(attention_has_an_earlier_layout_only_after_an_earlier_case_and_with_a_size_of_1) {
    const struct device_info device = {.library_version = "3.13.4", .isa = "avx2"};
    struct symptoms symptoms = wrong_result(&device, "graph:unfused", "");
    const char *const narrow = "--sdpa --dir=BWD_D 1x4x8x1:1x4x1x80:1x4x80x2";
    assert_string_equal(entry_for_symptoms(narrow, symptoms), "");
    symptoms.reason = "it needs the earlier case that the reproducer has too";
    assert_string_equal(entry_for_symptoms(narrow, symptoms), "brg-permuted-batches");
    assert_string_equal(
        entry_for_symptoms("--sdpa --dir=BWD_D 1x4x8x2:1x4x2x80:1x4x80x2", symptoms), "");
}

TEST(a_failure_keeps_its_entry_in_a_later_version) {
    const struct device_info earlier = {.library_version = "3.11.1", .isa = "avx2"};
    const struct device_info later = {.library_version = "3.14.0", .isa = "avx2"};
    const char *line = "--matmul --attr-scales=dst:per_oc 8x8:8x8";
    assert_string_equal(entry_for(line, "ref:any", earlier), "matmul-dst-scale-mask");
    assert_string_equal(entry_for(line, "ref:any", later), "matmul-dst-scale-mask");
}

TEST(a_failure_in_a_version_without_the_bug_gets_no_entry) {
    const struct device_info earlier = {.library_version = "3.11.1", .isa = "avx512_core_vnni"};
    const struct device_info affected = {.library_version = "3.13.4", .isa = "avx512_core_vnni"};
    const char *line = "--deconv --dir=FWD_I --dt=s8:s8:s32 mb1ic1iw2oc1kw1sw3pw0";
    assert_string_equal(entry_for(line, "brgconv_strided", affected), "brg-strided-deconv-s8");
    assert_string_equal(entry_for(line, "brgconv_strided", earlier), "");
}

TEST(a_fixed_bug_is_named_only_in_the_versions_that_have_it) {
    static const char line[] = "--matmul --attr-post-ops=ge:f32:per_oc 2x4:4x3";
    static const char *const rows[][2] = {
        {"3.8.2", ""},  {"3.9.0", "comparison-tail-over-read"},
        {"3.13.0", ""}, {"3.12.1", "comparison-tail-over-read"},
        {"3.14.1", ""},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        struct device_info device = {.isa = "avx512_core"};
        text_copy(device.library_version, sizeof device.library_version, rows[i][0]);
        struct symptoms symptoms = wrong_result(&device, "brg_matmul:avx512_core", "over-read");
        symptoms.tensor = "post_op_0";
        assert_string_equal(entry_for_symptoms(line, symptoms), rows[i][1]);
        symptoms.tensor = "src";
        assert_string_equal(entry_for_symptoms(line, symptoms), "");
    }
}

TEST(an_imprecise_function_accounts_only_for_small_errors) {
    const struct device_info device = {.library_version = "3.0.0", .isa = "avx512_core"};
    struct symptoms symptoms = wrong_result(&device, "jit:avx512_core", "");
    struct wrong_element wrong = {.expected = 4.410433, .got = 4.410441};
    symptoms.wrong = &wrong;
    symptoms.wrong_count = 1;
    assert_string_equal(entry_for_symptoms("--eltwise --alg=gelu_erf 8x8", symptoms),
                        "gelu-erf-imprecise");
    assert_string_equal(entry_for_symptoms("--eltwise --alg=gelu_tanh 8x8", symptoms), "");
    wrong.got = 4.42;
    assert_string_equal(entry_for_symptoms("--eltwise --alg=gelu_erf 8x8", symptoms), "");
}

TEST(an_entry_needs_a_diagnosis_that_its_bug_can_cause) {
    const struct device_info device = {.library_version = "3.13.4", .isa = "avx2"};
    const char *line = "--reorder --attr-scales=dst:common:1.7 --attr-post-ops=sum:0.5 30x50";
    assert_string_equal(entry_for_symptoms(line, wrong_result(&device, "simple", "wrong-order")),
                        "reorder-sum-after-dst-scale");
    static const char *const others[] = {"unwritten", "out-of-bounds", "reduced-precision"};
    for (int i = 0; i < COUNT_OF(others); i++)
        assert_string_equal(entry_for_symptoms(line, wrong_result(&device, "simple", others[i])),
                            "");
}

TEST(an_entry_needs_the_wrong_values_where_its_bug_puts_them) {
    const struct device_info device = {.library_version = "3.13.4", .isa = "avx2", .threads = 2};
    const char *line = "--conv --dir=FWD_I --dt=u8:s8:u8 ic8ih16oc31oh8kh1sh2";
    struct wrong_element wrong = {{4, {1, 30, 0, 0}}};
    struct symptoms symptoms = wrong_result(&device, "jit_uni_int8_1x1:avx2", "nondeterministic");
    symptoms.wrong_count = 1;
    symptoms.wrong = &wrong;
    assert_string_equal(entry_for_symptoms(line, symptoms), "strided-1x1-int8-race");
    wrong.position.dims[3] = 7;
    assert_string_equal(entry_for_symptoms(line, symptoms), "");
}

TEST(a_recomputed_diagnosis_of_one_wrong_value_does_not_rule_out_an_entry) {
    const struct device_info device = {.library_version = "3.13.4", .isa = "avx512_core_vnni"};
    const char *line = "--deconv --dir=FWD_I --dt=s8:s8:f32 mb1ic6iw4oc15ow10kw1sw3pw0";
    const struct wrong_element wrong[] = {{{3, {0, 9, 8}}}, {{3, {0, 11, 8}}}};
    struct symptoms symptoms = wrong_result(&device, "brgconv_strided", "wrong-function");
    symptoms.wrong = wrong;
    symptoms.wrong_count = 1;
    assert_string_equal(entry_for_symptoms(line, symptoms), "brg-strided-deconv-s8");
    symptoms.wrong_count = 2;
    assert_string_equal(entry_for_symptoms(line, symptoms), "");
}

// A failure with one wrong value, and whether it must get the entry under test.
struct stated_failure {
    bool is_known;
    const char *line;
    struct wrong_element wrong;
    const char *kernel, *diagnosis, *version; // NULL for the usual one
};

static void assert_labels(const char *entry, const char *usual_kernel,
                          const struct stated_failure *failures, int count) {
    for (int i = 0; i < count; i++) {
        const struct stated_failure *failure = &failures[i];
        struct device_info device = {.isa = "avx512_core_amx"};
        text_copy(device.library_version, sizeof device.library_version,
                  failure->version ? failure->version : "3.13.4");
        struct symptoms symptoms =
            wrong_result(&device, failure->kernel ? failure->kernel : usual_kernel,
                         failure->diagnosis ? failure->diagnosis : "");
        symptoms.wrong_count = 1;
        symptoms.wrong = &failure->wrong;
        const char *found = entry_for_symptoms(failure->line, symptoms);
        if (strcmp(found, failure->is_known ? entry : "") != 0)
            fail_msg("row %d, %s, is called '%s'", i, failure->line, found);
    }
}

#define INT8_MATMUL "--matmul --dt=u8:s8:f32 "
#define PLAIN_INT8 INT8_MATMUL "--wtag=ab "
#define BF16_WEIGHTS "--dir=BWD_WB --dt=bf16 "
#define INT8_DECONV "--deconv --dir=FWD_I --dt=u8:s8:s32 "
#define F16_GRADIENT "--pool --dir=BWD_D --dt=f16 "

TEST(an_f16_pooling_gradient_is_known_to_be_wrong_only_where_windows_overlap) {
    // Two windows cover position 2 of an axis, and one covers position 1.
    const struct wrong_element one = {{4, {0, 0, 1, 1}}};
    const struct wrong_element two = {{4, {0, 0, 1, 2}}};
    const struct wrong_element four = {{4, {0, 0, 2, 2}}};
    const char *average = F16_GRADIENT "--tag=axb --alg=avg_p ic8ih9kh3sh2ph0";
    const char *maximum = F16_GRADIENT "--tag=axb --alg=max ic8ih9kh3sh2ph0";
    const struct stated_failure failures[] = {
        {true, average, two},
        {true, maximum, four},
        {true, F16_GRADIENT "--tag=aBx16b --attr-acc-mode=f32 ic8ih9kh3sh2ph0", four},
        {false, average, one},
        {false, maximum, two},
        {false, average, four, .kernel = "simple_nhwc:any"},
        {false, average, four, .diagnosis = "unwritten"},
        {false, F16_GRADIENT "--tag=axb ic8ih9kh3sh3ph0", four},
        {false, F16_GRADIENT "--tag=abx ic8ih9kh3sh2ph0", four},
        {false, F16_GRADIENT "--tag=axb --attr-acc-mode=relaxed ic8ih9kh3sh2ph0", four},
        {false, "--pool --dir=BWD_D --dt=bf16 --tag=axb ic8ih9kh3sh2ph0", four},
        {false, "--pool --dt=f16 --tag=axb ic8ih9kh3sh2ph0", four},
    };
    assert_labels("pool-gradient-summed-in-f16", "jit:avx10_1_512", failures, COUNT_OF(failures));
}

TEST(an_amx_matmul_is_known_to_be_wrong_only_where_it_pads_copied_weights) {
    const struct wrong_element late = {{2, {0, 32}}};
    const struct wrong_element late_3d = {{3, {0, 0, 32}}};
    const struct stated_failure failures[] = {
        {true, PLAIN_INT8 "17x65:65x33", late},
        {true, PLAIN_INT8 "52x87:87x40", late, .diagnosis = "nondeterministic"},
        {true, PLAIN_INT8 "17x136:136x33", late},
        {true, "--matmul --dt=u8:s8:f32 --strides=65x1:40x1: 17x65:65x33", late},
        {true, "--matmul --dt=s8:s8:u8 --wtag=abc 2x9x65:1x65x33", late_3d},
        {true, "--matmul --dt=u8:s8:f32 1x2x31x113:1x2x113x47", {{4, {0, 1, 29, 46}}}},
        {false, PLAIN_INT8 "17x65:65x33", {{2, {0, 31}}}},
        {false, PLAIN_INT8 "17x65:65x33", late, .kernel = "brg_matmul:avx10_1_512"},
        {false, PLAIN_INT8 "17x65:65x33", late, .diagnosis = "unwritten"},
        {false, PLAIN_INT8 "16x65:65x33", late},
        {false, PLAIN_INT8 "17x33:33x33", late},
        {false, PLAIN_INT8 "17x72:72x33", late},
        {false, PLAIN_INT8 "17x125:125x33", late},
        {false, PLAIN_INT8 "17x192:192x33", late},
        {false, PLAIN_INT8 "--stag=ba 17x65:65x33", late},
        {false, PLAIN_INT8 "--attr-zero-points=src:common:1 17x65:65x33", late},
        {false, PLAIN_INT8 "--stag=ab --dtag=ab --runtime_dims_masks=1:0 17x65:65x33", late},
        {false, "--matmul --dt=u8:s8:f32 17x65:65x33", late},
        {false, "--matmul --dt=u8:s8:f32 --wtag=ba 17x65:65x33", late},
        {false, "--matmul --dt=u8:s8:f32 --wtag=BA16a64b4a 17x65:65x33", late},
        {false, "--matmul --dt=u8:s8:f32 --strides=80x1:40x1: 17x65:65x33", late},
        {false, "--matmul --dt=bf16 --wtag=ab 17x65:65x33", late},
        {false, "--matmul --dt=s8:s8:u8 --wtag=abc 2x9x65:2x65x33", late_3d},
    };
    assert_labels("amx-matmul-weights-padding", "brg_matmul:avx10_1_512_amx", failures,
                  COUNT_OF(failures));
}

TEST(a_batch_of_single_rows_is_known_to_be_wrong_only_with_another_row_stride) {
    const struct wrong_element second = {{3, {1, 0, 0}}};
    const struct wrong_element second_4d = {{4, {0, 1, 0, 0}}};
    const char *line = INT8_MATMUL "--stag=acb 4x1x5:1x5x3";
    const struct stated_failure failures[] = {
        {true, line, second},
        {true, INT8_MATMUL "--stag=bac 4x1x5:1x5x3", second},
        {true, INT8_MATMUL "--strides=5x100x1:: 4x1x5:1x5x3", second},
        {true, INT8_MATMUL "--stag=acbd 2x4x1x5:1x1x5x3", second_4d},
        {true, INT8_MATMUL "--stag=acb --attr-zero-points=wei:common:3 4x1x5:1x5x3", second,
         .kernel = "brg_matmul:avx2_vnni"},
        {false, line, second, .kernel = "brg_matmul:avx2_vnni"},
        {false, line, {{3, {0, 0, 2}}}},
        {false, line, second, .diagnosis = "unwritten"},
        {false, INT8_MATMUL "4x1x5:1x5x3", second},
        {false, INT8_MATMUL "--stag=abc 4x1x5:1x5x3", second},
        {false, INT8_MATMUL "--stag=acb 4x2x5:1x5x3", second},
        {false, INT8_MATMUL "--stag=acb 4x1x5:4x5x3", second},
        {false, INT8_MATMUL "--stag=acbd 4x1x1x5:1x1x5x3", {{4, {1, 0, 0, 0}}}},
    };
    assert_labels("brg-single-row-stride", "brg_matmul:avx10_1_512_amx", failures,
                  COUNT_OF(failures));
}

TEST(raw_sums_of_4_bit_weights_are_known_only_without_post_processing) {
    const struct wrong_element first = {{2, {0, 0}}};
    const char *line = "--matmul --dt=s8:s4:f32 16x32:32x16";
    const struct stated_failure failures[] = {
        {true, line, first},
        {true, "--matmul --dt=u8:u4:f32 1x64:64x64", first},
        {false, line, first, .kernel = "brg_matmul:avx512_core_vnni"},
        {false, line, first, .version = "3.12.1"},
        {false, line, first, .diagnosis = "unwritten"},
        {false, "--matmul --dt=s8:s4:s32 16x32:32x16", first},
        {false, "--matmul --dt=s8:s8:f32 16x32:32x16", first},
        {false, "--matmul --dt=s8:s4:f32 --bia-dt=f32 16x32:32x16", first},
        {false, "--matmul --dt=s8:s4:f32 --attr-post-ops=relu 16x32:32x16", first},
        {false, "--matmul --dt=s8:s4:f32 --attr-scales=wei:common:2 16x32:32x16", first},
    };
    assert_labels("amx-4-bit-raw-sums", "brg_matmul:avx10_1_512_amx", failures, COUNT_OF(failures));
}

TEST(an_amx_weights_gradient_is_known_to_be_wrong_only_in_whole_blocks_with_dilation) {
    const struct wrong_element first = {{4, {0, 0, 0, 0}}};
    const char *line = "--conv " BF16_WEIGHTS "ic33ih3oc1kh2dh1";
    const char *grouped = "--conv " BF16_WEIGHTS "g2ic72ih3oc2kh2dh1";
    const char *transposed = "--deconv " BF16_WEIGHTS "ic40ih3oc33kh2dh1";
    const struct stated_failure failures[] = {
        {true, line, {{4, {0, 31, 1, 0}}}},
        {true, grouped, {{5, {1, 0, 31, 1, 0}}}},
        {true, transposed, {{4, {31, 39, 1, 0}}}, .kernel = "conv:any+jit:avx10_1_512_amx"},
        {true, "--conv " BF16_WEIGHTS "ic33ih3oc1kh1dh1", first},
        {false, line, {{4, {0, 32, 1, 0}}}},
        {false, grouped, {{5, {1, 0, 32, 1, 0}}}},
        {false, transposed, {{4, {32, 0, 1, 0}}}, .kernel = "conv:any+jit:avx10_1_512_amx"},
        {false, line, {{1, {0}}}},
        {false, line, first, .kernel = "brgconv_bwd_w:avx10_1_512_amx"},
        {false, line, first, .kernel = "jit:avx512_core"},
        {false, line, first, .diagnosis = "unwritten"},
        {false, "--conv " BF16_WEIGHTS "ic31ih3oc1kh2dh1", first},
        {false, "--conv " BF16_WEIGHTS "ic48ih3oc1kh2dh1", first},
        {false, "--conv " BF16_WEIGHTS "g2ic34ih3oc2kh2dh1", {{5, {0}}}},
        {false, "--conv " BF16_WEIGHTS "ic33ih3iw3oc1kh2kw2dh0dw1", first},
        {false, "--conv " BF16_WEIGHTS "ic33ih1oc1kh1dh1", first},
        {false, "--conv --dir=BWD_D --dt=bf16 ic33ih3oc1kh2dh1", first},
    };
    assert_labels("amx-dilated-weights-gradient", "jit:avx10_1_512_amx", failures,
                  COUNT_OF(failures));
}

TEST(an_amx_deconvolution_is_known_to_be_wrong_only_where_no_tap_lands) {
    const struct wrong_element zero_in_gap = {{4, {0, 0, 1, 2}}};
    const struct wrong_element other_in_gap = {{4, {0, 0, 1, 2}}, .got = 7};
    const char *line = INT8_DECONV "--attr-post-ops=linear:2:1 ic4ih2oc1oh3kh1sh2ph0";
    const char *one_row = "--deconv --dir=FWD_B --dt=bf16 ic4iw2oc1ow5kw2sw3pw0";
    const struct stated_failure failures[] = {
        {true, line, zero_in_gap},
        {true, one_row, {{3, {0, 0, 2}}}},
        {true, INT8_DECONV "--attr-zero-points=dst:common:3 ic4ih2oc1oh3kh1sh2ph0", zero_in_gap},
        {true, INT8_DECONV "--attr-post-ops=sum:2 ic4ih2oc1oh3kh1sh2ph0", other_in_gap},
        {false, line, other_in_gap},
        {false, line, {{4, {0, 0, 2, 2}}}},
        {false, one_row, {{3, {0, 0, 3}}}},
        {false, line, zero_in_gap,
         .kernel = "brg_deconv:avx512_core_vnni+brgconv_strided:avx512_core_vnni"},
        {false, line, zero_in_gap, .diagnosis = "nondeterministic"},
        {false, line, zero_in_gap, .version = "3.12.4"},
        {false, INT8_DECONV "ic4ih2oc1oh3kh1sh2ph0", zero_in_gap},
        {false, INT8_DECONV "--attr-post-ops=linear:2:1 ic4ih2oc1oh4kh2sh2ph0", zero_in_gap},
        {false, INT8_DECONV "--attr-post-ops=linear:2:1 ic4ih2iw2oc1oh3ow4kh1kw2sh2sw2ph0pw0",
         zero_in_gap},
    };
    assert_labels("amx-deconv-outputs-without-taps",
                  "brg_deconv:avx10_1_512_amx+brgconv_strided:avx10_1_512_amx", failures,
                  COUNT_OF(failures));
}

TEST(without_vnni_the_gradient_of_src_has_the_limits_of_its_own_factors) {
    struct sample *sample = sample_new("--conv --dir=BWD_D --dt=f32:s8:s8 ic2iw3oc2kw3", PASS_MAIN);
    const struct arithmetic limits =
        limits_of_arithmetic(&(struct device){0}, &sample->problem, "gemm");
    assert_true(limits.sums_pairs_in_16_bits && limits.halves_weights);
    sample_free(sample);
}

TEST(without_vnni_a_depthwise_post_op_halves_its_weights_after_an_s8_result) {
    struct sample *sample = sample_new(
        "--conv --dir=FWD_I --dt=u8:s8:s8 --attr-post-ops=dw:k3s1p1 ic8ih4oc8kh1", PASS_MAIN);
    assert_true(limits_of_arithmetic(&(struct device){0}, &sample->problem, "ref").halves_weights);
    sample_free(sample);
}

static bool may_sum_in_bf16(const char *line) {
    struct sample *sample = sample_new(line, PASS_MAIN);
    const bool may =
        limits_of_arithmetic(&(struct device){0}, &sample->problem, "jit").may_sum_in_bf16;
    sample_free(sample);
    return may;
}

// What the reference allows the average of these numbers, as half the width of its interval.
static double allowance_of_average(const char *numbers, bool sums_in_bf16) {
    struct sample *sample = sample_new("--pool --dt=bf16 --alg=avg_p mb1ic1iw4kw4", PASS_MAIN);
    sample_set(sample, "src", numbers);
    const struct operands operands = {&sample->problem, &sample->signature, sample->tensors,
                                      .sums_in_bf16 = sums_in_bf16};
    double value = 0;
    double error = 0;
    assert_true(references_build(&operands, &sample->references));
    const struct reference *reference =
        sample->references.at[signature_first_output(&sample->signature)];
    reference->type->element(reference->core, 0, &value, &error);
    sample_free(sample);
    return error;
}

TEST(only_an_average_from_bf16_to_bf16_has_the_documented_accumulator) {
    assert_true(may_sum_in_bf16("--pool --dt=bf16 --alg=avg_p ic1iw4kw2"));
    assert_true(may_sum_in_bf16("--pool --dir=BWD_D --dt=bf16 --alg=avg_np ic1iw4kw2"));
    assert_false(may_sum_in_bf16("--pool --dir=BWD_D --dt=bf16 --alg=max ic1iw4kw2"));
    assert_false(may_sum_in_bf16("--pool --dir=BWD_D --dt=f16 --alg=avg_p ic1iw4kw2"));
    assert_false(may_sum_in_bf16("--pool --dt=bf16:f32 --alg=avg_p ic1iw4kw2"));
    // Three additions are rounded, unless every partial sum fits in bf16.
    assert_exactly(allowance_of_average("255 1 1 1", true), 3 * 258 * 0x1p-8 / 4);
    assert_exactly(allowance_of_average("255 1 1 1", false), 0);
    assert_exactly(allowance_of_average("60 1 1 1", true), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_entry_needs_its_case_its_kernel_and_its_instruction_set),
        cmocka_unit_test(the_reference_gnorm_misreads_operands_only_without_space),
        cmocka_unit_test(an_entry_covers_the_sizes_and_layouts_of_its_bug_and_not_their_neighbours),
        cmocka_unit_test(a_softmax_that_cannot_be_generated_needs_avx512_and_a_padded_8_bit_dst),
        cmocka_unit_test(a_softmax_gradient_overruns_its_padding_only_with_types_of_two_sizes),
        cmocka_unit_test(
            attention_has_an_earlier_layout_only_after_an_earlier_case_and_with_a_size_of_1),
        cmocka_unit_test(a_failure_keeps_its_entry_in_a_later_version),
        cmocka_unit_test(a_failure_in_a_version_without_the_bug_gets_no_entry),
        cmocka_unit_test(a_fixed_bug_is_named_only_in_the_versions_that_have_it),
        cmocka_unit_test(an_imprecise_function_accounts_only_for_small_errors),
        cmocka_unit_test(an_entry_needs_a_diagnosis_that_its_bug_can_cause),
        cmocka_unit_test(an_entry_needs_the_wrong_values_where_its_bug_puts_them),
        cmocka_unit_test(a_recomputed_diagnosis_of_one_wrong_value_does_not_rule_out_an_entry),
        cmocka_unit_test(an_f16_pooling_gradient_is_known_to_be_wrong_only_where_windows_overlap),
        cmocka_unit_test(an_amx_matmul_is_known_to_be_wrong_only_where_it_pads_copied_weights),
        cmocka_unit_test(a_batch_of_single_rows_is_known_to_be_wrong_only_with_another_row_stride),
        cmocka_unit_test(raw_sums_of_4_bit_weights_are_known_only_without_post_processing),
        cmocka_unit_test(
            an_amx_weights_gradient_is_known_to_be_wrong_only_in_whole_blocks_with_dilation),
        cmocka_unit_test(an_amx_deconvolution_is_known_to_be_wrong_only_where_no_tap_lands),
        cmocka_unit_test(without_vnni_the_gradient_of_src_has_the_limits_of_its_own_factors),
        cmocka_unit_test(without_vnni_a_depthwise_post_op_halves_its_weights_after_an_s8_result),
        cmocka_unit_test(only_an_average_from_bf16_to_bf16_has_the_documented_accumulator),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
