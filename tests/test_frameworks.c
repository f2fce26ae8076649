// What frameworks do around a primitive: packing, held layouts and stored weights.
#include "support/testing.h"

#include "base/file.h"
#include "problem/framework.h"
#include "problem/line.h"
#include "support/sample.h"
#include "support/tool.h"
#include "tensor/packed_file.h"

#define ZERO_POINT_CONV                                                                            \
    "--conv --dir=FWD_I --dt=u8:s8:u8 --stag=axb --dtag=axb "                                      \
    "--attr-scales=src:common:0.5+dst:common:2 "                                                   \
    "--attr-zero-points=src:common:3 mb1ic16ih6oc16kh3ph1"
#define GROUPED_CONV "--conv --dt=s8:s8:s8 g2mb1ic16ih5oc16kh3"

// Which layouts the library chooses depends on the instruction set.
TEST(a_pinned_layout_leaves_only_ref_and_a_requery_repacks_once) {
    tool_require("avx2");
    const struct tool_run *run = tool_run(
        NULL, "run --isa=avx2 --fix-times-per-prb=3 --prepack=pin,requery " ZERO_POINT_CONV);
    assert_int_equal(run->code, 0);
    assert_string_equal(tool_text(run, 0, "kernel"), "ref:any");
    assert_contains(tool_text(run, 1, "kernel"), "jit");
    for (int i = 0; i < 2; i++) {
        assert_string_equal(tool_text(run, i, "status"), "PASSED");
        assert_exactly(tool_number(run, i, "packing.repacks"), i);
        assert_string_equal(tool_text(run, i, "packing.packed_layout"), "ABcd2b8a4b");
        assert_string_equal(tool_text(run, i, "packing.kernel_layout"),
                            "ABcd2b8a4b with 64 bytes of compensation for the src zero point");
        assert_exactly(tool_number(run, i, "packing.packed_bytes"), 16 * 16 * 9);
        assert_true(tool_number(run, i, "packing.pack_ms") > 0);
    }
    assert_string_equal(tool_text(run, 1, "packing.repacked_from"), "packed");
    assert_true(tool_number(run, 1, "packing.first_run_ms") >
                tool_number(run, 1, "packing.repack_ms"));
}

TEST(equal_layouts_are_said_to_be) {
    tool_require("avx2");
    const struct tool_run *run =
        tool_run(NULL, "--isa=avx2 --matmul --prepack=pin,requery --dt=u8:s8:u8 "
                       "--attr-scales=dst:common:2 8x64:64x32");
    assert_int_equal(run->code, 0);
    assert_contains(run->output, "the two layouts are equal, so the pin costs nothing");
    assert_contains(run->output, "the two layouts are equal, so there is no repack");
}

TEST(plain_4_bit_weights_are_packed_without_a_reorder) {
    assert_all_end_as(tool_run(NULL, "--matmul --dt=f32:u4:f32,f32:s4:f32 --attr-fpmath=bf16:true "
                                     "--prepack=pin,requery 1x1:1x1 3x6:6x10"),
                      "PASSED");
}

TEST(halved_weights_are_repacked_from_the_plain_ones) {
    tool_require("avx2");
    const struct tool_run *run = tool_run(
        NULL, "--isa=avx2 --prepack=requery --attr-zero-points=src:common:3 " GROUPED_CONV);
    assert_string_equal(tool_text(run, 0, "status"), "PASSED");
    assert_string_equal(tool_text(run, 0, "packing.repacked_from"), "plain");
    assert_contains(run->output,
                    "from the plain weights, since the packed ones carry compensation");
}

TEST(explain_knows_the_pin) {
    tool_require("avx2");
    const struct tool_run *run = tool_run(
        "stall-reference", "explain --isa=avx2 --max-ms-per-prb=30 --prepack=pin " ZERO_POINT_CONV);
    assert_contains(run->output, "Cause: the weights were packed before");
    assert_contains(run->output, "Fixes that keep the result:\n    --prepack=requery: ");
}

TEST(packing_assumes_its_own_batch_and_no_attributes) {
    static const char *const rows[][2] = {
        {"--matmul --dt=u8:s8:f32 --attr-scales=dst:common:2 --attr-post-ops=relu --prepack=pin "
         "--prepack-mb=77 3x8x64:1x64x32",
         "--matmul --dt=u8:s8:f32 --prepack-mb=77 3x77x64:1x64x32"},
        {"--ip --dt=u8:s8:f32 --attr-zero-points=src:common:2 --prepack=pin --prepack-mb=1 "
         "mb8ic2oc2",
         "--ip --dt=u8:s8:f32 --prepack-mb=1 mb1ic2oc2"},
    };
    struct problem *problems = memory_new(2, sizeof *problems);
    for (int i = 0; i < COUNT_OF(rows); i++) {
        struct text line = {0};
        suite_get_line(rows[i][0], &problems[0]);
        framework_packing_problem(&problems[0], &problems[1]);
        line_print(&line, &problems[1], LINE_WHOLE);
        assert_string_equal(line.data, rows[i][1]);
        text_free(&line);
    }
    free(problems);
    assert_cases("--ip --prepack=none,pin --prepack-mb=1,8 ic2oc2",
                 "--ip ic2oc2 | --ip --prepack=pin --prepack-mb=1 ic2oc2 | --ip --prepack=pin "
                 "--prepack-mb=8 ic2oc2");
}

TEST(every_flow_is_right_for_every_op) {
    const struct tool_run *run = tool_run(
        NULL,
        "--conv --dir=FWD_D --attr-post-ops=,sum+relu --dt=f32,u8:s8:s8 --data-format=nchw,nhwc "
        "--prepack=none,requery "
        "g2ic6ih5oc10kh3 --deconv --dir=FWD_D,BWD_D --data-format=nchw,nhwc --const-weights=false "
        "ic5iw6oc7ow12kw2sw2 "
        "--ip --dir=FWD_D,BWD_WB --data-format=acdb --stag=abx ic3ih2oc5 "
        "--matmul --data-format=nhwc,acb --wtag=any,acb --const-weights=true,false 2x3x4:2x4x5");
    assert_int_equal(tool_case_count(run), 16 + 4 + 2 + 8);
    for (int i = 0; i < tool_case_count(run); i++)
        assert_string_equal(tool_text(run, i, "status"), "PASSED");
}

TEST(the_steps_add_up_and_only_needed_reorders_are_made) {
    const struct tool_run *run = tool_run(
        NULL,
        "run --fix-times-per-prb=3 --conv --data-format=nhwc --stag=axb --dtag=axb ic8ih4oc8kh3 "
        "--stag=aBx8b --dtag=aBx8b --wtag=ABx8b8a --const-weights=false ic16ih4oc16kh3");
    assert_false(tool_has(run, 0, "steps.reorders"));
    assert_exactly(tool_number(run, 0, "steps.inputs_ms"), 0);
    assert_exactly(tool_number(run, 0, "steps.kernel_ms"), tool_number(run, 0, "time.median_ms"));
    assert_string_equal(tool_text(run, 1, "steps.reorders"),
                        "src acdb to aBcd8b, wei abcd to ABcd8b8a, dst aBcd8b to acdb");
    double sum = 0;
    static const char *const steps[] = {"steps.inputs_ms", "steps.weights_ms", "steps.kernel_ms",
                                        "steps.outputs_ms"};
    for (int i = 0; i < COUNT_OF(steps); i++) {
        assert_true(tool_number(run, 1, steps[i]) > 0);
        sum += tool_number(run, 1, steps[i]);
    }
    assert_near(sum / tool_number(run, 1, "time.median_ms"), 1, 1e-6);
}

TEST(bugs_behind_a_reorder_are_still_caught) {
    static const char *const rows[][2] = {{"write-after-dst", "out-of-bounds"},
                                          {"write-after-src", "out-of-bounds"},
                                          {"tail-unwritten", ""}};
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run =
            tool_run(rows[i][0], "--conv --data-format=nchw --stag=axb --dtag=axb ic8ih4oc8kh3");
        assert_string_equal(tool_text(run, 0, "status"), "FAILED");
        assert_contains(tool_diagnosis(run, 0), rows[i][1]);
    }
}

TEST(pytorch_names_types) {
    assert_cases("--matmul --dt=torch.quint8:qint8:qint32,half,torch.bfloat16,uint8:int8:float "
                 "--bia-dt=torch.float32 1x1:1x1",
                 "--matmul --dt=u8:s8:s32 --bia-dt=f32 1x1:1x1 | --matmul --dt=f16:f16:f16 "
                 "--bia-dt=f32 1x1:1x1 | "
                 "--matmul --dt=bf16:bf16:bf16 --bia-dt=f32 1x1:1x1 | --matmul --dt=u8:s8:f32 "
                 "--bia-dt=f32 1x1:1x1");
    assert_refused("--matmul --dt=torch.bflaot16 1x1:1x1", "did you mean 'bfloat16'?");
}

TEST(options_that_contradict_each_other_are_refused) {
    static const char *const rows[][2] = {
        {"--conv --prepack=pin --wtag=abx ic1oc1iw1kw1", "take no tag"},
        {"--conv --prepack=pin --const-weights=false ic1oc1iw1kw1", "give one"},
        {"--conv --prepack=pin --dir=BWD_W ic1oc1iw1kw1", "needs a case that reads weights"},
        {"--conv --data-format=aBx16b ic1oc1iw1kw1", "is plain"},
        {"--conv --data-format=acdb ic1oc1iw1kw1", "has 4 dimensions"},
        {"--matmul --data-format=nchw --strides=2x1:: 1x1:1x1", "both --strides and --data-format"},
        {"--pool --prepack=pin ic1iw1kw1", "not an option of --pool"},
        {"--pool --save-packed=w ic1iw1kw1", "needs a case that reads weights"},
        {"--matmul --save-packed=w 1x1:1x1 2x2:2x2", "several would write it"},
        {"--matmul --save-packed=w --json=w 1x1:1x1", "name the same file"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++)
        assert_refused(rows[i][0], rows[i][1]);
    assert_int_equal(tool_run(NULL, "--matmul --save-packed=no/w 1x1:1x1")->code, 4);
    assert_int_equal(tool_run(NULL, "--matmul --save-packed=/dev/full 1x1:1x1")->code, 4);
    assert_int_equal(tool_run(NULL, "compare --matmul --save-packed=w 1x1:1x1")->code, 2);
}

TEST(stored_weights_run_as_they_are_or_are_repacked) {
    assert_int_equal(tool_run(NULL, "--save-packed=w.pack --seed=5 " GROUPED_CONV)->code, 0);
    const struct tool_run *run =
        tool_run(NULL, "--load-packed=w.pack --isa=default,sse41 " GROUPED_CONV
                       " --wtag=abx g2mb3ic16ih9oc16kh3");
    assert_int_equal(run->code, 0);
    assert_exactly(tool_number(run, 0, "packing.repacks"), 0);
    assert_exactly(tool_number(run, 2, "packing.repacks"), 1);
    for (int i = 0; i < 4; i++)
        assert_string_equal(tool_text(run, i, "status"), "PASSED");
    assert_refused("--load-packed=w.pack --conv --dt=s8:s8:s8 mb1ic8ih5oc16kh3",
                   "w.pack has s8 weights of 2x8x8x3x3, but the case needs s8 weights of 16x8x3x3");
}

TEST(a_wrong_kernel_saves_nothing) {
    tool_run("last-float-unwritten", "--save-packed=wrong.pack --matmul 2x3:3x4");
    assert_int_not_equal(tool_shell("ls wrong.pack*")->code, 0);
}

// Its library is named as one that never existed, and its descriptor is nonsense.
TEST(a_file_of_version_1_from_another_build_is_repacked_from_its_plain_weights) {
    const struct tool_run *run = tool_shell(
        "\"$DNNPROBE\" --matmul --dt=u8:s8:s32 "
        "--load-packed=\"$SOURCE_ROOT/tests/data/version-1.pack\" 2x3:3x4 --json=result.json");
    assert_string_equal(tool_text(run, 0, "status"), "PASSED");
    assert_string_equal(tool_text(run, 0, "packing.repacked_from"), "plain");
    assert_contains(run->output, "since the file is from another build (oneDNN 3.0.99)");

    struct packed_file file;
    struct error error;
    char path[1024];
    text_format(path, sizeof path, "%s/tests/data/version-1.pack", getenv("SOURCE_ROOT"));
    assert_true(packed_file_read(path, &file, &error));
    assert_memory_equal(file.plain.data, "\xFA\xFC\xFE\0\2\4\6\b\n\f\016\020", 12);
    packed_file_free(&file);
}

TEST(any_cut_or_altered_byte_is_refused_before_the_library_sees_it) {
    struct text whole = {0};
    struct error error;
    assert_int_equal(tool_run(NULL, "--save-packed=w.pack --matmul 2x3:3x4")->code, 0);
    assert_true(file_read("w.pack", 1 << 20, &whole, &error));
    for (size_t at = 0; at <= whole.length; at += at < 500 ? 1 : 7) {
        struct packed_file file;
        tool_write_file("bad.pack", whole.data, at < whole.length ? at : at + 1);
        assert_false(packed_file_read("bad.pack", &file, &error));
        packed_file_free(&file);
        whole.data[at] ^= 0x10;
        tool_write_file("bad.pack", whole.data, whole.length + (at == whole.length));
        assert_false(packed_file_read("bad.pack", &file, &error));
        packed_file_free(&file);
        whole.data[at] ^= 0x10;
    }
    tool_write_file("bad.pack", whole.data, whole.length - 1);
    const struct tool_run *run =
        tool_run("abort-on-load", "--load-packed=bad.pack --matmul 2x3:3x4");
    assert_int_equal(run->code, 2);
    assert_contains(run->output, "bad.pack: it is cut short");
    text_free(&whole);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pinned_layout_leaves_only_ref_and_a_requery_repacks_once),
        cmocka_unit_test(equal_layouts_are_said_to_be),
        cmocka_unit_test(plain_4_bit_weights_are_packed_without_a_reorder),
        cmocka_unit_test(halved_weights_are_repacked_from_the_plain_ones),
        cmocka_unit_test(explain_knows_the_pin),
        cmocka_unit_test(packing_assumes_its_own_batch_and_no_attributes),
        cmocka_unit_test(every_flow_is_right_for_every_op),
        cmocka_unit_test(the_steps_add_up_and_only_needed_reorders_are_made),
        cmocka_unit_test(bugs_behind_a_reorder_are_still_caught),
        cmocka_unit_test(pytorch_names_types),
        cmocka_unit_test(options_that_contradict_each_other_are_refused),
        cmocka_unit_test(stored_weights_run_as_they_are_or_are_repacked),
        cmocka_unit_test(a_wrong_kernel_saves_nothing),
        cmocka_unit_test(a_file_of_version_1_from_another_build_is_repacked_from_its_plain_weights),
        cmocka_unit_test(any_cut_or_altered_byte_is_refused_before_the_library_sees_it),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
