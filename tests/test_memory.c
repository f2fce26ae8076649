// Limits on memory are the machine's, and never count against the library.
#include "support/testing.h"

#include <unistd.h>

#include "base/bulk.h"
#include "base/cgroup.h"
#include "support/tool.h"

// Makes the folder `process` and a hierarchy under `mount`, whose groups job, job/step and
// job/step/task allow 9000, 5000 and any number of bytes, and use 6000, 1000 and 1000.
static void make_groups(const char *group, const char *mount, const char *limit_file,
                        const char *unlimited, const char *used_key) {
    const struct tool_run *run =
        tool_shell("rm -rf process mount; mkdir -p process mount/job/step/task\n"
                   "printf '%s' >process/cgroup\n"
                   "echo '1 0 8:1 / / rw - ext4 /dev/sda1 rw' >process/mountinfo\n"
                   "echo \"%s\" >>process/mountinfo\n"
                   "put() { echo $2 >$1/%s; printf 'file 7777\\n%s %%s\\n' $3 >$1/memory.stat; }\n"
                   "put mount/job 9000 6000; put mount/job/step 5000 1000\n"
                   "put mount/job/step/task %s 1000",
                   group, mount, limit_file, used_key, unlimited);
    assert_int_equal(run->code, 0);
}

TEST(the_tightest_of_nested_groups_counts) {
    make_groups("0::/job/step/task\\n", "2 1 0:2 / mount rw shared:4 - cgroup2 cgroup2 rw",
                "memory.max", "max", "anon");
    assert_exactly(cgroup_memory_left("process"), 3000);
    make_groups("5:cpu:/other\\n4:blkio,memory:/job/step/task\\n0::/\\n",
                "2 1 0:2 / mount rw - cgroup cgroup rw,blkio,memory", "memory.limit_in_bytes",
                "9223372036854771712", "total_rss");
    assert_exactly(cgroup_memory_left("process"), 3000);
}

TEST(a_container_sees_the_groups_from_its_own_down) {
    make_groups("0::/pod/task\\n", "2 1 0:2 /pod mount/job/step rw - cgroup2 cgroup2 rw",
                "memory.max", "max", "anon");
    assert_exactly(cgroup_memory_left("process"), 4000);
    make_groups("0::/\\n", "2 1 0:2 / mount/job/step rw - cgroup2 cgroup2 rw", "memory.max", "max",
                "anon");
    assert_exactly(cgroup_memory_left("process"), 4000);
}

TEST(the_limits_of_other_groups_do_not_count) {
    make_groups("0::/elsewhere\\n", "2 1 0:2 / mount rw - cgroup2 cgroup2 rw", "memory.max", "max",
                "anon");
    assert_true(isinf(cgroup_memory_left("process")));
    assert_true(isinf(cgroup_memory_left("absent")));
}

TEST(a_ulimit_never_makes_a_case_fail) {
#ifdef __SANITIZE_ADDRESS__
    tool_skip("no-sanitizer"); // its shadow memory fits under no limit
#endif
    int passes_without_blas = 0;
    for (int i = 0; i < 40; i++) {
        const struct tool_run *run =
            tool_shell("ulimit -%c %d; \"$DNNPROBE\" --threads=2 --matmul 64x64:64x64 --conv "
                       "ic16ih20oc16kh3 --json=result.json",
                       i % 2 ? 'd' : 'v', (20 + i / 2 * 30) * 1000);
        // The limit may leave no room to load the library, or dnnprobe itself.
        if (run->code != 0 && run->code != 4 && run->code != 127)
            fail_msg("limit %d: %s", i, run->output);
        passes_without_blas += strstr(run->output, "OpenBLAS") && strstr(run->output, "passed:2");
    }
    assert_between(passes_without_blas, 1, 40);
}

static long resident_mib(void) {
    const char *pages = tool_shell("cut -d ' ' -f 2 /proc/%d/statm", getpid())->output;
    return strtol(pages, NULL, 10) * (long)bulk_page_bytes() >> 20;
}

// Each call's scratch memory is a little too large for the place of the last, which an untouched
// block keeps from the end of the heap.
TEST(scratch_memory_that_cannot_be_reused_does_not_add_up) {
#ifdef __SANITIZE_ADDRESS__
    tool_skip("no-sanitizer"); // it has its own malloc
#endif
    enum { CALLS = 5, SCRATCH_MIB = 40 };
    const long before = resident_mib();
    void *untouched[CALLS];
    bulk_keep_freed();
    for (int call = 0; call < CALLS; call++) {
        const size_t bytes = (size_t)(SCRATCH_MIB + call) << 20;
        bulk_release_stranded();
        void *scratch = malloc(bytes);
        assert_non_null(scratch);
        explicit_bzero(scratch, bytes);
        assert_between(resident_mib() - before, SCRATCH_MIB / 2, SCRATCH_MIB * 3 / 2);
        untouched[call] = malloc(bytes + 1);
        free(scratch);
    }
    for (int call = 0; call < CALLS; call++)
        free(untouched[call]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tightest_of_nested_groups_counts),
        cmocka_unit_test(a_container_sees_the_groups_from_its_own_down),
        cmocka_unit_test(the_limits_of_other_groups_do_not_count),
        cmocka_unit_test(a_ulimit_never_makes_a_case_fail),
        cmocka_unit_test(scratch_memory_that_cannot_be_reused_does_not_add_up),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
