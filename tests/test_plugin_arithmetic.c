// Declared arithmetic: what a plug-in may do with a declaration, and must not do without one.
#include "support/brief.h"
#include "support/testing.h"

#include "support/tool.h"

#define PRODUCTS                                                                                   \
    "--matmul 4x2:2x9 5x17:17x9 1x4099:4099x8 --dt=f16 4x3:3x9 2x4099:4099x8 "                     \
    "--dt=bf16 --bia-dt=f32 4x600:600x8 "                                                          \
    "--dt=f32 --attr-scales=src:common:0.3+wei:per_oc --attr-post-ops=tanh 4x200:200x8 "           \
    "--conv --dir=FWD_I ic16ih5oc4kh3ph1 "
#define ROWS                                                                                       \
    "--reduction --alg=sum,mean 8x5:8x1 --sdt=f16 --ddt=f32 4x300:4x1 "                            \
    "--lnorm --dir=FWD_I 8x16 6x768 --flags=M --dt=f16 6x200 --softmax 8x10 6x1000 "
#define POOLING "--pool --dir=FWD_I --alg=avg_p ic4ih7kh3ph1 ic8ih7kh7 "
#define ATTENTION "--sdpa 1x1x10x8:1x1x8x100:1x1x100x4 "
#define FUNCTIONS                                                                                  \
    "--eltwise --dir=FWD_D --alg=tanh,exp,log,sqrt,logistic,gelu_erf,gelu_tanh,mish 9x33 "         \
    "--softmax 6x1000 --lnorm --dir=FWD_I 6x100 "                                                  \
    "--matmul --attr-post-ops=gelu_tanh 9x17:17x9 " ATTENTION
#define FACTORS "--matmul 9x17:17x9 4x4096:4096x8 --conv --dir=FWD_I ic16ih5oc4kh3ph1 "

static int build_kernels(void **state) {
    return tool_enter_scratch(state) ||
           tool_shell("cc -O2 -ffp-contract=off -shared -fPIC -I\"$SOURCE_ROOT/include\" "
                      "-I\"$SOURCE_ROOT/src\" \"$SOURCE_ROOT/tests/data/inexact_kernels.c\" "
                      "-o inexact.so -lm")
               ->code;
}

// `kernel` is HABITS/DECLARATION, as tests/data/inexact_kernels.c takes them.
static const struct tool_run *check(const char *kernel, const char *cases) {
    return tool_run(NULL, "'--plugin=./inexact.so:%s' --threads=1 %s", kernel, cases);
}

// Every case must fail, and name the word in its advice or its note.
static void assert_all_suggest(const struct tool_run *run, const char *word) {
    assert_all_end_as(run, "FAILED");
    for (int i = 0; i < tool_case_count(run); i++)
        assert_contains(
            tool_text(run, i, tool_has(run, i, "check.diagnosis") ? "check.advice" : "check.note"),
            word);
    assert_null(strstr(run->output, "oneDNN"));
}

TEST(plain_f32_loops_pass_without_a_declaration) {
    const struct tool_run *run = check("", PRODUCTS ROWS POOLING FUNCTIONS "--softmax 1x400000");
    assert_all_end_as(run, "PASSED");
    assert_false(tool_has(run, 0, "arithmetic"));
}

TEST(other_orders_of_f32_operations_pass_too) {
    assert_all_end_as(
        check("scales-first",
              "--matmul --dt=u8:s8:f32,s8:s8:s8 "
              "--attr-scales=src:common:0.3+wei:per_oc+dst:common:0.7 9x300:300x9 " POOLING
              "--reduction --alg=mean 8x5:8x1 8x64:8x1 --lnorm --dir=FWD_I 8x77"),
        "PASSED");
    assert_all_end_as(check("welford", "--lnorm --dir=FWD_I 8x77 8x4096"), "PASSED");
}

TEST(a_long_softmax_of_zeros_or_of_equal_values_fails) {
    brief_skip();
    assert_all_end_as(check("zeros", "--softmax --sdt=f32,bf16 1x400000"), "FAILED");
    assert_all_end_as(check("uniform", "--softmax 1x400000"), "FAILED");
    assert_all_end_as(check("zeros/function-rtol=1e-3", "--softmax 1x400000"), "FAILED");
}

TEST(an_undeclared_narrow_sum_fails_and_learns_its_word) {
    const struct tool_run *run = check("sum-f16", PRODUCTS ROWS POOLING);
    assert_all_suggest(run, "\"accumulator=f16\"");
    assert_string_equal(tool_diagnosis(run, 2), "narrow-accumulator");
    assert_all_end_as(check("sum-f16", ATTENTION), "FAILED");
    assert_all_end_as(check("sum-bf16", PRODUCTS ROWS POOLING ATTENTION), "FAILED");
    assert_all_end_as(check("sum-f16/accumulator=f32", "--matmul 5x17:17x9"), "FAILED");
    assert_all_suggest(check("sum-bf16/accumulator=f16", "--matmul 128x32:32x128"),
                       "\"accumulator=bf16\"");
}

TEST(a_declared_narrow_sum_passes) {
    assert_all_end_as(check("sum-f16/accumulator=f16", PRODUCTS ROWS POOLING), "PASSED");
    assert_all_end_as(check("sum-bf16/accumulator=bf16", PRODUCTS ROWS), "PASSED");
}

TEST(a_lost_term_fails_under_a_declaration) {
    assert_all_end_as(
        check("sum-f16,loses-middle/accumulator=f16", PRODUCTS ROWS POOLING ATTENTION), "FAILED");
    assert_all_end_as(check("sum-bf16,loses-middle/accumulator=bf16", PRODUCTS ROWS), "FAILED");
    const struct tool_run *run = check("sum-bf16,loses-last/accumulator=bf16", PRODUCTS ROWS);
    assert_all_end_as(run, "FAILED");
    assert_string_equal(tool_diagnosis(run, 2), "lost-tail");
    assert_all_end_as(check("inputs-bf16,loses-middle/inputs=bf16 tensor-cores", FACTORS),
                      "FAILED");
    assert_all_end_as(check("approximates,loses-last/function-rtol=1e-3", ROWS ATTENTION),
                      "FAILED");
}

TEST(a_declaration_that_leaves_too_little_is_mistrusted) {
    const struct tool_run *run = check(
        "sum-bf16/accumulator=bf16", "--matmul 2x60000:60000x4 --reduction 2x3000:2x1 "
                                     "--softmax 2x3000 --pool --dir=FWD_I --alg=avg_p ic8ih14kh14");
    assert_all_end_as(run, "MISTRUSTED");
    for (int i = 0; i < tool_case_count(run); i++)
        assert_contains(tool_text(run, i, "reason"), "accumulator=bf16");
    assert_all_end_as(check("zeros/function-rtol=0.9", "--softmax 6x100 --eltwise --alg=exp 9x33"),
                      "MISTRUSTED");
}

TEST(rounded_inputs_need_their_word) {
    assert_all_suggest(check("inputs-tf32", FACTORS), "\"inputs=tf32\"");
    assert_all_suggest(check("inputs-bf16/inputs=tf32", FACTORS), "\"inputs=bf16\"");
    assert_all_end_as(check("inputs-tf32/inputs=tf32", FACTORS ATTENTION), "PASSED");
    assert_all_end_as(check("inputs-f16/inputs=f16", FACTORS ATTENTION), "PASSED");
    assert_all_end_as(check("inputs-bf16/inputs=bf16", FACTORS ATTENTION), "PASSED");
}

TEST(approximate_functions_are_held_to_their_stated_error) {
    assert_all_suggest(check("approximates", FUNCTIONS), "\"function-rtol=1e-3\"");
    assert_all_end_as(check("approximates/function-rtol=1e-3", FUNCTIONS), "PASSED");
    assert_all_end_as(check("approximates/function-rtol=1e-4", FUNCTIONS), "FAILED");
    assert_all_end_as(check("approximates/function-atol=1e-3", "--eltwise --alg=tanh 9x33"),
                      "PASSED");
    assert_all_end_as(check("approximates/function-atol=1e-3", "--eltwise --alg=exp 9x33"),
                      "FAILED");
}

TEST(the_words_without_a_value_allow_what_they_name) {
    static const char *const rows[][3] = {
        {"truncates", "tensor-cores", "--matmul 4x16384:16384x8"},
        {"s16-pairs", "saturating-pairs", "--matmul --dt=u8:s8:s32 9x64:64x9"},
        {"drops-nan", "no-special-values", "--eltwise --alg=tanh 9x33"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        char kernel[64];
        assert_all_suggest(check(rows[i][0], rows[i][2]), rows[i][1]);
        text_format(kernel, sizeof kernel, "%s/%s", rows[i][0], rows[i][1]);
        assert_all_end_as(check(kernel, rows[i][2]), "PASSED");
    }
}

TEST(every_report_says_what_was_declared) {
    const struct tool_run *run =
        check("sum-f16,in-setup/function-rtol=1e-4  accumulator=f16",
              "--junit=r.xml --csv=r.csv --markdown=r.md --html=r.html --matmul 5x17:17x9");
    assert_all_end_as(run, "PASSED");
    assert_string_equal(tool_text(run, 0, "arithmetic"), "accumulator=f16 function-rtol=0.0001");
    assert_contains(run->output, "declared: accumulator=f16 function-rtol=0.0001\n");
    assert_string_equal(
        tool_shell("grep -L 'accumulator=f16 function-rtol' r.xml r.csv r.md r.html")->output, "");
}

TEST(a_wrong_word_is_an_error) {
    static const char *const rows[][2] = {
        {"/accumulatr=f16", "kernel inexact: .arithmetic: unknown word 'accumulatr'; did you mean"},
        {"/accumulator=f8", "unknown accumulator 'f8'; use one of f32, f16, bf16"},
        {"/inputs", "inputs needs a value, as in inputs=tf32"},
        {"/tensor-cores=1", "tensor-cores takes no value"},
        {"/function-rtol=2", "function-rtol: an error must be at least 0, and below 1"},
        {"/function-atol=nan", "function-atol: "},
        {"/inputs=f16 inputs=bf16", "inputs is there twice"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = check(rows[i][0], "--matmul 2x3:3x4");
        assert_int_equal(run->code, 4);
        assert_contains(run->output, rows[i][1]);
    }
    const struct tool_run *run = check("in-setup/fast", "--matmul 2x3:3x4");
    assert_all_end_as(run, "FAILED");
    assert_contains(tool_text(run, 0, "reason"), ".arithmetic: unknown word 'fast'");
}

TEST(a_lost_term_is_named_in_the_shortest_sums) {
    const struct tool_run *run = check("loses-last", "--matmul 4x1:1x16 4x3:3x16");
    assert_string_equal(tool_diagnosis(run, 0), "lost-term");
    assert_string_equal(tool_diagnosis(run, 1), "lost-tail");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_f32_loops_pass_without_a_declaration),
        cmocka_unit_test(other_orders_of_f32_operations_pass_too),
        cmocka_unit_test(a_long_softmax_of_zeros_or_of_equal_values_fails),
        cmocka_unit_test(an_undeclared_narrow_sum_fails_and_learns_its_word),
        cmocka_unit_test(a_declared_narrow_sum_passes),
        cmocka_unit_test(a_lost_term_fails_under_a_declaration),
        cmocka_unit_test(a_declaration_that_leaves_too_little_is_mistrusted),
        cmocka_unit_test(rounded_inputs_need_their_word),
        cmocka_unit_test(approximate_functions_are_held_to_their_stated_error),
        cmocka_unit_test(the_words_without_a_value_allow_what_they_name),
        cmocka_unit_test(every_report_says_what_was_declared),
        cmocka_unit_test(a_wrong_word_is_an_error),
        cmocka_unit_test(a_lost_term_is_named_in_the_shortest_sums),
    };
    return cmocka_run_group_tests(tests, build_kernels, tool_leave_scratch);
}
