// Finding and loading a library: folders, libraries beside it, and a oneDNN that another one hides.
#include "support/testing.h"

#include "support/exported.h"

// A command that must succeed. $ONEDNN is the default library's file.
static void prepare(const char *command) {
    const struct tool_run *run =
        tool_shell("set -e; ONEDNN=$(\"$DNNPROBE\" info | sed -n 's/^library *//p')\n"
                   "hide() { \"$SOURCE_ROOT/tests/support/hide-onednn\" \"$ONEDNN\" \"$@\"; }\n"
                   "echo 'int x;' >x.c\n%s",
                   command);
    if (run->code != 0)
        fail_msg("%s", run->output);
}

static void assert_refused(const char *library, const char *message) {
    const struct tool_run *run = tool_run(NULL, "--matmul --lib=%s 1x1:1x1", library);
    assert_int_equal(run->code, 4);
    assert_contains(run->output, message);
}

static void assert_skipped(const char *arguments, const char *reason) {
    const struct tool_run *run = tool_run(NULL, "%s", arguments);
    assert_all_end_as(run, "SKIPPED");
    assert_contains(tool_text(run, 0, "reason"), reason);
}

TEST(a_folder_gives_the_library_in_any_usual_place) {
    static const char *const places[] = {
        "libdnnl.so.3",
        "lib64/libdnnl.so",
        "lib/x86_64-linux-gnu/libdnnl.so.3.6",
        "usr/lib/aarch64-linux-gnu/libdnnl.so.3.12",
        "local/lib/libdnnl.so.3",
        "build/src/libdnnl.so.3",
        "lib/libtorch_cpu.so",
        "torch/lib/libtorch_cpu.so",
        "lib/python3.12/site-packages/torch/lib/libtorch_cpu.so",
    };
    prepare("hide small.so");
    for (int i = 0; i < COUNT_OF(places); i++) {
        const struct tool_run *run = tool_shell(
            "folder='[%d] {a,b}*'; install -D small.so \"$folder/%s\"; \"$DNNPROBE\" info "
            "--lib=\"$folder\"",
            i, places[i]);
        assert_int_equal(run->code, 0);
        assert_contains(run->output, places[i]);
    }
}

TEST(a_library_for_another_processor_is_passed_over_or_named) {
    // Bytes 18 and 19 of an ELF file name the processor, and 2 is SPARC.
    prepare("hide both/lib/z-linux-gnu/libdnnl.so; hide foreign/libdnnl.so\n"
            "printf '\\2\\0' | dd of=foreign/libdnnl.so bs=1 seek=18 conv=notrunc\n"
            "install -D foreign/libdnnl.so both/lib/a-linux-gnu/libdnnl.so");
    assert_contains(tool_shell("\"$DNNPROBE\" info --lib=both")->output, "z-linux-gnu");
    assert_refused("foreign", "foreign/libdnnl.so: it is for another kind of processor");
}

TEST(libraries_beside_it_are_found_unless_the_user_names_others) {
    prepare(
        "mkdir wheel other link; cc -shared x.c -o wheel/libdeeper.so -Wl,-soname,libdeeper.so\n"
        "echo 'int puts(const char *); __attribute__((constructor)) void f(void) "
        "{ puts(\"the other one\"); }' | cc -shared -fPIC -x c - -o other/libdeeper.so\n"
        "cc -shared x.c -o wheel/libbeside.so -Wl,-soname,libbeside.so -Lwheel -Wl,--no-as-needed "
        "-ldeeper\n"
        "cc -shared x.c -o wheel/libdnnl.so.3 -Lwheel -Wl,--no-as-needed -lbeside \"$ONEDNN\" "
        "-Wl,-rpath,\"${ONEDNN%/*}\"\n"
        "ln -s ../wheel/libdnnl.so.3 link/libdnnl.so");
    assert_all_end_as(tool_run(NULL, "--matmul --lib=wheel 8x8:8x8 --lib=link 8x8:8x8"), "PASSED");
    assert_contains(
        tool_shell("LD_LIBRARY_PATH=other:$LD_LIBRARY_PATH \"$DNNPROBE\" info --lib=wheel")->output,
        "the other one");
    prepare("rm wheel/libdeeper.so");
    assert_refused("wheel", "libdeeper.so: cannot open shared object file: No such file or "
                            "directory; install that library");
}

TEST(hidden_functions_are_called_from_the_symbol_table) {
    prepare("hide torch/lib/libtorch_cpu.so");
    const struct tool_run *run =
        tool_run(NULL, "--lib=torch --conv --attr-post-ops=relu mb1ic8ih8oc8kh3 --sdpa "
                       "1x2x8x8:1x2x8x8:1x2x8x8");
    assert_all_end_as(run, "PASSED");
    assert_string_equal(tool_text(run, 0, "library.version"), "3.99.0");
    assert_contains(tool_text(run, 0, "library.path"), "torch/lib/libtorch_cpu.so");
}

TEST(a_dropped_function_costs_only_the_cases_that_need_it) {
    prepare(
        "hide lean.so '_lrn_|append_prelu|dnnl_graph_|next_impl|set_host_scalar|deterministic'");
    assert_all_end_as(tool_run(NULL, "--lib=lean.so --matmul --attr-post-ops=relu 8x8:8x8"),
                      "PASSED");
    assert_skipped("--lib=lean.so --lrn mb1ic8ih4",
                   "this build of oneDNN 3.99 has no dnnl_lrn_forward_primitive_desc_create");
    assert_skipped("--lib=lean.so --matmul --attr-post-ops=prelu 8x8:8x8",
                   "has no dnnl_post_ops_append_prelu");
    assert_skipped("--lib=lean.so --matmul --attr-deterministic=true 8x8:8x8",
                   "this build of oneDNN 3.99 has no deterministic mode");
    assert_skipped("--lib=lean.so --matmul --attr-scales=src:host_scalar:2 8x8:8x8",
                   "has no dnnl_memory_set_host_scalar_value");
    assert_skipped("--lib=lean.so --sdpa 1x2x8x8:1x2x8x8:1x2x8x8", "has no Graph API");
    assert_contains(tool_run(NULL, "--lib=lean.so --matmul --impl-index=1 8x8:8x8")->output,
                    "offers only its first kernel");
}

#define SUPERSEDED                                                                                 \
    "'stream_wait|set_primitive_cache|set_(scales|zero_points)(_mask)?$|scales_v2|attr_set_fpmath" \
    "_mode$|layer_normalization_.*_create$'"
#define QUANTIZED                                                                                  \
    "--matmul --dt=u8:s8:f32 --attr-scales=wei:per_oc --attr-zero-points=src:common:3 8x8:8x8"

TEST(a_dropped_function_is_replaced_by_its_successor) {
    prepare("hide newer.so " SUPERSEDED);
    assert_all_end_as(
        tool_run(NULL, "--lib=newer.so " QUANTIZED " --lnorm --dir=FWD_D,BWD_DW --flags=CH 8x32"),
        "PASSED");
    const char *log =
        tool_run(NULL, "--lib=newer.so --onednn-verbose=2 --matmul 8x8:8x8 8x8:8x8")->output;
    assert_contains(log, "cache_miss");
    assert_lacks(log, "cache_hit");
}

TEST(an_exported_program_calls_the_hidden_functions_too) {
    prepare("hide 'a \"b\"/libtorch_cpu.so' " SUPERSEDED "; ln -s 'a \"b\"' quoted");
    assert_int_equal(assert_same_verdict("--lib=quoted " QUANTIZED), RIGHT);
    prepare("hide quoted/libtorch_cpu.so 'matmul'");
    const struct tool_run *run = exported_run(NULL);
    assert_int_equal(run->code, REFUSED);
    assert_contains(run->output, "has no dnnl_matmul_primitive_desc_create");
}

TEST(an_exported_program_sets_the_threads_of_a_hidden_library) {
    prepare("hide threaded.so");
    assert_int_equal(assert_same_verdict("--lib=threaded.so --threads=3 --matmul 5x7:7x9"), RIGHT);
    assert_contains(tool_shell("OMP_NUM_THREADS=1 ONEDNN_VERBOSE=1 ./repro")->output, "nthr:3\n");
}

TEST(packed_weights_belong_to_the_file_that_hides_the_library) {
    prepare("hide one.so; hide two.so _lrn_");
#define PACKED "--matmul --prepack=requery 32x64:64x64"
    assert_all_end_as(tool_run(NULL, "--lib=one.so --save-packed=weights " PACKED), "PASSED");
    assert_lacks(tool_run(NULL, "-v1 --lib=one.so --load-packed=weights " PACKED)->output,
                 "another build");
    const struct tool_run *run = tool_run(NULL, "-v1 --lib=two.so --load-packed=weights " PACKED);
    assert_all_end_as(run, "PASSED");
    assert_contains(run->output, "the file is from another build (oneDNN 3.99.0)");
}

TEST(a_library_that_cannot_be_tested_says_why) {
    prepare("hide partial.so 'dnnl_reorder_|dnnl_primitive_execute'\n"
            "echo 'const char *dnnl_engine_create(void) { return \"onednn_verbose\"; }' |\n"
            "    cc -shared -fPIC -fvisibility=hidden -x c - -o tiny.so\n"
            "strip tiny.so -o stripped.so\n"
            "hide package/libtorch_cpu.so; cc -shared x.c -o package/libtorch.so; mkfifo pipe\n"
            "mkdir cut; head -c 100000 \"$ONEDNN\" >cut/libdnnl.so.3");
    assert_refused("partial.so", "holds too little of oneDNN to be tested: it has no "
                                 "dnnl_reorder_primitive_desc_create, dnnl_primitive_execute");
    assert_refused("tiny.so", "holds too little of oneDNN to be tested: it has no dnnl_version");
    assert_refused("stripped.so", "holds a oneDNN, but exports none of it, and is stripped");
    assert_refused("package/libtorch.so", "PyTorch has that in package/libtorch_cpu.so");
    assert_refused("cut", "cut/libdnnl.so.3: the file is truncated");
    assert_refused("pipe", "neither a file nor a folder");
}

TEST(a_sycl_build_without_its_driver_says_what_to_set) {
    tool_write_text("sycl.c", "struct { int version[3]; const char *hash; unsigned cpu, gpu; }\n"
                              "    sycl = {{3, 13, 0}, \"N/A\", 512, 512};\n"
                              "void *dnnl_version(void) { return &sycl; }\n"
                              "long dnnl_engine_get_count(int kind) { return 0; }\n");
    prepare("mkdir sycl; cc -shared -fPIC sycl.c -o sycl/libdnnl.so -Wl,--no-as-needed \"$ONEDNN\" "
            "-Wl,-rpath,\"${ONEDNN%/*}\"");
    assert_refused("sycl", "finds no OpenCL driver for the CPU. Install Intel's");
    tool_write_text("sycl/libintelocl.so", "");
    assert_refused("sycl", "/sycl/libintelocl.so");
    assert_refused("sycl", "Set OCL_ICD_FILENAMES=/");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_folder_gives_the_library_in_any_usual_place),
        cmocka_unit_test(a_library_for_another_processor_is_passed_over_or_named),
        cmocka_unit_test(libraries_beside_it_are_found_unless_the_user_names_others),
        cmocka_unit_test(hidden_functions_are_called_from_the_symbol_table),
        cmocka_unit_test(a_dropped_function_costs_only_the_cases_that_need_it),
        cmocka_unit_test(a_dropped_function_is_replaced_by_its_successor),
        cmocka_unit_test(an_exported_program_calls_the_hidden_functions_too),
        cmocka_unit_test(an_exported_program_sets_the_threads_of_a_hidden_library),
        cmocka_unit_test(packed_weights_belong_to_the_file_that_hides_the_library),
        cmocka_unit_test(a_library_that_cannot_be_tested_says_why),
        cmocka_unit_test(a_sycl_build_without_its_driver_says_what_to_set),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
