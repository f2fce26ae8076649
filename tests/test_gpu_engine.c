// oneDNN's GPU engine, as far as a CPU can stand in for it, and the choice of a back end.
#include "support/testing.h"

#include "support/random_case.h"
#include "support/tool.h"

static void write_random_cases(const char *op, int count) {
    struct text batch = {0};
    for (int seed = 0; seed < count; seed++) {
        text_printf(&batch, "--reset --seed=%d %s", seed, op ? "--graph --fuse=false " : "");
        random_case((uint64_t)seed, op, &batch);
        text_add(&batch, "\n");
    }
    tool_write_text("random", batch.data);
    text_free(&batch);
}

static int count_passed(const struct tool_run *run) {
    int passed = 0;
    for (int i = 0; i < tool_case_count(run); i++) {
        const char *status = tool_text(run, i, "status");
        passed += strcmp(status, "PASSED") == 0;
        if (!strstr("PASSED MISTRUSTED SKIPPED", status) && !tool_has(run, i, "known_deviation"))
            tool_fail_case(run, i, "another status was expected");
    }
    return passed;
}

TEST(random_cases_pass_on_memory_of_the_library) {
    write_random_cases(NULL, 200);
    assert_between(count_passed(tool_run(NULL, "--library-memory=true --batch=random")), 100, 200);
    write_random_cases("graph", 40);
    assert_between(count_passed(tool_run(NULL, "--library-memory=true --batch=random")), 30, 40);
}

TEST(a_wrong_result_in_memory_of_the_library_is_caught) {
    const struct tool_run *run = tool_run(
        "sum-scale-dropped", "--conv --library-memory=true --attr-post-ops=sum:0.5 ic8ih6oc8kh3");
    assert_string_equal(tool_text(run, 0, "status"), "FAILED");
}

TEST(a_gpu_engine_gets_none_of_our_buffers) {
    static const char *const cases[] = {
        "--conv --attr-post-ops=sum+add:f32:per_oc --attr-scratchpad=user ic8ih6oc8kh3",
        "--conv --dir=BWD_WB ic8ih6oc8kh3",
        "--conv --data-format=nchw --stag=axb --dtag=axb --const-weights=false ic8ih6oc8kh3",
        "--matmul --prepack=requery 8x64:64x64",
        "--matmul --save-packed=weights 8x64:64x64",
        "--matmul --load-packed=weights 8x64:64x64",
        "--pool --dir=BWD_D ic8ih6kh2sh2",
        "--eltwise --inplace=true 4x33",
        "--graph --chain=maxpool+relu --fuse=false ic8ih6kh2sh2",
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const struct tool_run *run =
            tool_run("gpu", "run --engine=gpu:1 --fix-times-per-prb=2 %s", cases[i]);
        assert_string_equal(tool_text(run, 0, "status"), "PASSED");
        assert_string_equal(tool_text(run, 0, "device"), "GPU 1");
        assert_string_equal(tool_text(run, 0, "library.name"), "oneDNN");
        assert_exactly(tool_number(run, 0, "time.samples"), 2);
    }
}

// These kernels saturate their sums of two products, which the test data must allow for.
TEST(kernels_of_a_cpu_behind_a_gpu_engine_keep_their_limits) {
    const struct tool_run *run =
        tool_run("gpu", "--conv --engine=gpu --isa=avx2 --dt=u8:s8:s32 ic32ih6oc16kh3");
    assert_string_equal(tool_text(run, 0, "status"), "PASSED");
}

TEST(a_gpu_engine_can_be_timed_cold) {
    const struct tool_run *run =
        tool_run("gpu", "run --engine=gpu --cold-cache=all --fix-times-per-prb=2 --matmul 8x8:8x8");
    assert_exactly(tool_number(run, 0, "time.samples"), 2);
}

TEST(a_gpu_that_onednn_lacks_is_not_looked_for_in_cuda) {
    const struct tool_run *run = tool_run("gpu", "--matmul --engine=gpu:2 8x8:8x8");
    assert_int_equal(run->code, 4);
    assert_string_equal(run->output,
                        "dnnprobe: there is no GPU 2: oneDNN finds 2, counted from 0\n");
}

TEST(without_the_cuda_module_a_gpu_case_is_not_run_on_the_cpu) {
    const struct tool_run *run =
        tool_shell("DNNPROBE_CUDA_MODULE=./none.so \"$DNNPROBE\" --matmul --engine=cuda 8x8:8x8");
    assert_int_equal(run->code, 4);
    assert_contains(run->output, "the CUDA back end cannot be loaded: ./none.so");
    assert_int_equal(strchr(run->output, '\n')[1], '\0');
    run = tool_shell("DNNPROBE_CUDA_MODULE=\"$WRAPPER\" \"$DNNPROBE\" info --engine=cuda");
    assert_contains(run->output, "is not the CUDA back end of this dnnprobe");
}

TEST(settings_that_cannot_work_are_bad_input) {
    static const char *const rows[][2] = {
        {"--engine=cpu:1", "the device's number"},
        {"--engine=cuda:x", "the device's number"},
        {"--engine=cude", "cuda"},
        {"--gpu-model=h10", "h100"},
        {"--gpu-model=h100 --mode=I", "--gpu-model needs --engine=cuda"},
        {"--engine=cuda --gpu-model=h100", "it needs --mode=I"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_run(NULL, "--matmul %s 8x8:8x8", rows[i][0]);
        assert_int_equal(run->code, 2);
        assert_contains(run->output, rows[i][1]);
    }
}

TEST(the_hardware_scripts_refuse_bad_arguments) {
    static const char *const rows[][2] = {
        {"gpu-suite 0 speed corectness", "there is no part 'corectness'"},
        {"gpu-suite 0 'speed pytorch'", "there is no part 'speed pytorch'"},
        {"gpu-suite speed", "'speed' is not a device's number"},
        {"gpu-suite --limit=5m", "--limit takes whole seconds, not '5m'"},
        {"gpu-suite --out results", "there is no option '--out'"},
        {"bundle bundle.zip", "usage: scripts/bundle FILE.tar.xz"},
        {"bundle absent/bundle.tar.xz", "does not exist"},
        {"bundle bundle.tar.xz .", "is not benchdnn's inputs folder"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_shell("\"$SOURCE_ROOT\"/scripts/%s", rows[i][0]);
        assert_int_equal(run->code, 2);
        assert_contains(run->output, rows[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_cases_pass_on_memory_of_the_library),
        cmocka_unit_test(a_wrong_result_in_memory_of_the_library_is_caught),
        cmocka_unit_test(a_gpu_engine_gets_none_of_our_buffers),
        cmocka_unit_test(kernels_of_a_cpu_behind_a_gpu_engine_keep_their_limits),
        cmocka_unit_test(a_gpu_engine_can_be_timed_cold),
        cmocka_unit_test(a_gpu_that_onednn_lacks_is_not_looked_for_in_cuda),
        cmocka_unit_test(without_the_cuda_module_a_gpu_case_is_not_run_on_the_cpu),
        cmocka_unit_test(settings_that_cannot_work_are_bad_input),
        cmocka_unit_test(the_hardware_scripts_refuse_bad_arguments),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
