// The threads of each runtime: how many the library gets, and what is reported of them.
#include "support/testing.h"

#include "support/exported.h"
#include "support/plugin.h"
#include "support/tool.h"

#define POOL_BUILD "\"$DNNPROBE_TEST_THREADPOOL\""
#define MATMUL " --matmul 512x64:64x512"
#define SMALL " --matmul 5x7:7x9"

// The body of a plug-in's kernel that writes "ran N" to the file "spied", for a count N.
#define NOTE(count)                                                                                \
    "FILE *file = fopen(\"spied\", \"a\"); fprintf(file, \"ran %d\\n\", " count "); fclose(file);"

// The distinct lines of "spied" that start with `what`, in order. It removes those lines.
static const char *take_spied(const char *what) {
    return tool_shell("grep '^%s' spied | sort -u; sed -i '/^%s/d' spied", what, what)->output;
}

// Runs the tool after variables or another command, with --json=result.json.
static const struct tool_run *run_after(const char *before, const char *arguments) {
    return tool_shell("%s \"$DNNPROBE\" %s --json=result.json", before, arguments);
}

static void assert_passes_on(const struct tool_run *run, int threads, const char *runtime) {
    assert_all_end_as(run, "PASSED");
    assert_int_equal((int)tool_number(run, 0, "threads"), threads);
    assert_contains(tool_text(run, 0, "runtime"), runtime);
}

static void assert_refused(const struct tool_run *run, const char *message) {
    assert_int_equal(run->code, 4);
    assert_contains(run->output, message);
}

static void build_spy(void) {
    tool_require("threadpool-build");
    const struct tool_run *run = tool_shell(
        "rm -f spied; p=" POOL_BUILD "; test -e spy.so || c++ -shared -fPIC -o spy.so "
        "\"$SOURCE_ROOT/tests/support/pool_spy.cpp\" -I\"$p/include\" \"$p/lib/libdnnl.so.3\" "
        "-Wl,--disable-new-dtags,-rpath,\"$p/lib\"");
    if (run->code != 0)
        fail_msg("%s", run->output);
}

TEST(a_threadpool_build_plans_for_its_threads_and_runs_on_them) {
    build_spy();
    assert_passes_on(tool_run(NULL, "--lib=spy.so --threads=1" MATMUL), 1, "threadpool");
    assert_string_equal(take_spied("planned"), "planned 1\n");
    assert_string_equal(take_spied("ran"), "ran 1\n");
    assert_passes_on(tool_run(NULL, "--lib=spy.so --threads=4" MATMUL), 4, "threadpool");
    assert_string_equal(take_spied("planned"), "planned 4\n");
    // The check also executes with one thread fewer.
    assert_contains(take_spied("ran"), "ran 3\nran 4\n");
    tool_run(NULL, "--lib=spy.so --mode=R --threads=2 --ctx-init=4 --ctx-exe=3" MATMUL);
    assert_string_equal(take_spied("planned"), "planned 4\n");
    assert_string_equal(take_spied("ran"), "ran 3\n");
}

TEST(graphs_and_second_streams_get_the_pool_too) {
    build_spy();
    const struct tool_run *run =
        tool_run(NULL, "--lib=spy.so --threads=4 --sdpa 2x8x32x32:2x8x32x32:2x8x32x32");
    assert_passes_on(run, 4, "threadpool");
    assert_contains(take_spied("ran"), "ran 4\n");
    assert_all_end_as(tool_run(NULL, "--lib=spy.so --attr-scratchpad=user" MATMUL), "PASSED");
    assert_string_equal(take_spied("without"), "");
}

TEST(an_exported_program_has_its_own_pool) {
    build_spy();
    assert_true(exported_write(NULL, "--lib=spy.so --ctx-init=4 --ctx-exe=3" MATMUL));
    tool_shell("rm spied");
    // The C++ compiler would warn of the test's -std=c11.
    exported_build("-w $DNNPROBE_TEST_THREADPOOL/lib/libdnnl.so.3");
    assert_int_equal(tool_shell("LD_LIBRARY_PATH=" POOL_BUILD "/lib ./repro")->code, RIGHT);
    assert_string_equal(take_spied("planned"), "planned 4\n");
    assert_string_equal(take_spied("ran"), "ran 3\n");
}

TEST(without_the_module_the_count_is_unknown) {
    tool_require("threadpool-build");
    tool_write_text("alone", "cp \"$DNNPROBE\" copy\n"
                             "LD_LIBRARY_PATH=$LD_LIBRARY_PATH:$(ldd \"$DNNPROBE\" | sed -n "
                             "'s|.*=> \\(.*\\)/libjansson.*|\\1|p') "
                             "exec ./copy \"$@\" --lib=" POOL_BUILD "\n");
    assert_contains(tool_shell("sh alone info")->output,
                    "threads    unknown (threadpool): this "
                    "dnnprobe lacks libdnnprobe_threadpool.so");
    assert_refused(tool_shell("sh alone --threads=1" SMALL), "a C++ compiler");
    assert_all_end_as(tool_shell("sh alone --json=result.json" SMALL), "PASSED");
}

TEST(an_unknown_count_is_never_a_number) {
    static const char *const builds[] = {"runtime-other", "runtime-tbb", "runtime-threadpool"};
    for (int i = 0; i < COUNT_OF(builds); i++) {
        assert_refused(tool_run(builds[i], "--threads=1" SMALL), "--threads cannot be set");
        const struct tool_run *run = tool_run(builds[i], "--ctx-exe=auto,1" SMALL);
        assert_string_equal(tool_text(run, 0, "status"), "PASSED");
        assert_string_equal(tool_text(run, 1, "status"), "SKIPPED");
        assert_true(
            json_is_null(json_object_get(json_object_get(run->json, "machine"), "threads")));
    }
    const struct tool_run *run = tool_shell(
        "DNNPROBE_TEST_BUG=runtime-other \"$DNNPROBE\" run " WRAPPED
        "--mode=C --markdown=r.md" SMALL " | cat - r.md | grep -c 'an unknown number of threads'");
    assert_string_equal(run->output, "2\n");
    run = tool_shell("DNNPROBE_TEST_BUG=runtime-other \"$DNNPROBE\" fuzz " WRAPPED
                     "--shuffle --count=3");
    assert_int_equal(run->code, 0);
}

TEST(a_sequential_build_has_one_thread) {
    assert_passes_on(tool_run("runtime-sequential", SMALL), 1, "sequential");
    assert_passes_on(tool_run("runtime-sequential", "--threads=1 --ctx-exe=1" SMALL), 1,
                     "sequential");
    assert_refused(tool_run("runtime-sequential", "--threads=2" SMALL), "a sequential build");
    assert_all_end_as(tool_run("runtime-sequential", "--ctx-init=2" SMALL), "SKIPPED");
}

#define WITH_TBB                                                                                   \
    "d=$SOURCE_ROOT/.deps; TBB_ENABLE_SANITIZERS=1 CXXFLAGS=-I$d/include LDLIBS=\"-L$d/lib "       \
    "-Wl,-rpath,$d/lib -ltbb\""

// Each task waits for all the others, so the kernel ends only if the arena gets all its threads.
TEST(tbb_gets_arenas_of_the_right_size) {
    tool_require("tbb");
    plugin_write(
        "tbb.cpp", "#include <atomic>\n#include <oneapi/tbb/parallel_for.h>",
        "const int count = tbb::this_task_arena::max_concurrency(); std::atomic<int> here{0};"
        "tbb::parallel_for(0, count, [&](int) { for (here++; here < count;) sched_yield(); },"
        "tbb::simple_partitioner());" NOTE("count") PLUGIN_MATMUL,
        "");
    tool_shell("rm -f spied");
    assert_passes_on(run_after(WITH_TBB, "--plugin=./tbb.cpp --threads=3" SMALL), 3, "TBB 20");
    assert_string_equal(take_spied("ran"), "ran 1\nran 2\nran 3\n");
    run_after(WITH_TBB, "--plugin=./tbb.cpp --mode=R --threads=1 --ctx-exe=auto,5" SMALL);
    assert_string_equal(take_spied("ran"), "ran 1\nran 5\n");
}

#define TEAM "int team = 0;\n#pragma omp parallel reduction(+ : team)\nteam++;"

TEST(llvm_openmp_serves_a_plug_in_that_calls_it) {
    tool_require("clang");
    plugin_write("team.c", "", TEAM NOTE("team") PLUGIN_MATMUL, "");
    tool_shell("rm -f spied");
    assert_passes_on(run_after("CC=clang-14", "--plugin=team.c --threads=3" SMALL), 3,
                     "LLVM OpenMP");
    assert_string_equal(take_spied("ran"), "ran 1\nran 2\nran 3\n");
    run_after("CC=clang-14 KMP_DEVICE_THREAD_LIMIT=2 KMP_LIBRARY=serial",
              "--plugin=team.c --mode=R --threads=2 --ctx-exe=5" SMALL);
    assert_string_equal(take_spied("ran"), "ran 5\n");
}

#define LLVM_AS_GNU "LD_LIBRARY_PATH=$PWD/llvm:$LD_LIBRARY_PATH"

TEST(llvm_openmp_under_the_name_of_gnu_keeps_the_floating_point_checks_right) {
    tool_require("clang");
    tool_shell("mkdir llvm; ln -s \"$(clang-14 -print-file-name=libomp.so.5)\" llvm/libgomp.so.1");
    assert_passes_on(run_after(LLVM_AS_GNU, "--threads=2" MATMUL), 2, "LLVM OpenMP");
    assert_passes_on(run_after("KMP_INHERIT_FP_CONTROL=false " LLVM_AS_GNU, "--threads=2" MATMUL),
                     2, "LLVM OpenMP");
    plugin_write("rounds.c", "#include <fenv.h>", PLUGIN_MATMUL "fesetround(FE_DOWNWARD);", "");
    const struct tool_run *run = run_after(LLVM_AS_GNU, "--plugin=rounds.c --threads=2" SMALL);
    assert_string_equal(tool_diagnosis(run, 0), "fp-state-changed");
    plugin_write("team.c", "#include <fenv.h>\n#include <omp.h>",
                 PLUGIN_MATMUL
                 "\n#pragma omp parallel\nif (omp_get_thread_num()) fesetround(FE_DOWNWARD);",
                 "");
    assert_all_end_as(run_after(LLVM_AS_GNU, "--plugin=team.c --threads=2" SMALL), "PASSED");
    run =
        run_after("KMP_INHERIT_FP_CONTROL=false " LLVM_AS_GNU, "--plugin=team.c --threads=2" SMALL);
    assert_string_equal(tool_diagnosis(run, 0), "fp-state-changed");
}

// The folder's name could not stand in LD_PRELOAD.
TEST(the_runtime_beside_a_library_is_the_one_that_runs) {
    const struct tool_run *run = tool_shell(
        "path() { sed -n \"s/^$1  *//p\" info; }; \"$DNNPROBE\" info >info; mkdir 'a b:c'\n"
        "cp \"$(path openmp)\" 'a b:c/libgomp.so.1'; cp \"$(path library)\" 'a b:c/libdnnl.so.3'\n"
        "LD_LIBRARY_PATH=$(dirname \"$(path library)\") \"$DNNPROBE\" info '--lib=a b:c'");
    assert_contains(run->output, "/a b:c/libgomp.so.1\n");

    // Only the library's first worker starts twice, and another library does not get its runtime.
    tool_write_text("count.sh",
                    "case $LD_PRELOAD in */proc/*) echo preloaded;; *) echo plain;; esac >>starts\n"
                    "exec \"$@\"\n");
    run = tool_shell("LD_LIBRARY_PATH=$(dirname \"$(sed -n 's/^library  *//p' info)\") "
                     "DNNPROBE_LAUNCHER='sh count.sh' \"$DNNPROBE\" --mode=I --matmul "
                     "'--lib=a b:c' --threads=1 2x2:2x2 --threads=2 2x2:2x2 --lib= 2x2:2x2 "
                     ">/dev/null && sort starts | xargs");
    assert_string_equal(run->output, "plain plain preloaded preloaded\n");
}

TEST(binding_leaves_a_worker_all_cores) {
    tool_require("two-cores");
    tool_shell("\"$DNNPROBE\" info | grep ^threads >unbound");
    assert_int_equal(tool_shell("OMP_PROC_BIND=true \"$DNNPROBE\" info | grep -qxFf unbound")->code,
                     0);
    tool_require("clang");
    plugin_write("plain.c", "", TEAM PLUGIN_MATMUL, "");
    assert_int_equal(tool_shell("OMP_PROC_BIND=true CC=clang-14 \"$DNNPROBE\" info "
                                "--plugin=plain.c | grep -qxFf unbound")
                         ->code,
                     0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_threadpool_build_plans_for_its_threads_and_runs_on_them),
        cmocka_unit_test(graphs_and_second_streams_get_the_pool_too),
        cmocka_unit_test(an_exported_program_has_its_own_pool),
        cmocka_unit_test(without_the_module_the_count_is_unknown),
        cmocka_unit_test(an_unknown_count_is_never_a_number),
        cmocka_unit_test(a_sequential_build_has_one_thread),
        cmocka_unit_test(tbb_gets_arenas_of_the_right_size),
        cmocka_unit_test(llvm_openmp_serves_a_plug_in_that_calls_it),
        cmocka_unit_test(llvm_openmp_under_the_name_of_gnu_keeps_the_floating_point_checks_right),
        cmocka_unit_test(the_runtime_beside_a_library_is_the_one_that_runs),
        cmocka_unit_test(binding_leaves_a_worker_all_cores),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
