// The rules that explain refusals on oneDNN's GPU engine, held to a library that refuses
// everything.
#include "support/testing.h"

#include "support/tool.h"

// A case inside the limits, a change that takes it outside, and the reason that this must give.
struct rule {
    const char *inside, *change, *reason;
};

// Options that come later win, so the change goes just before the descriptor. A change without
// options is another descriptor.
static void add_cases(struct text *batch, const struct rule *rule) {
    const char *descriptor = strrchr(rule->inside, ' ') + 1;
    text_printf(batch, "--reset %s\n--reset %.*s %s %s\n", rule->inside,
                (int)(descriptor - rule->inside), rule->inside, rule->change,
                rule->change[0] == '-' ? descriptor : "");
}

static void assert_rules(const struct rule *rules, int count) {
    struct text batch = {0};
    for (int i = 0; i < count; i++)
        add_cases(&batch, &rules[i]);
    tool_write_text("rules", batch.data);
    text_free(&batch);
    const struct tool_run *run = tool_run("gpu-refuses-all", "--engine=gpu --mode=I --batch=rules");
    if (!run->json || tool_case_count(run) != 2 * count)
        fail_msg("%s", run->output);
    for (int i = 0; i < 2 * count; i++) {
        const char *reason = tool_text(run, i, "reason");
        if (strcmp(tool_text(run, i, "status"), i % 2 ? "SKIPPED" : "UNIMPLEMENTED") != 0 ||
            (i % 2 && !strstr(reason, rules[i / 2].reason)) || strstr(reason, "CPU"))
            fail_msg("%s: %s", tool_text(run, i, "id"), reason);
    }
}

#define CONV " ic16ih8oc16kh3ph1"
#define INT8 " --dt=u8:s8:u8"
#define WINOGRAD "--conv --alg=wino --dir=FWD_I"

TEST(post_ops_have_the_limits_of_a_gpu) {
    static const struct rule rules[] = {
        {"--conv --attr-post-ops=relu ic16ih8oc16kh1", "--attr-post-ops=dw:k3s1p1", "no depthwise"},
        {"--matmul --attr-post-ops=add:f32 8x8:8x8", "--attr-post-ops=select:f32", "no select"},
        {"--conv --attr-post-ops=relu" CONV, "--dt=f64", "no post-ops with f64"},
        {"--conv" INT8 " --attr-post-ops=sum:2" CONV, "--attr-post-ops=sum:2:1",
         "no zero point for sum"},
        {"--conv" INT8 " --attr-post-ops=sum:1:0:s8+sum:1:0:u8" CONV, "--attr-post-ops=sum:1:0:f32",
         "which has another size"},
        {"--conv --dt=u8:s8:f32 --attr-post-ops=sum:1:0:f32" CONV, "--attr-post-ops=sum:1:0:s32",
         "or as s8 or u8"},
        {"--deconv" INT8 " --attr-post-ops=sum" CONV, "--attr-post-ops=sum:1:0:s8", "type for sum"},
        {"--ip" INT8 " --attr-post-ops=sum ic8oc8", "--attr-post-ops=sum:1:0:s8", "type for sum"},
        {"--matmul" INT8 " --attr-post-ops=sum 8x8:8x8", "--attr-post-ops=sum:1:0:s8",
         "type for sum"},
        {"--binary --attr-post-ops=sum 8:8", "--attr-post-ops=sum:1:0:s32", "type for sum"},
        {"--reorder --attr-post-ops=sum 8x8", "--attr-post-ops=sum:1:0:s32", "type for sum"},
        {"--conv --attr-post-ops=relu" CONV, "--dir=BWD_D", "a backward pass takes no"},
    };
    assert_rules(rules, COUNT_OF(rules));
}

TEST(convolution_has_the_limits_of_a_gpu) {
    static const struct rule rules[] = {
        {"--conv --dt=f16:f16:s8" CONV, "--dt=f16:bf16:s8", "a GPU conv does not take f16:bf16:s8"},
        {"--conv --dt=u8:u8:f16" CONV, "--dt=u8:s4:f16", "does not take u8:s4:f16"},
        {"--conv --dir=FWD_D --dt=f16 --bia-dt=f16" CONV, "--bia-dt=bf16", "with a bias of bf16"},
        {"--conv --dir=BWD_D --dt=f32:bf16:bf16" CONV, "--dir=BWD_W",
         "does not take f32:bf16:bf16"},
        {"--conv --dir=BWD_W --dt=bf16:f32:bf16" CONV, "--dir=BWD_D",
         "does not take bf16:f32:bf16"},
        {"--conv --dir=BWD_W --dt=f4_e2m1:f32:f4_e2m1" CONV, "--dt=f4_e2m1",
         "machine's limit: only some GPUs have 4-bit gradients"},
        {"--conv --dir=FWD_I --dt=f8_e4m3" CONV, "--dt=f64", "machine's limit: oneDNN has f64"},
        {"--conv --dt=f8_e4m3 --attr-scales=src:common:2" CONV, "--dt=f16", "scales only with"},
        {"--conv" INT8 " --attr-zero-points=src:per_dim_1" CONV, "--dt=f8_e4m3",
         "zero points only with int8"},
        {"--conv" INT8 " --attr-zero-points=wei:common:1" CONV, "--attr-zero-points=wei:per_oc",
         "only a common zero point for weights"},
        {"--conv" INT8 " --attr-zero-points=dst:per_dim_1" CONV, "--attr-zero-points=dst:per_dim_0",
         "common or per_dim_1 zero points"},
        {"--conv" INT8 " --attr-scales=wei:per_oc:bf16+dst:per_dim_1" CONV,
         "--attr-scales=src:per_dim_1", "per_oc for weights and dst"},
    };
    assert_rules(rules, COUNT_OF(rules));
}

TEST(winograd_has_the_limits_of_a_gpu) {
    static const struct rule rules[] = {
        {WINOGRAD CONV, "--dir=BWD_D", "only for forward 3x3"},
        {WINOGRAD CONV, "ic16ih8oc16kh5ph1", "only for forward 3x3"},
        {WINOGRAD CONV, "ic16iw8oc16kw3pw1", "only for forward 3x3"},
        {WINOGRAD CONV, "ic16ih8oc16kh3ph1sh2", "only for forward 3x3"},
        {WINOGRAD CONV, "ic16ih8oc16kh3ph1dh1", "only for forward 3x3"},
        {WINOGRAD " g1ic16ih8oc16kh3ph1", "g2ic16ih8oc16kh3ph1", "only for forward 3x3"},
        {WINOGRAD " ic16ih8oc16kh3ph2", "ic16ih8oc16kh3ph3", "only for forward 3x3"},
        {WINOGRAD " --dt=f16" CONV, "--dt=bf16", "all is f32, or all is f16"},
        {WINOGRAD " --dt=f16 --bia-dt=f16" CONV, "--bia-dt=f32", "all is f32, or all is f16"},
        {WINOGRAD " --stag=axb --dtag=axb" CONV, "ic16ih8oc17kh3ph1", "its own layouts"},
        {WINOGRAD " --stag=aBx16b" CONV, "--stag=abx", "its own layouts"},
        {WINOGRAD " --stag=axb" CONV, "--wtag=abx", "its own layouts"},
        {"--deconv" CONV, "--alg=wino", "no Winograd deconv"},
    };
    assert_rules(rules, COUNT_OF(rules));
}

TEST(deconvolution_and_inner_product_have_the_limits_of_a_gpu) {
    static const struct rule rules[] = {
        {"--deconv --dt=bf16:bf16:s8" CONV, "--dt=f8_e4m3", "a GPU deconv does not take f8_e4m3"},
        {"--deconv" INT8 " --dir=FWD_D --bia-dt=s32" CONV, "--dt=u8:u8:u8",
         "does not take u8:u8:u8"},
        {"--deconv" INT8 " --attr-zero-points=src:common:1" CONV, "--attr-zero-points=wei:common:1",
         "no zero point for weights"},
        {"--deconv" INT8 " --attr-scales=wei:per_oc" CONV, "--attr-scales=dst:per_dim_1",
         "takes common scales"},
        {"--deconv" INT8 " --attr-scales=wei:per_oc" CONV, "--attr-scales=wei:per_oc:f16",
         "only f32 scales"},
        {"--ip --dt=f16:f16:u8 ic8oc8", "--dt=f64", "a GPU ip does not take f64"},
        {"--ip" INT8 " --attr-scales=src:common:2 ic8oc8", "--dt=f32", "only with int8 src"},
        {"--ip" INT8 " --attr-scales=src:common:2 ic8oc8", "--attr-scales=src:host_scalar:2",
         "no host scalar"},
        {"--ip" INT8 " ic8oc8", "--attr-zero-points=src:common:1", "takes no zero points"},
    };
    assert_rules(rules, COUNT_OF(rules));
}

TEST(matmul_has_the_limits_of_a_gpu) {
    static const struct rule rules[] = {
        {"--matmul 1x1x1x2x8x8:1x1x1x2x8x8", "1x1x1x1x2x8x8:1x1x1x1x2x8x8", "at most 6 dimensions"},
        {"--matmul --attr-post-ops=relu 1x1x2x8x8:1x1x2x8x8", "1x1x1x2x8x8:1x1x1x2x8x8",
         "attributes in 6 dimensions"},
        {"--matmul --dt=f16:u4:f16 8x8:8x8", "--dt=u8:f16:f16", "does not take u8:f16:f16"},
        {"--matmul --dt=f16:s8:f16 --attr-zero-points=wei:per_oc 8x8:8x8", "--dt=f16",
         "zero points only with weights of 8 or 4 bits"},
        {"--matmul --dt=f16:f8_e4m3:f16 --attr-scales=wei:per_ocic:f32:32x1 8x64:64x8", "--dt=f16",
         "groups of scales only with"},
        {"--matmul --dt=f16:s8:f16 --attr-fpmath=f16:true --attr-scales=wei:per_ocic:f16:32x1 "
         "8x64:64x8",
         "--attr-fpmath=f16", "--attr-fpmath=MODE:true"},
        {"--matmul" INT8 " --attr-zero-points=src:common:1 8x8:8x8",
         "--attr-zero-points=src:per_dim_1", "src zero points that vary"},
        {"--matmul" INT8 " --attr-zero-points=dst:per_oc 8x8:8x8", "2x8x8:2x8x8", "per_oc in 2-D"},
        {"--matmul" INT8 " --attr-scales=dst:per_oc 8x8:8x8", "--attr-scales=dst:per_dim_0",
         "dst scales are common"},
        {"--matmul --bia-dt=bf16 8x8:8x8", "2x8x8:2x8x8", "a bf16 bias"},
        {"--matmul --dt=bf16 --bia-dt=bf16 2x8x8:2x8x8", "2x2x8x8:2x2x8x8", "a bf16 bias"},
        {"--matmul --dt=u8:s8:bf16 8x8:8x8", "2x8x8:2x8x8", "from int8 to bf16"},
        {"--matmul --dt=u8:s8:bf16 8x8:8x8", "--attr-zero-points=dst:common:1", "int8 to bf16"},
        {"--matmul --dt=u8:s8:bf16 --stag=ab --wtag=ab --dtag=ab 8x8:8x8",
         "--runtime_dims_masks=1:0", "from int8 to bf16"},
    };
    assert_rules(rules, COUNT_OF(rules));
}

#define POOL " ic8ih6kh2sh2"
#define SIX "2x1x1x1x1x2"

TEST(elementwise_ops_have_the_limits_of_a_gpu) {
    static const struct rule rules[] = {
        {"--pool --dir=FWD_I --dt=s8:f16" POOL, "--dt=s8:bf16", "changes the data type only"},
        {"--pool --dir=FWD_I --dt=f32:u8" POOL, "--dt=f32:f16", "changes the data type only"},
        {"--pool --dir=FWD_I --dt=s32" POOL, "--dir=FWD_D", "--dir=FWD_I"},
        {"--pool --dir=FWD_I --dt=f32:s8" POOL, "--dir=FWD_D", "--dir=FWD_I"},
        {"--pool --dt=f16" POOL, "--dt=f8_e5m2", "no 8-bit floats"},
        {"--pool --attr-post-ops=relu" POOL, "--attr-post-ops=sum", "only eltwise and binary"},
        {"--eltwise " SIX, SIX "x2", "at most 6 dimensions"},
        {"--eltwise --dt=f8_e4m3 8x8", "--dir=BWD_D", "no gradients for 8-bit floats"},
        {"--eltwise --dt=s8 --alg=relu 8x8", "--alg=tanh", "integers have only"},
        {"--binary " SIX ":" SIX, SIX "x2:" SIX "x2", "at most 6 dimensions"},
        {"--binary --sdt=f32:bf16 --ddt=f32 8:8", "--sdt=bf16:f32", "does not take bf16:f32:f32"},
        {"--binary --sdt=bf16:bf16 --ddt=u8 8:8", "--attr-post-ops=relu", "takes no post-ops"},
        {"--binary --attr-scales=src:common:2 8:8", "--attr-scales=src:host_scalar:2",
         "no host scalar"},
        {"--reorder " SIX, SIX "x2", "at most 6 dimensions"},
        {"--reorder --sdt=bf16 --ddt=s32 8x8", "--runtime-dim-mask=1", "no run-time dimensions"},
        {"--reorder --sdt=s4 --attr-scales=src:per_dim_1 8x8", "--attr-scales=src:common:2",
         "src scales that vary"},
        {"--reorder --ddt=u4 8x8", "--attr-post-ops=sum", "sum with int4"},
        {"--reorder --ddt=s8 --attr-zero-points=dst:common:1 8x8", "--ddt=f32",
         "only for integer tensors"},
    };
    assert_rules(rules, COUNT_OF(rules));
}

#define TENSOR(id)                                                                                 \
    "[{\"id\": " #id ", \"dtype\": \"f32\", \"shape\": [2, 2], \"stride\": [2, 1],"                \
    " \"layout_type\": \"strided\", \"property_type\": \"undef\"}]"

TEST(partitions_have_the_limits_of_a_gpu) {
    static const struct rule rules[] = {
        {"--graph --dt=u8 --chain=deq:0.5:0+maxpool+quant:u8:0.5:0" POOL,
         "--chain=deq:0.5:0+maxpool+quant:s8:0.5:0", "on a GPU, a fused pooling must end"},
        {"--graph --in-shapes=0:" SIX " --case=relu.json", "--in-shapes=0:" SIX "x2",
         "at most 6 dimensions"},
    };
    tool_write_text(
        "relu.json",
        "{\"graph\": [{\"id\": 0, \"name\": \"relu\", \"kind\": \"ReLU\", \"attrs\": {},"
        " \"inputs\": " TENSOR(0) ", \"outputs\": " TENSOR(1) "}]}");
    assert_rules(rules, COUNT_OF(rules));
}

TEST(the_rules_are_those_of_the_kind_that_the_engine_reports) {
    // The first is a limit of CPUs, and the second one of GPUs.
    static const char cases[] =
        "--mode=I --reorder --attr-post-ops=sum --sdt=s32 --ddt=f16 8x8 --ddt=f32 " SIX "x2";
    const struct tool_run *run = tool_run("refuses-all", "%s", cases);
    assert_contains(tool_text(run, 0, "reason"), "no CPU reorder from s32 to f16 takes attributes");
    assert_string_equal(tool_text(run, 1, "status"), "UNIMPLEMENTED");
    run = tool_run("gpu-refuses-all", "--engine=gpu %s", cases);
    assert_string_equal(tool_text(run, 0, "status"), "UNIMPLEMENTED");
    assert_contains(tool_text(run, 1, "reason"), "a GPU reorder takes at most 6 dimensions");
    assert_string_equal(tool_text(run, 1, "isa"), "gpu");
    run = tool_run("gpu", "--engine=gpu --mode=I --matmul --dt=f64 8x8:8x8");
    assert_contains(tool_text(run, 0, "reason"), "a CPU matmul does not take f64");
}

TEST(explain_reads_why_the_kernels_of_a_gpu_decline) {
    const struct tool_run *run = tool_run("gpu-refuses-all", "explain --engine=gpu --eltwise 8x8");
    assert_contains(run->output, "declined:\n    unsupported attribute (ocl:xe:any)\n");
    assert_lacks(run->output, "ocl:ref");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(post_ops_have_the_limits_of_a_gpu),
        cmocka_unit_test(convolution_has_the_limits_of_a_gpu),
        cmocka_unit_test(winograd_has_the_limits_of_a_gpu),
        cmocka_unit_test(deconvolution_and_inner_product_have_the_limits_of_a_gpu),
        cmocka_unit_test(matmul_has_the_limits_of_a_gpu),
        cmocka_unit_test(elementwise_ops_have_the_limits_of_a_gpu),
        cmocka_unit_test(partitions_have_the_limits_of_a_gpu),
        cmocka_unit_test(the_rules_are_those_of_the_kind_that_the_engine_reports),
        cmocka_unit_test(explain_reads_why_the_kernels_of_a_gpu_decline),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
