// The machine's peaks: the kernels that measure them, their store, and when a run measures.
#include "support/testing.h"

#include <unistd.h>

#include "results/field.h"
#include "roof/bursts.h"
#include "roof/machine_peaks.h"
#include "support/tool.h"

#define TIMED "--max-ms-per-prb=2 --threads=1"
#define OWN_CACHE "DNNPROBE_PEAKS= XDG_CACHE_HOME=$PWD/cache \"$DNNPROBE\""

// Four cores with two hyperthreads each, and an L3 cache for each pair of cores.
TEST(threads_are_spread_over_cores_and_caches) {
    tool_shell(
        "for cpu in 0 1 2 3 4 5 6 7; do core=$((cpu / 2 * 2)) i=0; "
        "for cache in \"1 Data 32K $core\" \"1 Instruction 64K $core\" \"2 Unified 1024K $core\" "
        "\"3 Unified 8192K $((cpu / 4 * 4))\"; do set -- $cache; d=sys/cpu$cpu/cache/index$i; "
        "mkdir -p $d; echo $1 >$d/level; echo $2 >$d/type; echo $3 >$d/size; "
        "echo $4-$(($4 + 1)) >$d/shared_cpu_list; i=$((i + 1)); done; done");
    static const int order[] = {0, 4, 2, 6, 1, 5};
    cpu_set_t allowed;
    struct topology topology;
    CPU_ZERO(&allowed);
    for (size_t cpu = 0; cpu < 8; cpu++)
        CPU_SET(cpu, &allowed);
    assert_true(topology_choose("sys", &allowed, COUNT_OF(order), &topology));
    assert_memory_equal(topology.cpus, order, sizeof order);
    assert_int_equal(topology.cache_count, 3);
    assert_exactly(topology.caches[0].bytes, 4 << 15);
    assert_exactly(topology.caches[1].bytes, 4 << 20);
    assert_exactly(topology.caches[2].bytes, 16 << 20);
    assert_false(topology_choose("nothing", &allowed, 1, &topology));
}

// Each kernel has this rate, and memory has it too.
static struct stored_measurement stored_at(double rate) {
    struct stored_measurement stored = {
        {1, .level_count = 1, .levels = {{"memory", 0, {rate, rate, rate}}}}, time(NULL), 1};
    for (int i = 0; kernels_math[i].name; i++)
        stored.measurement.gflops[i] = rate;
    return stored;
}

TEST(every_kernel_that_the_cpu_has_runs) {
    const struct topology topology = {1, {sched_getcpu()}, 2, {{"L1", 32768}, {"L2", 1 << 20}}};
    struct measurement measurement;
    assert_true(measurement_take(&topology, 0, &measurement));
    for (int i = 0; kernels_math[i].name; i++) {
        assert_true(i < MOST_MATH_KERNELS);
        assert_int_equal(measurement.gflops[i] > 0, !(kernels_math[i].needs & ~kernels_enable()));
    }
    assert_int_equal(measurement.level_count, 3);
    for (enum traffic traffic = 0; traffic < TRAFFIC_COUNT; traffic++) {
        assert_true(measurement.levels[2].gbps[traffic] > 0);
        assert_true(measurement.levels[0].gbps[traffic] >= measurement.levels[2].gbps[traffic]);
    }
}

static int warm_ups;

// NOLINTBEGIN(readability-non-const-parameter): other probes write
static double do_one(UNUSED const struct probe *probe, UNUSED char *memory, UNUSED size_t *cursor) {
    return 1;
}

static double do_much(UNUSED const struct probe *probe, UNUSED char *memory,
                      UNUSED size_t *cursor) {
    warm_ups++;
    return 1e30;
}
// NOLINTEND(readability-non-const-parameter)

// No burst of length 0 is clean, so the thread always warms up to try again.
TEST(a_warm_up_of_its_own_runs_and_does_not_count) {
    struct probe probe = {do_one, .warm_up_ms = 0.01, .warm_up = do_much};
    assert_true(bursts_run(&probe, 1, (int[]){sched_getcpu()}, 1, 4096, 0));
    assert_true(warm_ups > 0);
    assert_true(probe.rate > 0 && probe.rate <= 1);
    assert_true(probe.is_disturbed);
}

// The letters are those of the patterns. Reading leaves no trace.
TEST(a_stream_writes_all_of_its_lanes_and_nothing_else) {
    enum { LANE = 1024, LENGTH = 512 };
    static const char *const patterns[STREAM_PATTERN_COUNT] = {
        "RRRR", "PPPP", "WWWW", "NNNN", "RRWW", "RRNN", "RRW-", "RRN-", "UUUU"};
    static _Alignas(64) char memory[STREAM_LANES][LANE];
    // Without the higher bits, there are the narrower vectors.
    for (unsigned mask = 0; mask < 256; mask = 2 * mask + 1) {
        for (enum stream_pattern pattern = 0; pattern < STREAM_PATTERN_COUNT; pattern++) {
            memset(memory, 7, sizeof memory);
            kernels_stream(pattern, kernels_features() & mask)(
                (char *[]){memory[0], memory[1], memory[2], memory[3]}, STREAM_RUN, LENGTH);
            for (int at = 0; at < STREAM_LANES * LANE; at++)
                assert_int_equal(memory[at / LANE][at % LANE] != 7,
                                 at % LANE < LENGTH && strchr("WNU", patterns[pattern][at / LANE]));
        }
    }
}

TEST(an_instruction_set_has_the_peaks_of_its_own_kernels) {
    struct measurement measurement = stored_at(1).measurement;
    struct peaks peaks;
    for (int i = 0; kernels_math[i].name; i++)
        measurement.gflops[i] = kernels_math[i].operations;
#ifdef __x86_64__
    // As multiples of one operation in each of 15 accumulators.
    static const struct {
        const char *isa;
        double f32, bf16, f16_sums, int8;
    } rows[] = {
        {"sse41", 8, 8, 8, 32},
        {"avx", 16, 16, 16, 32},
        {"avx2", 16, 16, 16, 64},
        {"avx512_core", 32, 32, 32, 128},
        {"avx512_core_bf16", 32, 64, 32, 128},
        {"avx512_core_fp16", 32, 64, 64, 128},
        {"avx10_2_512", 32, 64, 0, 128},
        {"avx512_core_amx", 32, 6553.6, 64, 13107.2},
        {"avx512_core_amx_fp16", 32, 6553.6, 6553.6, 13107.2},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        measurement_get_peaks(&measurement, ~0U, rows[i].isa, &peaks);
        assert_near(peaks.gflops[MATH_F32] / 15, rows[i].f32, 1e-9);
        assert_near(peaks.gflops[MATH_BF16] / 15, rows[i].bf16, 1e-9);
        assert_near(peaks.gflops[MATH_F16_SUMS] / 15, rows[i].f16_sums, 1e-9);
        assert_near(peaks.gflops[MATH_INT8] / 15, rows[i].int8, 1e-9);
    }
#endif
    // A CPU with no extension has 128 bits, and computes bf16 in f32.
    measurement_get_peaks(&measurement, 0, "", &peaks);
    assert_exactly(peaks.gflops[MATH_F32], 2 * peaks.gflops[MATH_F64]);
    assert_exactly(peaks.gflops[MATH_BF16], peaks.gflops[MATH_F32]);
}

TEST(a_second_measurement_raises_figures_and_replaces_estimates) {
    struct measurement kept = stored_at(2).measurement;
    struct measurement other = stored_at(3).measurement;
    other.gflops[1] = 1;
    other.is_disturbed = true;
    measurement_merge(&kept, &other);
    assert_exactly(kept.gflops[0], 3);
    assert_exactly(kept.gflops[1], 2);
    assert_exactly(kept.levels[0].gbps[TRAFFIC_READ], 3);
    assert_true(kept.is_disturbed);
    other.is_disturbed = false;
    measurement_merge(&kept, &other);
    assert_exactly(kept.gflops[1], 1);
    assert_false(kept.is_disturbed);
}

static cpu_set_t use_own_cache(void) {
    cpu_set_t allowed;
    char folder[1100];
    text_format(folder, sizeof folder, "%s/cache", getenv("SCRATCH"));
    setenv("XDG_CACHE_HOME", folder, 1);
    tool_shell("rm -rf cache");
    assert_int_equal(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    return allowed;
}

TEST(stored_peaks_expire_and_may_be_damaged) {
    static const struct {
        int age_s;
        bool is_disturbed, is_kept;
    } rows[] = {{3600, false, true},
                {90000, false, false},
                {0, true, true},
                {3600, true, false},
                {-3600, false, false}};
    static const char *const damages[] = {"truncate -s 40 $f", "sed -i 's/7[.]0/-7.0/' $f",
                                          "echo '[1]' >$f",    "sed -i 's/\"gbps\"/\"x\"/' $f",
                                          "rm $f; mkfifo $f",  "rm -r cache; touch cache"};
    const cpu_set_t allowed = use_own_cache();
    struct stored_measurement stored = stored_at(7);
    struct stored_measurement loaded;
    for (int i = 0; i < COUNT_OF(rows); i++) {
        struct stored_measurement aged = stored;
        aged.taken -= rows[i].age_s;
        aged.measurement.is_disturbed = rows[i].is_disturbed;
        store_save(&allowed, &aged);
        assert_int_equal(store_load(&allowed, 1, &loaded), rows[i].is_kept);
    }
    for (int i = 0; i < COUNT_OF(damages); i++) {
        tool_shell("rm -r cache");
        store_save(&allowed, &stored);
        assert_true(store_load(&allowed, 1, &loaded));
        assert_exactly(loaded.measurement.levels[0].gbps[TRAFFIC_WRITE], 7);
        assert_false(store_load(&allowed, 2, &loaded));
        assert_int_equal(tool_shell("f=$(echo cache/dnnprobe/*); %s", damages[i])->code, 0);
        assert_false(store_load(&allowed, 1, &loaded));
        store_save(&allowed, &stored);
    }
}

TEST(only_a_timed_run_measures_and_only_if_it_must) {
    static const char timed[] = OWN_CACHE " run " TIMED " --json=result.json --matmul 64x64:64x64";
    const cpu_set_t allowed = use_own_cache();
    const struct tool_run *run =
        tool_shell(OWN_CACHE " run --mode=C --matmul 2x2:2x2 && " OWN_CACHE
                             " --mode=S --matmul 2x2:2x2 && " OWN_CACHE " --mode=P " TIMED
                             " --perf-template=csv --matmul 2x2:2x2 && " OWN_CACHE " info");
    assert_int_equal(run->code, 0);
    assert_contains(run->output, "peaks      unknown: not measured yet");
    assert_int_not_equal(access("cache", F_OK), 0);

    struct stored_measurement stored = stored_at(1e6);
    store_save(&allowed, &stored);
    assert_exactly(tool_number(tool_shell("%s", timed), 0, "roof.peak_gflops"), 1e6);
    assert_contains(tool_shell(OWN_CACHE " info --threads=1")->output, "f32 1000000,");

    // The case beats these, so they are measured again.
    stored = stored_at(1e-5);
    store_save(&allowed, &stored);
    run = tool_shell("%s", timed);
    assert_true(tool_number(run, 0, "roof.peak_gflops") > 1e-5);
    assert_string_equal(field_text(run->json, "machine.peaks.source"), "measured");
    assert_true(store_load(&allowed, 1, &stored));
    assert_int_equal(stored.attempts, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_are_spread_over_cores_and_caches),
        cmocka_unit_test(every_kernel_that_the_cpu_has_runs),
        cmocka_unit_test(a_warm_up_of_its_own_runs_and_does_not_count),
        cmocka_unit_test(a_stream_writes_all_of_its_lanes_and_nothing_else),
        cmocka_unit_test(an_instruction_set_has_the_peaks_of_its_own_kernels),
        cmocka_unit_test(a_second_measurement_raises_figures_and_replaces_estimates),
        cmocka_unit_test(stored_peaks_expire_and_may_be_damaged),
        cmocka_unit_test(only_a_timed_run_measures_and_only_if_it_must),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
