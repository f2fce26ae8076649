// Plug-ins that ask for a GPU, on the test double. Its device memory is the host's, so their
// kernels are plain C, which tells the double of its work.
#include "support/cuda.h"
#include "support/plugin.h"

#define SHAPE " 13x17:17x19"
#define ON_GPU ".device = DNNPROBE_CUDA, "

// `launch` takes 7 us of the stream's time, and says whether to do the work now.
#define HELPERS                                                                                    \
    "#include <dlfcn.h>\n#pragma GCC diagnostic ignored \"-Wunused\"\n"                            \
    "static void *find(const char *name) {"                                                        \
    "return dlsym(dlopen(getenv(\"DNNPROBE_CUDA_MODULE\"), RTLD_NOW), name); }\n"                  \
    "static void on_device(const void *data, size_t bytes) {"                                      \
    "((void (*)(const void *, size_t))find(\"double_require_device\"))(data, bytes); }\n"          \
    "static _Bool launch(const struct dnnprobe_call *call) {"                                      \
    "return ((_Bool (*)(const void *, double))find(\"double_queue\"))(call->stream, 7); }\n"       \
    "static const char *ask(struct dnnprobe_call *call) {"                                         \
    "call->scratch_bytes = 13 * 17 * 4; call->prepared_bytes = 17 * 19 * 4; return NULL; }\n"      \
    "static const char *pack(struct dnnprobe_call *call) {"                                        \
    "on_device(call->prepared, call->prepared_bytes); if (launch(call))"                           \
    "memcpy(call->prepared, dnnprobe_data(call, \"wei\"), call->prepared_bytes); return NULL; }\n" \
    "static const char *spill(struct dnnprobe_call *call) {"                                       \
    "((char *)call->prepared)[call->prepared_bytes] = 0; return pack(call); }\n"                   \
    "static const char *keep(struct dnnprobe_call *call) {"                                        \
    "call->state = dnnprobe_data(call, \"wei\"); return NULL; }\n"                                 \
    "static float kept[13 * 19]; static int calls;\n"
#define LAUNCH "if (!launch(call)) return NULL;"
#define PACKED_MATMUL                                                                              \
    LAUNCH "on_device(a, 13 * 17 * 4); on_device(c, 13 * 19 * 4);"                                 \
           "on_device(call->scratch, call->scratch_bytes);"                                        \
           "a = memcpy(call->scratch, a, call->scratch_bytes); b = call->prepared;" PLUGIN_MATMUL

static const struct tool_run *try_kernel(const char *body, const char *members,
                                         const char *options) {
    char arguments[256];
    plugin_write("mine.c", HELPERS, body, members);
    text_format(arguments, sizeof arguments, "run --plugin=mine.c --matmul %s" SHAPE, options);
    return run_on_double("CFLAGS=-O0", arguments);
}

static void assert_microseconds(const struct tool_run *run, double expected) {
    assert_all(run, "PASSED");
    assert_near(tool_number(run, 0, "time.median_ms") * 1000, expected, 0.01);
}

TEST(a_kernel_gets_device_memory_and_is_timed_by_events) {
    const char *members = ON_GPU ".setup = ask, .prepare = pack";
    const struct tool_run *run = try_kernel(PACKED_MATMUL, members, "");
    assert_microseconds(run, 7);
    assert_contains(tool_text(run, 0, "device"), "not a GPU");
    assert_microseconds(try_kernel(PACKED_MATMUL, members, "--const-weights=false"), 14);
    assert_microseconds(try_kernel(LAUNCH PLUGIN_MATMUL, ON_GPU, "--cold-cache=all"), 14);
    assert_all(try_kernel(PACKED_MATMUL, members, "--mode=C --library-memory=true"), "PASSED");
}

TEST(tensors_that_share_a_buffer_share_it_on_the_device) {
    tool_write_text("relu.c",
                    "#include <dnnprobe/plugin.h>\n#include <stdlib.h>\n" HELPERS
                    "static const char *run(const struct dnnprobe_call *call) {" LAUNCH
                    "float *x = dnnprobe_data(call, \"dst\");"
                    "if (x != dnnprobe_data(call, \"src\")) return \"not in place\";"
                    "for (int i = 0; i < 300; i++) x[i] = x[i] < 0 ? 0 : x[i]; return NULL; }"
                    "static const struct dnnprobe_kernel kernels[] = {{\"relu\", \"eltwise\", run,"
                    "\"alg=relu inplace\", " ON_GPU "}}; DNNPROBE_EXPORT(kernels)");
    assert_all(run_on_double("", "run --plugin=relu.c --eltwise --alg=relu --inplace=true 3x100"),
               "PASSED");
}

TEST(a_kernel_gets_the_edges_of_its_function) {
    tool_write_text("tanh.c",
                    "#include <dnnprobe/plugin.h>\n#include <math.h>\n#include <stdlib.h>\n" HELPERS
                    "static const char *run(const struct dnnprobe_call *call) {" LAUNCH
                    "float *x = dnnprobe_data(call, \"src\"), *y = dnnprobe_data(call, \"dst\");"
                    "for (int i = 0; i < 300; i++) y[i] = TANH((double)x[i]); return NULL; }"
                    "static const struct dnnprobe_kernel kernels[] = {{\"tanh\", \"eltwise\", run,"
                    "\"alg=tanh\", " ON_GPU "}}; DNNPROBE_EXPORT(kernels)");
    const char *arguments = "run --mode=C --plugin=tanh.c --eltwise --alg=tanh 3x100";
    assert_all(run_on_double("CFLAGS=-DTANH=tanh", arguments), "PASSED");
    const struct tool_run *run = run_on_double("CFLAGS='-DTANH(x)=sinh(x)/cosh(x)'", arguments);
    assert_all(run, "FAILED");
    assert_string_equal(tool_text(run, 0, "check.data"), "edges");
}

TEST(wrong_kernels_fail_as_on_the_host) {
    static const struct {
        const char *body, *members, *diagnosis;
    } bugs[] = {
        {LAUNCH PLUGIN_MATMUL "c[M * N] = 0;", ON_GPU, "out-of-bounds"},
        {PACKED_MATMUL "((float *)call->scratch)[-1] = 0;", ON_GPU ".setup = ask, .prepare = pack",
         "out-of-bounds"},
        {LAUNCH PLUGIN_MATMUL "*(float *)b = 5;", ON_GPU, "input-modified"},
        {LAUNCH "if (++calls > 3) { memcpy(c, kept, sizeof kept); return NULL; }" PLUGIN_MATMUL
                "memcpy(kept, c, sizeof kept);",
         ON_GPU, NULL},
        {LAUNCH "b = call->state;" PLUGIN_MATMUL, ON_GPU ".prepare = keep", NULL},
        {PLUGIN_MATMUL, ON_GPU, "unfinished-work"},
    };
    for (int i = 0; i < COUNT_OF(bugs); i++) {
        const struct tool_run *run = try_kernel(bugs[i].body, bugs[i].members, "");
        assert_all(run, "FAILED");
        assert_false(tool_has(run, 0, "time"));
        if (bugs[i].diagnosis)
            assert_string_equal(tool_diagnosis(run, 0), bugs[i].diagnosis);
    }
}

TEST(prepare_is_watched_on_the_device) {
    assert_contains(
        tool_text(try_kernel(PACKED_MATMUL, ON_GPU ".setup = ask, .prepare = spill", "--mode=C"), 0,
                  "reason"),
        "a write at byte 1292 of call->prepared, which has 1292, in prepare");
}

TEST(a_check_or_a_timing_alone_finds_work_outside_the_stream) {
    static const char *const modes[] = {"--mode=C", "--mode=P"};
    for (int i = 0; i < COUNT_OF(modes); i++) {
        const struct tool_run *run = try_kernel(PLUGIN_MATMUL, ON_GPU, modes[i]);
        assert_all(run, "FAILED");
        assert_contains(tool_text(run, 0, "reason"), "while call->stream is held back");
    }
}

TEST(a_kernel_runs_only_on_its_own_engine) {
    assert_contains(tool_text(try_kernel(PLUGIN_MATMUL, "", ""), 0, "reason"),
                    "mine needs --engine=cpu");
    plugin_write("mine.c", "", PLUGIN_MATMUL, ON_GPU);
    assert_contains(tool_text(tool_run(NULL, "--plugin=mine.c --matmul" SHAPE), 0, "reason"),
                    "mine needs --engine=cuda");
}

// Its own CUDA runtime would not see the double, so the kernel is only set up.
TEST(the_example_compiles_with_nvcc_and_takes_a_case) {
    assert_all(run_on_double("PATH=$PATH:/usr/local/cuda/bin NVCCFLAGS='-Werror all-warnings'",
                             "run --mode=I --plugin=\"$SOURCE_ROOT/docs/examples/gemm_cuda.cu\" "
                             "--matmul" SHAPE),
               "INITIALIZED");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_gets_device_memory_and_is_timed_by_events),
        cmocka_unit_test(tensors_that_share_a_buffer_share_it_on_the_device),
        cmocka_unit_test(a_kernel_gets_the_edges_of_its_function),
        cmocka_unit_test(wrong_kernels_fail_as_on_the_host),
        cmocka_unit_test(prepare_is_watched_on_the_device),
        cmocka_unit_test(a_check_or_a_timing_alone_finds_work_outside_the_stream),
        cmocka_unit_test(a_kernel_runs_only_on_its_own_engine),
        cmocka_unit_test(the_example_compiles_with_nvcc_and_takes_a_case),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
