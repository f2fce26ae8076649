// The rules that explain refusals on a CPU, held to a library that refuses everything: what the
// real library takes is never skipped on that one.
#include "support/smoke_lists.h"
#include "support/testing.h"

#include "support/brief.h"
#include "support/tool.h"

// The instruction set is capped, so that a newer CPU brings in no other kernels.
static const char *const isas[] = {"avx2", "avx512_core_bf16"};

// Returns how many of the cases the real library takes.
static int count_taken_and_never_skipped(const char *bug, const char *isa, const char *input) {
    const struct tool_run *run = tool_run(NULL, "run --mode=I --isa=%s %s", isa, input);
    const int count = tool_case_count(run);
    bool *is_taken = memory_new((size_t)count + 1, sizeof *is_taken);
    int taken = 0;
    for (int i = 0; i < count; i++) {
        is_taken[i] = strcmp(tool_text(run, i, "status"), "INITIALIZED") == 0;
        taken += is_taken[i];
        if (strcmp(tool_text(run, i, "status"), "UNIMPLEMENTED") == 0)
            fail_msg("no rule explains %s", tool_text(run, i, "repro"));
    }
    run = tool_run(bug, "run --mode=I --isa=%s %s", isa, input);
    assert_int_equal(tool_case_count(run), count);
    for (int i = 0; i < count; i++) {
        if (is_taken[i] && strcmp(tool_text(run, i, "status"), "UNIMPLEMENTED") != 0)
            tool_fail_case(run, i, "another status was expected");
    }
    free(is_taken);
    return taken;
}

static void assert_never_skipped(const char *bug, const char *input, int least_taken) {
    for (int i = 0; i < (brief_is_on() ? 1 : COUNT_OF(isas)); i++)
        assert_between(count_taken_and_never_skipped(bug, isas[i], input), least_taken, INT32_MAX);
}

TEST(no_rule_covers_a_random_case_that_has_a_kernel) {
    const int cases = brief_count(1500, 400);
    tool_write_random_cases(NULL, cases);
    assert_never_skipped("refuses-all", "--batch=random", cases / 2);
    static const char *const later_ops[] = {"softmax", "lnorm", "concat",     "bnorm",
                                            "gnorm",   "lrn",   "reduction",  "sum",
                                            "shuffle", "prelu", "resampling", "rnn"};
    for (int i = 0; i < COUNT_OF(later_ops); i++) {
        tool_write_random_cases(later_ops[i], cases / 5);
        assert_never_skipped("refuses-all", "--batch=random", cases / 25);
    }
}

TEST(no_rule_covers_a_random_graph_that_compiles) {
    const int cases = brief_count(100, 30);
    tool_write_random_cases("graph", cases);
    assert_never_skipped("refuses-all", "--batch=random", cases / 2);
    assert_never_skipped("supports-no-partition", "--batch=random", cases / 2);
}

TEST(no_rule_covers_a_shipped_case_that_has_a_kernel) {
    assert_never_skipped("refuses-all",
                         "\"$SOURCE_ROOT\"/cases/smoke.yaml \"$SOURCE_ROOT\"/cases/graph.yaml "
                         "\"$SOURCE_ROOT\"/cases/quantization.yaml "
                         "\"$SOURCE_ROOT\"/cases/frameworks.yaml",
                         50);
}

TEST(no_rule_covers_a_smoke_case_of_benchdnn_that_has_a_kernel) {
    brief_skip();
    tool_require("shared");
    for (int i = 0; i < COUNT_OF(smoke_lists); i++) {
        char input[256];
        smoke_list_arguments(&smoke_lists[i], input, sizeof input);
        assert_never_skipped("refuses-all", input, smoke_lists[i].least_run);
    }
}

#define IMAGE " ic16ih6oc16kh3ph1 "
#define FLOATS "f32,bf16,f16,f8_e4m3"
#define TYPES FLOATS ",s32,s8,u8"

TEST(no_rule_covers_types_that_have_a_kernel) {
    static const char *const sweeps[] = {
        "--conv --dir=FWD_B,BWD_D --dt=f32:bf16:bf16,f32:f16:f32,f32:f32:s8,u8:s8:bf16" IMAGE
        "--dir=BWD_WB --dt=bf16:f32:bf16" IMAGE,
        "--deconv --dir=FWD_I --dt=f32,u8:s8:u8,s8:s8:f16 --bia-dt=undef," TYPES
        " --stag=any,abx" IMAGE,
        "--ip --dir=BWD_D --dt=f32,f32:bf16:bf16 ic8oc8 --dir=BWD_W --dt=f32,bf16:f32:bf16 "
        "--bia-dt=" TYPES " ic8oc8",
        "--matmul --dt=f32:f32:s8,f32:f16:f32,s8:s8:f16,u8:s4:bf16 --bia-dt=undef," TYPES
        " 4x16:16x16",
        "--pool --dir=FWD_I,BWD_D --dt=bf16:f32,f32:bf16,s32:f32,f16:f32 ic16ih6kh2",
        "--reorder --sdt=" TYPES " --ddt=" TYPES " --dtag=abx,axb --attr-post-ops=,sum:0.5 "
        "--runtime-dim-mask=0,1 2x16x4",
        "--reorder --sdt=f32 --ddt=s4,u4,f4_e2m1 --dtag=abx,axb,aBx16b "
        "--attr-scales=,src:per_dim_1 2x16x4 3x5x3 --sdt=s4,f4_e2m1 --ddt=" FLOATS " 2x16x4",
    };
    for (int i = 0; i < COUNT_OF(sweeps); i++)
        assert_never_skipped("refuses-all", sweeps[i], 1);
}

// These rules come before any question to the CPU, so they hold on every one.
TEST(a_reorder_without_a_reference_kernel_has_its_own_limits) {
    static const char *const rows[][2] = {
        {"--sdt=u8 --ddt=f16 --attr-post-ops=sum:0.5 2x16", "u8 to f16 takes a sum with a scale"},
        {"--sdt=u8 --ddt=f16 --runtime-dim-mask=1 2x16", "u8 to f16 takes run-time dimensions"},
        {"--sdt=bf16 --ddt=s32 --attr-post-ops=sum 2x16", "bf16 to s32 takes attributes"},
        {"--ddt=s4 --attr-scales=src:per_dim_1 2x16", "takes scales that are not common"},
        {"--sdt=u4 --attr-post-ops=sum 2x16", "u4 to f32 takes a sum"},
        {"--sdt=s8 --ddt=f8_e4m3 2x16", "there is no CPU reorder from s8 to f8_e4m3"},
        {"--ddt=s4 2x3", "dst has a 4-bit type, so its strides must be even"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_run(NULL, "--reorder %s", rows[i][0]);
        assert_string_equal(tool_text(run, 0, "status"), "SKIPPED");
        assert_contains(tool_text(run, 0, "reason"), rows[i][1]);
    }
}

TEST(groups_that_matmul_refuses_are_skipped_by_name) {
    static const char *const rows[][2] = {
        {"--attr-scales=wei:per_ocic:f32:32x1", "only with weights of 8 or 4 bits"},
        {"--dt=f32:s8:f32 --attr-fpmath=strict:true --attr-scales=src:per_ocic:f32:1x32",
         "only with src of 8 or 4 bits"},
        {"--dt=u8:s8:f32 --attr-scales=wei:per_ocic:f32:8x1", "scales is a multiple of 16"},
        {"--dt=u8:s8:f32 --attr-zero-points=src:per_ocic:s32:1x48", "is a multiple of 32"},
        {"--dt=u8:s8:f32 --attr-scales=src:per_ocic:f32:1x32+wei:per_ocic:f32:48x1",
         "must divide the other"},
        {"--dt=u8:s8:f32 --attr-zero-points=wei:per_ocic:s8:1x32", "along N need --attr-fpmath"},
        {"--dt=u8:s8:f32 --attr-scales=src:per_ocic:f32:32x32", "groups along both axes"},
        {"--dt=u8:s8:f32 --attr-scales=wei:per_ocic:f32:32x32", "groups along both axes"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run =
            tool_run(NULL, "--matmul --isa=avx2 %s 96x96:96x96", rows[i][0]);
        assert_string_equal(tool_text(run, 0, "status"), "SKIPPED");
        assert_contains(tool_text(run, 0, "reason"), rows[i][1]);
    }
}

TEST(rare_modes_and_sizes_are_blamed_only_if_a_control_is_taken) {
    static const char *const rows[][2] = {
        {"--eltwise --attr-acc-mode=f16 8", "an accumulator's type"},
        {"--matmul --dt=s8:s8:f32 --attr-zero-points=wei:per_oc:u4 2x4:4x3", "within a byte"},
        {"--matmul --dt=s8:s8:f32 --stag=ab --wtag=ab --dtag=ab --runtime_dims_masks=2:1 "
         "--attr-scales=src:per_ocic:f32:1x96 1x96:96x2",
         "comes at run time"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_run(NULL, "--isa=avx2 %s", rows[i][0]);
        assert_string_equal(tool_text(run, 0, "status"), "SKIPPED");
        assert_contains(tool_text(run, 0, "reason"), rows[i][1]);
        assert_all_end_as(tool_run("refuses-all", "--isa=avx2 %s", rows[i][0]), "UNIMPLEMENTED");
    }
}

TEST(no_rule_covers_groups_that_have_a_kernel) {
    assert_never_skipped(
        "refuses-all",
        "--matmul --dt=f32,u8:s8:f32,s8:s4:f32,f8_e5m2:f4_e2m1:f32 "
        "--attr-scales=,src:per_ocic:f32:1x32,src:per_ocic:f32:32x32,"
        "wei:per_ocic:f32:16x1,wei:per_ocic:f32:24x1,wei:per_ocic:f32:32x32 "
        "--attr-zero-points=,src:per_ocic:s32:1x96,wei:per_ocic:s8:48x1 96x96:96x96",
        10);
}

TEST(types_that_only_some_kernels_take_are_blamed_only_if_a_control_is_taken) {
    const char *line =
        "--deconv --dir=FWD_I --dt=u8:s8:u8 --bia-dt=s32 --stag=abx --dtag=abx" IMAGE;
    const struct tool_run *run = tool_run(NULL, "%s", line);
    assert_string_equal(tool_text(run, 0, "status"), "SKIPPED");
    assert_contains(tool_text(run, 0, "reason"), "takes this case as u8:s8:u8 with a bias of f32, "
                                                 "but not as u8:s8:u8 with a bias of s32");
    assert_string_equal(tool_text(tool_run("refuses-all", "%s", line), 0, "status"),
                        "UNIMPLEMENTED");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_rule_covers_a_random_case_that_has_a_kernel),
        cmocka_unit_test(no_rule_covers_a_random_graph_that_compiles),
        cmocka_unit_test(no_rule_covers_a_shipped_case_that_has_a_kernel),
        cmocka_unit_test(no_rule_covers_a_smoke_case_of_benchdnn_that_has_a_kernel),
        cmocka_unit_test(no_rule_covers_types_that_have_a_kernel),
        cmocka_unit_test(a_reorder_without_a_reference_kernel_has_its_own_limits),
        cmocka_unit_test(groups_that_matmul_refuses_are_skipped_by_name),
        cmocka_unit_test(rare_modes_and_sizes_are_blamed_only_if_a_control_is_taken),
        cmocka_unit_test(no_rule_covers_groups_that_have_a_kernel),
        cmocka_unit_test(types_that_only_some_kernels_take_are_blamed_only_if_a_control_is_taken),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
