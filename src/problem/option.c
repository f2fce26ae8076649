#include "problem/option.h"

#include <string.h>

#include "problem/driver.h"
#include "problem/option_types.h"

static const char *const modes[] = {"C", "P", "CP", "R", "I", "L", "B"};
static const char *const fillings[] = {"default", "full", "nan"};
static const char *const engines[] = {"cpu", "gpu", "cpu:0", "gpu:0"};
static const char *const references[] = {"fast", "scalar"};
static const char *const directions[] = {"FWD_B", "FWD_D",  "FWD_I", "BWD_D",
                                         "BWD_W", "BWD_WB", "BWD_DW"};
static const char *const scratchpads[] = {"library", "user"};
static const char *const convolution_algorithms[] = {
    "direct", "wino", "auto", "convolution_direct", "convolution_winograd", "convolution_auto",
};
static const char *const isas[] = {
    "default",
    "sse41",
    "avx",
    "avx2",
    "avx2_vnni",
    "avx2_vnni_2",
    "avx512_core",
    "avx512_core_vnni",
    "avx512_core_bf16",
    "avx512_core_fp16",
    "avx512_core_amx",
    "avx512_core_amx_fp16",
    "avx10_1_512",
    "avx10_1_512_amx",
    "avx10_1_512_amx_fp16",
    "avx10_2_512",
    "avx10_2_512_amx_2",
};

static bool has_bias(const struct problem *problem) {
    return problem->bias_dtype != DTYPE_UNDEF;
}

#define FIELD(kind, member) .type = &option_##kind, .offset = offsetof(struct problem, member)
#define CHOICE(member, list)                                                                       \
    FIELD(choice, member), .choices = {list, sizeof(char *), COUNT_OF(list)}

// One row an option: name, alias, value, help and default; then scope and type.
// clang-format off
static const struct option options[OPTION_COUNT] = {
    [OPTION_MODE] = {"mode", NULL, "MODE",
        "C checks, P times, CP does both, B checks bitwise repeatability; "
        "R only runs, I only creates, L only lists",
        "C", SCOPE_SETTING, CHOICE(settings.mode, modes)},
    [OPTION_MAX_MS] = {"max-ms-per-prb", NULL, "MS",
        "the most time to spend on timing a case",
        "1000", SCOPE_SETTING, FIELD(float, settings.budget_ms), .least = 0, .most = 3.6e6},
    [OPTION_FIXED_RUNS] = {"fix-times-per-prb", NULL, "N",
        "time exactly N calls; 0 samples until the median is known",
        "0", SCOPE_SETTING, FIELD(int64, settings.fixed_runs), .most = 1e7},
    [OPTION_ENGINE] = {"engine", NULL, "KIND",
        "the device; only cpu can run cases",
        "cpu", SCOPE_SETTING, CHOICE(settings.environment.engine, engines), .most = 2},
    [OPTION_LIB] = {"lib", NULL, "PATH",
        "the oneDNN 3.x to test: a libdnnl.so, or a folder or prefix that has one",
        "", SCOPE_SETTING, FIELD(path, settings.environment.library)},
    [OPTION_ISA] = {"isa", NULL, "ISA",
        "the newest instruction set that the library may use, such as avx2",
        "default", SCOPE_SETTING, true, CHOICE(settings.environment.isa, isas)},
    [OPTION_THREADS] = {"threads", NULL, "N",
        "OpenMP threads; 0 leaves it to OMP_NUM_THREADS, or uses every core",
        "0", SCOPE_SETTING, true, FIELD(int, settings.environment.threads), .most = 4096},
    [OPTION_TIMEOUT] = {"timeout", NULL, "SECONDS",
        "the limit for each library call; 0 means 60 s, and more for very large problems",
        "0", SCOPE_SETTING, FIELD(float, settings.timeout_s), .most = 1e7},
    [OPTION_SEED] = {"seed", NULL, "N",
        "the seed of the test data",
        "0", SCOPE_SETTING, true, FIELD(int64, settings.seed), .most = 0x1p53},
    [OPTION_REF] = {"ref", NULL, "PATH",
        "the reference: fast (f64 GEMM, audited by the scalar code) or scalar",
        "fast", SCOPE_SETTING, CHOICE(settings.reference, references)},
    [OPTION_FILL] = {"fill", NULL, "KIND",
        "the test data: default, full (whole integer ranges, even past the library's documented "
        "limits) or nan (NaN and infinity in some rows)",
        "default", SCOPE_SETTING, true, CHOICE(settings.filling, fillings)},
    [OPTION_DATA] = {"data", NULL, "DIR",
        "read src.npy, wei.npy, bia.npy and so on from a folder; dst.npy is the expected output",
        "", SCOPE_SETTING, FIELD(path, settings.data)},
    [OPTION_SAVE_FAILED] = {"save-failed", NULL, "DIR",
        "save the tensors of each wrong result under DIR, in the form that --data reads",
        "", SCOPE_SETTING, FIELD(path, settings.save_folder)},

    [OPTION_DIR] = {"dir", NULL, "DIR",
        "FWD_B (training, with an f32 bias), FWD_D (training) or FWD_I (inference)",
        "FWD_B", SCOPE_PROBLEM, true, CHOICE(direction, directions)},
    [OPTION_DT] = {"dt", NULL, "SRC:WEI:DST",
        "data types, or one for all three: f32, bf16, f16, s32, s8, u8",
        "f32:f32:f32", SCOPE_PROBLEM, true, FIELD(dtypes, dtypes)},
    [OPTION_BIAS_DT] = {"bia-dt", "bia_dt", "TYPE",
        "the bias's data type; undef for no bias",
        "undef", SCOPE_PROBLEM, true, FIELD(dtype, bias_dtype)},
    [OPTION_BIAS_MASK] = {"bia_mask", "bia-mask", "BITS",
        "the dimensions of dst along which the bias varies; bit 0 is the first",
        "2", SCOPE_PROBLEM, true, FIELD(int, bias_mask), .most = 4095, .matters = has_bias},
    [OPTION_STAG] = {"stag", NULL, "TAG",
        "src's layout: any, abx, axb, acdb, nhwc, aBx16b and so on",
        "any", SCOPE_PROBLEM, true, FIELD(tag, tags[MAIN_SRC])},
    [OPTION_WTAG] = {"wtag", NULL, "TAG",
        "the weights' layout",
        "any", SCOPE_PROBLEM, true, FIELD(tag, tags[MAIN_WEI])},
    [OPTION_DTAG] = {"dtag", NULL, "TAG",
        "dst's layout",
        "any", SCOPE_PROBLEM, true, FIELD(tag, tags[MAIN_DST])},
    [OPTION_STRIDES] = {"strides", NULL, "SRC:WEI:DST",
        "strides in elements, in place of tags, such as 8x1::16x1",
        "::", SCOPE_PROBLEM, true, FIELD(strides, strides)},
    [OPTION_CONVOLUTION_ALG] = {"alg", NULL, "ALG",
        "direct, wino or auto",
        "direct", SCOPE_PROBLEM, true, CHOICE(convolution_algorithm, convolution_algorithms),
        .most = 3},
    [OPTION_MB] = {"mb", NULL, "N",
        "replaces the descriptor's minibatch; 0 keeps it",
        "0", SCOPE_PROBLEM, true, FIELD(int, minibatch), .most = INT32_MAX},
    [OPTION_SCALES] = {"attr-scales", NULL, "TENSOR:MASK[:VALUE]+...",
        "scales, such as src:common:0.25+wei:per_oc+dst:common:2",
        "", SCOPE_PROBLEM, true, FIELD(scales, scales)},
    [OPTION_ZERO_POINTS] = {"attr-zero-points", NULL, "TENSOR:MASK[:VALUE]+...",
        "zero points, such as src:common:3+dst:per_dim_1",
        "", SCOPE_PROBLEM, true, FIELD(zero_points, zero_points)},
    [OPTION_POST_OPS] = {"attr-post-ops", NULL, "OP+...",
        "sum[:SCALE[:ZP[:TYPE]]], ELTWISE[:ALPHA[:BETA]], BINARY:TYPE[:MASK[:TAG]], prelu[:MASK]",
        "", SCOPE_PROBLEM, true, FIELD(post_ops, post_ops)},
    [OPTION_SCRATCHPAD] = {"attr-scratchpad", NULL, "OWNER",
        "who provides scratch memory: library or user",
        "library", SCOPE_PROBLEM, true, CHOICE(scratchpad, scratchpads)},

    [OPTION_IMPL] = {"impl", NULL, "NAME,...",
        "use the first kernel whose name contains one of these",
        "", SCOPE_FILTER, FIELD(kept_kernels, filter)},
    [OPTION_SKIP_IMPL] = {"skip-impl", NULL, "NAME,...",
        "pass over kernels whose name contains one of these",
        "", SCOPE_FILTER, FIELD(skipped_kernels, filter)},
    [OPTION_MATCH] = {"match", NULL, "REGEX",
        "keep only cases whose reproducer matches this POSIX basic regular expression",
        "", SCOPE_FILTER},
    [OPTION_BATCH] = {"batch", NULL, "FILE",
        "read options and problems from a file",
        "", SCOPE_ACTION},
    [OPTION_RESET] = {"reset", NULL, NULL,
        "put problem options and filters back to their defaults",
        "", SCOPE_ACTION},

    [OPTION_JSON] = {"json", NULL, "FILE",
        "also write the results as JSON",
        "", SCOPE_REPORT},
    [OPTION_PERF_TEMPLATE] = {"perf-template", NULL, "TEMPLATE",
        "the format of perf lines: def, csv, or text with fields such as %prb% and %-time%",
        "def", SCOPE_REPORT},
};
// clang-format on

const struct option *option_get(enum option_id id) {
    return &options[id];
}

const char *option_isa_name(int isa) {
    return isas[isa];
}

bool option_is_in_line(enum option_id id) {
    return options[id].type != NULL;
}

bool option_find(const char *name, const struct driver *driver, enum option_id *id,
                 struct error *error) {
    *id = OPTION_NONE;
    for (enum option_id row = OPTION_FIRST; row < OPTION_COUNT; row++) {
        const struct option *option = &options[row];
        if (strcmp(name, option->name) != 0 && (!option->alias || strcmp(name, option->alias) != 0))
            continue;
        if (!*id || (driver && driver_takes(driver, row)))
            *id = row;
    }
    if (*id)
        return true;
    const char *nearest = names_nearest(NAMES_IN(options, name), name);
    if (nearest)
        return FAIL(error, "unknown option; did you mean --%s?", nearest);
    return FAIL(error, "unknown option; dnnprobe --help lists them");
}

bool option_apply(enum option_id id, const char *text, struct problem *problem,
                  struct error *error) {
    const struct option *option = &options[id];
    if (!*text)
        text = problem->driver ? driver_default(problem->driver, id) : option->default_text;
    return option->type->parse(option, text, (char *)problem + option->offset, error);
}

void option_print(struct text *text, enum option_id id, const struct problem *problem) {
    const struct option *option = &options[id];
    option->type->print(option, (const char *)problem + option->offset, text);
}
