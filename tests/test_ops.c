// What every op in the table owes: a case with literal values, random cases, and a planted bug.
#include "support/testing.h"

#include "support/brief.h"
#include "support/sample.h"
#include "support/tool.h"

static const struct proof {
    const char *op;
    const char *literal_case;
    const char *tensors[7][2]; // as assert_gives takes them
    const char *bug;           // of tests/wrapper
    const char *planted_case;  // which passes on every CPU without the bug
} proofs[] = {
    {"conv",
     "--dir=FWD_I mb1ic1iw3oc1kw2",
     {{"src", "1 2 3"}, {"wei", "1 10"}, {"dst", "21 32"}},
     "wei-bf16",
     "mb2ic19ih9oc21kh3ph1"},
    {"deconv",
     "--dir=FWD_I mb1ic1iw2oc1ow3kw2pw0",
     {{"src", "2 3"}, {"wei", "1 10"}, {"dst", "2 23 30"}},
     "wei-bf16",
     "mb2ic6ih5oc10kh3sh2ph1"},
    {"ip",
     "mb1ic2oc2",
     {{"src", "1 2"}, {"wei", "1 10 100 1000"}, {"bia", "0.5 -1"}, {"dst", "21.5 2099"}},
     "bias-dropped",
     "mb5ic19oc21"},
    {"matmul",
     "1x2:2x2",
     {{"src", "1 2"}, {"wei", "1 10 100 1000"}, {"dst", "201 2010"}},
     "last-k-ignored",
     "9x19:19x17"},
    {"pool",
     "--alg=max mb1ic1iw4kw2sw2",
     {{"src", "1 -2 -4 -3"}, {"dst", "1 -3"}},
     "src-tf32",
     "mb2ic19ih9kh3sh2ph1"},
    {"eltwise",
     "--alg=clip --alpha=-1 --beta=2 3",
     {{"src", "-5 0.5 7"}, {"dst", "-1 0.5 2"}},
     "src-tf32",
     "--alg=tanh 4x19x7"},
    {"binary",
     "--alg=div 2x2:2x1",
     {{"src", "1 2 3 4"}, {"src1", "2 -4"}, {"dst", "0.5 1 -0.75 -1"}},
     "src-tf32",
     "--alg=mul 4x19x7:1x19x1"},
    {"reorder",
     "--ddt=u8 4",
     {{"src", "-1 2.5 3.5 300"}, {"dst", "0 2 4 255"}},
     "src-tf32",
     "--dtag=aBx8b 4x19x7"},
    {"softmax",
     "--axis=0 3x2",
     {{"src", "500 -7 -inf -inf 500 -inf"}, {"dst", "0.5 1 0 0 0.5 0"}},
     "src-tf32",
     "7x37"},
    // The mean is 5 and the variance 9, so the deviation is 4 with epsilon.
    {"lnorm",
     "--flags=CH --eps=7 1x4",
     {{"src", "2 8 8 2"}, {"scale", "4 8 -4 1"}, {"shift", "1 0 0 10"}, {"dst", "-2 6 -3 9.25"}},
     "gamma-tail",
     "--flags=CH 7x37"},
    // The channels have the means 5 and 0, and both the variance 9.
    {"bnorm",
     "--flags=CR ic2iw2eps7",
     {{"src", "2 8 3 -3 8 2 -3 3"}, {"scale", "4 -8"}, {"dst", "0 3 0 6 3 0 6 0"}},
     "gamma-tail",
     "--flags=CH ic19ih5"},
    {"gnorm",
     "--flags=H mb1g2ic4iw1eps7",
     {{"src", "2 8 1 1"}, {"shift", "1 0 5 6"}, {"dst", "0.25 0.75 5 6"}},
     "gamma-tail",
     "--flags=CH g3ic21ih5"},
    // The windows hold 4, 8 and 4 as sums of squares.
    {"lrn",
     "mb1ic3ls3alpha9beta1k4",
     {{"src", "2 0 -2"}, {"dst", "0.125 0 -0.125"}},
     "src-tf32",
     "ic19ih5"},
    {"concat",
     "--attr-scales=msrc1:common:10 2x1:2x2",
     {{"src0", "1 2"}, {"src1", "3 4 5 6"}, {"dst", "1 30 40 2 50 60"}},
     "second-input-tail",
     "2x16x5:2x19x5"},
    // The first state is 0.5 * (3 - 10 + 1), and the second 6 + 15 + 1.
    {"rnn",
     "--alpha=0.5 t2mb1sic1",
     {{"src_layer", "1 2"},
      {"src_iter", "2"},
      {"wei_layer", "3"},
      {"wei_iter", "-5"},
      {"bias", "1"},
      {"dst_layer", "-3 22"}},
     "rnn-inner-term-lost",
     "--alg=VANILLA_LSTM l3t4mb2sic19"},
    {"reduction",
     "--alg=mean 2x2:1x2",
     {{"src", "1 2 4 -8"}, {"dst", "2.5 -3"}},
     "src-tf32",
     "4x19x7:4x1x7"},
    {"sum",
     "--sdt=f32:s8 --scales=2:-0.5 2",
     {{"src0", "1 2"}, {"src1", "3 -4"}, {"dst", "0.5 6"}},
     "second-input-tf32",
     "4x19x7"},
    {"shuffle",
     "--group=2 1x6",
     {{"src", "1 2 3 4 5 6"}, {"dst", "1 3 5 2 4 6"}},
     "src-tf32",
     "--group=4 2x12x7"},
    {"prelu",
     "2x2:1x2",
     {{"src", "1 -2 -4 3"}, {"wei", "0.25 -3"}, {"dst", "1 6 -1 3"}},
     "wei-bf16",
     "4x19x7:1x19x1"},
    {"resampling",
     "--alg=linear mb1ic1iw2ow4",
     {{"src", "4 8"}, {"dst", "4 5 7 8"}},
     "src-tf32",
     "--alg=linear ic19ih5oh8"},
    // The first query has equal scores, and the second one's are 200 apart.
    {"sdpa",
     "1x1x2x1:1x1x1x2:1x1x2x1",
     {{"query", "0 100"}, {"key", "1 3"}, {"value", "4 8"}, {"dst", "6 8"}},
     "attention-last-key",
     "1x4x9x32:1x2x32x70:1x2x70x32"},
    {"graph",
     "--chain=maxpool+square mb1ic1iw4kw2sw2",
     {{"src", "1 2 -4 -3"}, {"dst", "4 9"}},
     "graph-swaps-unary",
     "--chain=avgpool+tanh+logistic mb2ic16ih14oh7kh3sh2ph1"},
};

static const struct proof *proof_of(const struct op *op) {
    for (int i = 0; i < COUNT_OF(proofs); i++) {
        if (strcmp(proofs[i].op, op->name) == 0)
            return &proofs[i];
    }
    fail_msg("--%s has no row in tests/test_ops.c", op->name);
    return NULL;
}

static void assert_gives_literal_values(const struct proof *proof) {
    char line[256];
    text_format(line, sizeof line, "--%s %s", proof->op, proof->literal_case);
    assert_gives(line, proof->tensors);
}

// The instruction set is capped, so that a newer CPU brings in no other kernels.
static void assert_passes_random_cases(const char *op) {
    const int cases = brief_count(100, 30);
    tool_write_random_cases(op, cases);
    const struct tool_run *run = tool_run(NULL, "--isa=avx2 --threads=1 --batch=random");
    assert_int_equal(tool_case_count(run), cases);
    assert_string_equal(tool_text(run, 0, "op"), op);
    assert_between(assert_nothing_unexplained(run), cases / 5, cases);
}

static void assert_catches_planted_bug(const struct proof *proof) {
    // The wrapper leaves reorders right unless it is told otherwise.
    if (strcmp(proof->op, "reorder") == 0)
        setenv("DNNPROBE_TEST_REORDERS", "1", 1);
    assert_all_end_as(tool_run("none", "--%s %s", proof->op, proof->planted_case), "PASSED");
    assert_all_end_as(tool_run(proof->bug, "--%s %s", proof->op, proof->planted_case), "FAILED");
    unsetenv("DNNPROBE_TEST_REORDERS");
}

static void op_has_its_proofs(void **state) {
    const struct proof *proof = proof_of(*state);
    assert_gives_literal_values(proof);
    assert_passes_random_cases(proof->op);
    assert_catches_planted_bug(proof);
}

int main(void) {
    struct CMUnitTest *tests = memory_new((size_t)op_count(), sizeof *tests);
    for (int i = 0; i < op_count(); i++)
        tests[i] = (struct CMUnitTest){.name = op_at(i)->name,
                                       .test_func = op_has_its_proofs,
                                       .initial_state = (void *)op_at(i)};
    const int failures = _cmocka_run_group_tests("ops", tests, (size_t)op_count(),
                                                 tool_enter_scratch, tool_leave_scratch);
    free(tests);
    return failures;
}
