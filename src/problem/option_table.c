#include "problem/option_table.h"

#include <math.h>

#include "base/architecture.h"
#include "problem/option_types.h"
#include "problem/precision.h"

static const char *const modes[] = {"C", "P", "CP", "R", "I", "L", "B", "F", "S"};
static const char *const hints_names[] = {"none", "no_hints", "prefer_ymm"};
static const char *const verbosities[] = {"0", "1", "2", "dispatch", "all"};
static const char *const cold_caches[] = {"none", "wei", "all"};
static const char *const accumulations[] = {"strict", "relaxed", "any", "s32", "f32", "f16"};
static const char *const fillings[] = {"default", "full", "nan"};
static const char *const engines[] = {"cpu", "gpu", "cuda"};
static const char *const gpu_models[] = {"none", "a100", "h100"};
static const char *const references[] = {"fast", "scalar"};
static const char *const directions[] = {"FWD_B", "FWD_D",  "FWD_I", "BWD_D",
                                         "BWD_W", "BWD_WB", "BWD_DW"};
static const char *const prepacks[] = {"none", "pin", "requery"};
static const char *const scratchpads[] = {"library", "user"};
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
    // The later names of the last two, which older libraries do not know.
    "avx10_2",
    "avx10_2_amx_2",
    "advanced_simd",
    "sve_128",
    "sve_256",
    "sve_512",
};
enum { FIRST_ARM_ISA = COUNT_OF(isas) - 4, RENAMED_ISAS = 2 };
static const char *const modifiers[] = {"none", "M", "P", "PM", "MP"};

static bool has_bias(const struct problem *problem) {
    return problem->bias_dtype != DTYPE_UNDEF;
}

static bool is_prepacked(const struct problem *problem) {
    return problem->prepack != PREPACK_NONE;
}

#define CHOICE(member, list) PROBLEM_FIELD(choice, member), OPTION_CHOICES(list)
#define BOOLEAN(member) PROBLEM_FIELD(choice, member), OPTION_BOOLEAN
#define UNSUPPORTED(which) PROBLEM_FIELD(unsupported, unsupported[UNSUPPORTED_##which])

// One row an option: name, alias, value, help and default; then scope and type.
// clang-format off
const struct option option_table[OPTION_SHARED_COUNT] = {
    [OPTION_MODE] = {"mode", NULL, "MODE",
        "C checks, P times, CP does both, B checks bitwise repeatability; "
        "R only runs, I only creates, L only lists; F times for at most 10 ms, S times one call",
        "C", SCOPE_SETTING, CHOICE(settings.mode, modes)},
    [OPTION_MAX_MS] = {"max-ms-per-prb", NULL, "MS",
        "the most time to spend on timing a case",
        "1000", SCOPE_SETTING, PROBLEM_FIELD(float, settings.budget_ms), .least = 0, .most = 3.6e6},
    [OPTION_FIXED_RUNS] = {"fix-times-per-prb", NULL, "N",
        "time exactly N calls; 0 samples until the median is known",
        "0", SCOPE_SETTING, PROBLEM_FIELD(int64, settings.fixed_runs), .most = 1e7},
    [OPTION_ENGINE] = {"engine", NULL, "KIND[:N]",
        "cpu; cuda, for cuDNN and cuBLASLt; or gpu, which is oneDNN's GPU engine if it has one, "
        "and otherwise cuda",
        "cpu", SCOPE_SETTING, PROBLEM_FIELD(engine, settings.environment.engine),
        .choices = {engines, sizeof(char *), COUNT_OF(engines)}},
    [OPTION_GPU_MODEL] = {"gpu-model", NULL, "MODEL",
        "with --engine=cuda --mode=I, find kernels for an a100 or an h100 without a device",
        "none", SCOPE_SETTING, CHOICE(settings.environment.gpu_model, gpu_models)},
    [OPTION_LIBRARY_MEMORY] = {"library-memory", NULL, "BOOL",
        "let oneDNN allocate every tensor on a CPU too, and copy in and out as for a GPU",
        "false", SCOPE_SETTING, BOOLEAN(settings.environment.uses_library_memory)},
    [OPTION_CANONICAL] = {"canonical", NULL, "BOOL",
        "spell out a problem's options in reproducers even at their defaults",
        "false", SCOPE_SETTING, BOOLEAN(settings.spells_defaults)},
    [OPTION_ISA_HINTS] = {"cpu-isa-hints", NULL, "HINTS",
        "none, no_hints or prefer_ymm",
        "none", SCOPE_SETTING, CHOICE(settings.environment.isa_hints, hints_names)},
    [OPTION_CHECK_REF_IMPL] = {"check-ref-impl", NULL, "BOOL",
        "fail a case that gets a reference kernel",
        "false", SCOPE_SETTING, BOOLEAN(settings.forbids_reference_kernel)},
    [OPTION_COLD_CACHE] = {"cold-cache", NULL, "WHAT",
        "what to flush from the caches before each timed call: none, wei or all",
        "none", SCOPE_SETTING, CHOICE(settings.cold_cache, cold_caches)},
    [OPTION_REPEATS] = {"repeats-per-prb", NULL, "N",
        "run each case N times",
        "1", SCOPE_SETTING, PROBLEM_FIELD(int, settings.repeats), .least = 1, .most = 1e6},
    [OPTION_GLOBAL_IMPL] = {"global-impl", NULL, "NAME,...",
        "as --impl, in place of any filter that a batch file sets",
        "", SCOPE_SETTING, PROBLEM_FIELD(kept_kernels, settings.global_filter)},
    [OPTION_GLOBAL_SKIP_IMPL] = {"global-skip-impl", NULL, "NAME,...",
        "as --skip-impl, in place of any filter that a batch file sets",
        "", SCOPE_SETTING, PROBLEM_FIELD(skipped_kernels, settings.global_filter)},
    [OPTION_LIB] = {"lib", NULL, "PATH",
        "the oneDNN 3.x to test: a libdnnl.so or PyTorch's libtorch_cpu.so, or a folder that has one",
        "", SCOPE_SETTING, PROBLEM_FIELD(path, settings.environment.library)},
    [OPTION_PLUGIN] = {"plugin", NULL, "KERNELS",
        "test your own kernels in place of oneDNN's: a source such as mine.c, a mine.so, or "
        "cblas[:LIBRARY]",
        "", SCOPE_SETTING, PROBLEM_FIELD(path, settings.environment.plugin)},
    [OPTION_ISA] = {"isa", NULL, "ISA",
        "the newest instruction set that the library may use, such as avx2 or sve_256",
        "default", SCOPE_SETTING, true, CHOICE(settings.environment.isa, isas)},
    [OPTION_THREADS] = {"threads", NULL, "N",
        "the library's threads; 0 leaves it to OMP_NUM_THREADS, or uses every core",
        "0", SCOPE_SETTING, true, PROBLEM_FIELD(int, settings.environment.threads), .most = 4096},
    [OPTION_PRIMITIVE_CACHE] = {"primitive-cache", NULL, "N",
        "let oneDNN cache N primitives; 0 leaves it to ONEDNN_PRIMITIVE_CACHE_CAPACITY, or turns "
        "the cache off",
        "0", SCOPE_SETTING, PROBLEM_FIELD(int, settings.environment.primitive_cache), .most = INT32_MAX},
    [OPTION_LIBRARY_VERBOSE] = {"onednn-verbose", NULL, "LEVEL",
        "let oneDNN print its own log, which replay reads: 1 has each call, 2 creations too; or "
        "dispatch, or all",
        "0", SCOPE_SETTING, CHOICE(settings.environment.verbosity, verbosities)},
    [OPTION_TIMEOUT] = {"timeout", NULL, "SECONDS",
        "the limit for each library call; 0 means 60 s, and more for very large problems",
        "0", SCOPE_SETTING, PROBLEM_FIELD(float, settings.timeout_s), .most = 1e7},
    [OPTION_SEED] = {"seed", NULL, "N",
        "the seed of the test data",
        "0", SCOPE_SETTING, true, PROBLEM_FIELD(int64, settings.seed), .most = 0x1p53},
    [OPTION_REF] = {"ref", NULL, "PATH",
        "the reference: fast (GEMM, audited by the scalar code) or scalar",
        "fast", SCOPE_SETTING, CHOICE(settings.reference, references)},
    [OPTION_FILL] = {"fill", NULL, "KIND",
        "the test data: default, full (whole integer ranges, even past the library's documented "
        "limits) or nan (NaN and infinity in some rows)",
        "default", SCOPE_SETTING, true, CHOICE(settings.filling, fillings)},
    [OPTION_PRECISION] = {"precision", NULL, "NAME",
        "set the types, scales, zero points and math mode that belong together, where they fit: "
        "f32, bf16, f16, w8a8, w8a16 or w4a16",
        "none", SCOPE_SETTING, true, CHOICE(settings.precision, precision_names)},
    [OPTION_DATA] = {"data", NULL, "DIR",
        "read src.npy, wei.npy, bia.npy and so on from a folder; dst.npy is the expected output",
        "", SCOPE_SETTING, PROBLEM_FIELD(path, settings.data)},
    [OPTION_SAVE_FAILED] = {"save-failed", NULL, "DIR",
        "save the tensors of each wrong result under DIR, in the form that --data reads",
        "", SCOPE_SETTING, PROBLEM_FIELD(path, settings.save_folder)},
    [OPTION_SAVE_PACKED] = {"save-packed", NULL, "FILE",
        "store one case's weights in its kernel's layout",
        "", SCOPE_SETTING, PROBLEM_FIELD(path, settings.save_packed)},
    [OPTION_LOAD_PACKED] = {"load-packed", NULL, "FILE",
        "run from stored weights, and repack them if the kernel wants another layout",
        "", SCOPE_SETTING, PROBLEM_FIELD(path, settings.load_packed)},

    [OPTION_DIR] = {"dir", NULL, "DIR",
        "FWD_B (training, with an f32 bias), FWD_D (training), FWD_I (inference), or the gradient "
        "of src (BWD_D), weights (BWD_W), weights and bias (BWD_WB), or "
        "a norm's src, scale and shift (BWD_DW)",
        "FWD_B", SCOPE_PROBLEM, true, CHOICE(direction, directions)},
    [OPTION_DT] = {"dt", NULL, "SRC:WEI:DST",
        "data types, or one for all three, by PyTorch's names or these: "
        "f32, bf16, f16, s32, s8, u8, f64, f8_e5m2, f8_e4m3, "
        "f4_e2m1, s4, u4",
        "f32:f32:f32", SCOPE_PROBLEM, true, PROBLEM_FIELD(dtypes, dtypes), .tensors = TENSOR_SRC | TENSOR_WEI | TENSOR_DST},
    [OPTION_DT_PAIR] = {"dt", NULL, "SRC:DST",
        "data types, or one for both",
        "f32:f32", SCOPE_PROBLEM, true, PROBLEM_FIELD(dtypes, dtypes), .tensors = TENSOR_SRC | TENSOR_DST},
    [OPTION_DT_SINGLE] = {"dt", NULL, "TYPE",
        "the data type",
        "f32", SCOPE_PROBLEM, true, PROBLEM_FIELD(dtypes, dtypes), .tensors = TENSOR_SRC | TENSOR_DST, .most = 1},
    [OPTION_SDT] = {"sdt", NULL, "TYPE",
        "src's data type",
        "f32", SCOPE_PROBLEM, true, PROBLEM_FIELD(dtypes, dtypes), .tensors = TENSOR_SRC},
    [OPTION_DDT] = {"ddt", NULL, "TYPE",
        "dst's data type",
        "f32", SCOPE_PROBLEM, true, PROBLEM_FIELD(dtypes, dtypes), .tensors = TENSOR_DST},
    [OPTION_BIAS_DT] = {"bia-dt", "bia_dt", "TYPE",
        "the bias's data type; undef for no bias",
        "undef", SCOPE_PROBLEM, true, PROBLEM_FIELD(dtype, bias_dtype)},
    [OPTION_BIAS_MASK] = {"bia_mask", "bia-mask", "BITS",
        "the dimensions of dst along which the bias varies; bit 0 is the first",
        "2", SCOPE_PROBLEM, true, PROBLEM_FIELD(int, bias_mask), .most = 4095, .matters = has_bias},
    [OPTION_STAG] = {"stag", NULL, "TAG",
        "src's layout: any, abx, axb, acdb, nhwc, aBx16b and so on",
        "any", SCOPE_PROBLEM, true, PROBLEM_FIELD(tag, tags[MAIN_SRC])},
    [OPTION_TAG] = {"tag", NULL, "TAG",
        "src's layout, which dst follows",
        "abx", SCOPE_PROBLEM, true, PROBLEM_FIELD(tag, tags[MAIN_SRC])},
    [OPTION_WTAG] = {"wtag", NULL, "TAG",
        "the weights' layout",
        "any", SCOPE_PROBLEM, true, PROBLEM_FIELD(tag, tags[MAIN_WEI])},
    [OPTION_DTAG] = {"dtag", NULL, "TAG",
        "dst's layout",
        "any", SCOPE_PROBLEM, true, PROBLEM_FIELD(tag, tags[MAIN_DST])},
    [OPTION_STRIDES] = {"strides", NULL, "SRC:WEI:DST",
        "strides in elements, in place of tags, such as 8x1::16x1",
        "::", SCOPE_PROBLEM, true, PROBLEM_FIELD(strides, strides), .tensors = TENSOR_SRC | TENSOR_WEI | TENSOR_DST},
    [OPTION_INPLACE] = {"inplace", NULL, "BOOL",
        "write the output over the input",
        "false", SCOPE_PROBLEM, true, BOOLEAN(in_place)},
    [OPTION_MB] = {"mb", NULL, "N",
        "replaces the descriptor's minibatch; 0 keeps it",
        "0", SCOPE_PROBLEM, true, PROBLEM_FIELD(int64, minibatch), .most = 0x1p56},
    [OPTION_SCALES] = {"attr-scales", NULL, "TENSOR:MASK[:VALUE]+...",
        "scales, such as src:common:0.25+wei:per_oc+dst:common:2",
        "", SCOPE_PROBLEM, true, PROBLEM_FIELD(scales, scales)},
    [OPTION_ZERO_POINTS] = {"attr-zero-points", NULL, "TENSOR:MASK[:VALUE]+...",
        "zero points, such as src:common:3+dst:per_dim_1",
        "", SCOPE_PROBLEM, true, PROBLEM_FIELD(zero_points, zero_points)},
    [OPTION_POST_OPS] = {"attr-post-ops", NULL, "OP+...",
        "sum[:SCALE[:ZP[:TYPE]]], ELTWISE[:ALPHA[:BETA]], BINARY:TYPE[:MASK[:TAG]], prelu[:MASK], "
        "select:TYPE[.MASK[.TAG]], dw:kKsSpP[:TYPE]",
        "", SCOPE_PROBLEM, true, PROBLEM_FIELD(post_ops, post_ops)},
    [OPTION_SCRATCHPAD] = {"attr-scratchpad", NULL, "OWNER",
        "who provides scratch memory: library or user",
        "library", SCOPE_PROBLEM, true, CHOICE(scratchpad, scratchpads)},
    [OPTION_FPMATH] = {"attr-fpmath", NULL, "MODE[:BOOL]",
        "what f32 may be rounded to: strict, tf32, bf16, f16 or any; true also lets integer "
        "weights be converted",
        "strict", SCOPE_PROBLEM, true, PROBLEM_FIELD(fpmath, fpmath)},
    [OPTION_ACCUMULATION] = {"attr-acc-mode", NULL, "MODE",
        "the accumulator: strict, relaxed, any, s32, f32 or f16",
        "strict", SCOPE_PROBLEM, true, CHOICE(accumulation, accumulations)},
    [OPTION_DETERMINISTIC] = {"attr-deterministic", NULL, "BOOL",
        "ask for, and check, the same bits from every execution",
        "false", SCOPE_PROBLEM, true, BOOLEAN(deterministic)},
    [OPTION_CREATION_THREADS] = {"ctx-init", NULL, "THREADS",
        "the threads that the library sees while it creates a primitive",
        "auto", SCOPE_PROBLEM, true, PROBLEM_FIELD(context, creation_threads)},
    [OPTION_EXECUTION_THREADS] = {"ctx-exe", NULL, "THREADS",
        "the threads that the library has while it executes one",
        "auto", SCOPE_PROBLEM, true, PROBLEM_FIELD(context, execution_threads)},
    [OPTION_PREPACK] = {"prepack", NULL, "FLOW",
        "pack the weights before the attributes are known, as PyTorch does; then pin that layout, "
        "or requery and repack once",
        "none", SCOPE_PROBLEM, true, CHOICE(prepack, prepacks)},
    [OPTION_PREPACK_MB] = {"prepack-mb", NULL, "N",
        "the minibatch, or a matmul's rows, assumed at packing; 0 is the case's own",
        "0", SCOPE_PROBLEM, true, PROBLEM_FIELD(int, prepack_minibatch), .most = INT32_MAX,
        .matters = is_prepacked},
    [OPTION_DATA_FORMAT] = {"data-format", NULL, "TAG",
        "the layout in which the application holds src and dst: nhwc, nchw or a plain tag; "
        "reorders to and from the kernel's are timed with it",
        "any", SCOPE_PROBLEM, true, PROBLEM_FIELD(data_format, data_format)},
    [OPTION_CONST_WEIGHTS] = {"const-weights", NULL, "BOOL",
        "false reorders the weights from plain order on every call",
        "true", SCOPE_PROBLEM, true, BOOLEAN(has_constant_weights)},

    [OPTION_OFLAG] = {"oflag", NULL, "FLAG:MASK+...",
        "the compensation that follows int8 weights: s8s8_comp for an s8 src, zp_comp for src's "
        "zero point",
        "", SCOPE_PROBLEM, true, PROBLEM_FIELD(compensations, compensations)},
    [OPTION_ENCODING] = {"encoding", NULL, "SRC:WEI:DST",
        "sparse tensors, as csr, coo or packed with the share of zeros, such as csr+0.9::",
        "", SCOPE_PROBLEM, true, PROBLEM_FIELD(encodings, encodings)},
    [OPTION_REDUCTIONS] = {"attr-precomputed-reductions", NULL, "TENSOR:MASK:TYPE:GROUPS",
        "give the kernel the sums of groups of src, such as src:per_tensor:s32:1x128",
        "", SCOPE_PROBLEM, true, PROBLEM_FIELD(reductions, reductions)},
    [OPTION_DROPOUT] = {"attr-dropout", NULL, "P[:SEED[:TAG[:OFFSET[:BOOL]]]]",
        "drop results with probability P; TAG is the mask's, or undef for none; true passes "
        "host scalars",
        "", SCOPE_PROBLEM, true, PROBLEM_FIELD(dropout, dropout)},
    [OPTION_ROUNDING] = {"attr-rounding-mode", NULL, "TENSOR:MODE[:SEED]+...",
        "how dst, diff_src or diff_weights is rounded: environment or stochastic",
        "", SCOPE_PROBLEM, true, PROBLEM_FIELD(rounding, rounding)},

    // These have no help, and a case that uses one is skipped.
    [OPTION_CROSS_ENGINE] = {"cross-engine", NULL, "KIND", NULL,
        "none", SCOPE_PROBLEM, true, UNSUPPORTED(CROSS_ENGINE)},
    [OPTION_GROUPED] = {"grouped", NULL, "GROUPS", NULL, "", SCOPE_PROBLEM, true, UNSUPPORTED(GROUPED)},
    [OPTION_BUFFER_PREFIX] = {"buffer-prefix", NULL, "PREFIX", NULL,
        "", SCOPE_SETTING, UNSUPPORTED(BUFFER_PREFIX)},

    [OPTION_IMPL] = {"impl", NULL, "NAME,...",
        "use the first kernel whose name contains one of these",
        "", SCOPE_FILTER, PROBLEM_FIELD(kept_kernels, filter)},
    [OPTION_SKIP_IMPL] = {"skip-impl", NULL, "NAME,...",
        "pass over kernels whose name contains one of these",
        "", SCOPE_FILTER, PROBLEM_FIELD(skipped_kernels, filter)},
    [OPTION_IMPL_INDEX] = {"impl-index", NULL, "N",
        "pass over the first N kernels that the other filters leave",
        "0", SCOPE_FILTER, true, PROBLEM_FIELD(int, kernel_index), .most = 1000},
    [OPTION_MATCH] = {"match", NULL, "REGEX",
        "keep only cases whose reproducer or name matches this POSIX basic regular expression",
        "", SCOPE_FILTER},
    [OPTION_BATCH] = {"batch", NULL, "FILE",
        "read options and problems from a file",
        "", SCOPE_ACTION},
    [OPTION_CASE] = {"case", NULL, "FILE",
        "for --graph, in place of a descriptor: a file in oneDNN's graph dump format",
        "", SCOPE_ACTION},
    [OPTION_LOG] = {"log", NULL, "FILE",
        "take the cases of an ONEDNN_VERBOSE log, weighted by their calls; - is standard input",
        "", SCOPE_ACTION},
    [OPTION_MODEL] = {"model", NULL, "FILE",
        "take the cases of a Hugging Face decoder from its config.json, or that file's folder, "
        "and end in milliseconds a token",
        "", SCOPE_ACTION},
    [OPTION_TOKENS] = {"tokens", NULL, "N,...",
        "for --model: the new tokens of a pass; 1 is decoding, and more are a prompt",
        "1", SCOPE_ACTION},
    [OPTION_CONTEXT] = {"context", NULL, "N",
        "for --model: the tokens that attention sees, the new ones included",
        "512", SCOPE_ACTION},
    [OPTION_RESET] = {"reset", NULL, NULL,
        "put problem options and filters back to their defaults",
        "", SCOPE_ACTION},

    [OPTION_INPUTS] = {"inputs", NULL, "DIR",
        "also look for batch and graph files in DIR/DRIVER, as benchdnn does in its inputs folder",
        "", SCOPE_RUN},
    [OPTION_LABELS] = {"labels", NULL, "LABEL,...",
        "keep only cases that have one of these labels; a+b needs both, and -a leaves a out",
        "", SCOPE_RUN},
    [OPTION_SHARD] = {"shard", NULL, "I/N",
        "run only part I, counted from 1, of N parts of about equal cost",
        "", SCOPE_RUN},
    [OPTION_JOBS] = {"jobs", NULL, "N",
        "check this many cases at once; 0 chooses. Timed cases always run alone",
        "0", SCOPE_RUN, .most = 1024},
    [OPTION_BY] = {"by", NULL, "OPTION,...",
        "for compare: set the values of these swept options side by side",
        "", SCOPE_RUN},
    [OPTION_FAIL_ON] = {"fail-on", NULL, "WHAT,...",
        "also fail the run for cases that are skipped, mistrusted, on a ref kernel, marked as a "
        "known bug but fixed, or unclear in their speed",
        "", SCOPE_RUN},
    [OPTION_BASELINE] = {"baseline", NULL, "FILE",
        "compare with the JSON results of an earlier run, and exit 3 if a case is slower",
        "", SCOPE_RUN},
    [OPTION_THRESHOLD] = {"threshold", NULL, "PERCENT",
        "how much slower a case may be, beyond the noise",
        "10", SCOPE_RUN},
    [OPTION_RESUME] = {"resume", NULL, "FILE",
        "run only the cases that these JSON results or their journal lack, and report the whole",
        "", SCOPE_RUN},

    [OPTION_JSON] = {"json", NULL, "FILE",
        "also write the results as JSON; for any report, - is standard output",
        "", SCOPE_REPORT},
    [OPTION_JUNIT] = {"junit", NULL, "FILE",
        "also write them as JUnit XML",
        "", SCOPE_REPORT},
    [OPTION_CSV] = {"csv", NULL, "FILE",
        "also write them as CSV",
        "", SCOPE_REPORT},
    [OPTION_MARKDOWN] = {"markdown", NULL, "FILE",
        "also write a summary in Markdown",
        "", SCOPE_REPORT},
    [OPTION_HTML] = {"html", NULL, "FILE",
        "also write one self-contained HTML page",
        "", SCOPE_REPORT},
    [OPTION_YAML] = {"yaml", NULL, "FILE",
        "also write the cases as a case file, with their calls",
        "", SCOPE_REPORT},
    [OPTION_PERF_TEMPLATE] = {"perf-template", NULL, "TEMPLATE",
        "the format of perf lines: def, csv, or text with fields such as %prb% and %-time%",
        "def", SCOPE_REPORT},
    [OPTION_SUMMARY] = {"summary", NULL, "[no-]PART+...",
        "the closing blocks of benchdnn-style output: failures, impl and impl-csv",
        "failures+impl", SCOPE_REPORT},
    [OPTION_VERBOSE] = {"verbose", NULL, "N",
        "also -vN: from 1, print each case before it runs; from 5, its kernel too",
        "0", SCOPE_REPORT, .most = 1000},
    [OPTION_START] = {"start", NULL, "N",
        "skip the cases before this one, counted from 0",
        "0", SCOPE_RUN, .most = INT32_MAX},
    [OPTION_TIME] = {"time", NULL, "SECONDS",
        "for fuzz: draw cases for this long",
        "60", SCOPE_RUN},
    [OPTION_COUNT] = {"count", NULL, "N",
        "for fuzz: draw this many cases, in place of --time",
        "", SCOPE_RUN},

    [OPTION_FAST_REF] = {"fast-ref", NULL, "BOOL", NULL, "", SCOPE_IGNORED},
    [OPTION_ENUM_TAGS_ONLY] = {"allow-enum-tags-only", NULL, "BOOL", NULL, "", SCOPE_IGNORED},
    [OPTION_MEM_CHECK] = {"mem-check", NULL, "BOOL", NULL, "", SCOPE_IGNORED},
    [OPTION_MEMORY_KIND] = {"memory-kind", NULL, "KIND", NULL, "", SCOPE_IGNORED},
    [OPTION_STREAM_KIND] = {"stream-kind", NULL, "KIND", NULL, "", SCOPE_IGNORED},
    [OPTION_NUM_STREAMS] = {"num-streams", NULL, "N", NULL, "", SCOPE_IGNORED},
    [OPTION_MODE_MODIFIER] = {"mode-modifier", NULL, "LETTERS",
        "P makes user the default of --attr-scratchpad, as in benchdnn; M has no effect",
        "none", SCOPE_SETTING, CHOICE(settings.modifier, modifiers)},
    [OPTION_EXECUTION_MODE] = {"execution-mode", NULL, "MODE", NULL, "", SCOPE_IGNORED},
    [OPTION_SAME_PD_CHECK] = {"attr-same-pd-check", NULL, "BOOL", NULL, "", SCOPE_IGNORED},
};
// clang-format on

const char *option_isa_name(int isa) {
    const bool is_renamed = isa < FIRST_ARM_ISA && isa >= FIRST_ARM_ISA - RENAMED_ISAS;
    return isas[is_renamed ? isa - RENAMED_ISAS : isa];
}

bool option_isa_is_foreign(int isa) {
    return !architecture_check_isa(THIS_ARCHITECTURE, isas[isa], &(struct error){""});
}

const char *option_isa_hints_name(int hints) {
    return hints_names[hints];
}

const char *option_verbosity_name(int verbosity) {
    return verbosities[verbosity];
}
