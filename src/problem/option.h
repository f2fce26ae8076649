// Options: finding, setting and printing them. Their table drives the command line, batch and case
// files, --help and the canonical line.
#pragma once

#include <stddef.h>

#include "base/names.h"
#include "problem/problem.h"

// The options that no op owns, in the order of the canonical line. Stored ids depend on that order.
// The ids of the options that ops own follow these, and option_next gives them their place.
enum option_id {
    OPTION_NONE,
    OPTION_MODE,
    OPTION_FIRST = OPTION_MODE,
    OPTION_MAX_MS,
    OPTION_FIXED_RUNS,
    OPTION_ENGINE, // the op's name stands before this one
    OPTION_GPU_MODEL,
    OPTION_LIBRARY_MEMORY,
    OPTION_CANONICAL,
    OPTION_ISA_HINTS,
    OPTION_CHECK_REF_IMPL,
    OPTION_COLD_CACHE,
    OPTION_BUFFER_PREFIX,
    OPTION_LIB,
    OPTION_PLUGIN,
    OPTION_ISA,
    OPTION_THREADS,
    OPTION_PRIMITIVE_CACHE,
    OPTION_LIBRARY_VERBOSE,
    OPTION_TIMEOUT,
    OPTION_SEED,
    OPTION_REF,
    OPTION_FILL,
    OPTION_PRECISION,
    OPTION_DATA,
    OPTION_SAVE_FAILED,
    OPTION_SAVE_PACKED,
    OPTION_LOAD_PACKED,
    OPTION_REPEATS,
    OPTION_GLOBAL_IMPL,
    OPTION_GLOBAL_SKIP_IMPL,
    OPTION_DIR,
    OPTION_DT,
    OPTION_DT_PAIR,
    OPTION_DT_SINGLE,
    OPTION_SDT,
    OPTION_DDT,
    OPTION_BIAS_DT,
    OPTION_BIAS_MASK,
    OPTION_TAG,
    OPTION_STAG,
    OPTION_WTAG,
    OPTION_DTAG,
    OPTION_STRIDES,
    OPTION_INPLACE,
    OPTION_MB,
    OPTION_SCALES,
    OPTION_ZERO_POINTS,
    OPTION_POST_OPS,
    OPTION_SCRATCHPAD,
    OPTION_FPMATH,
    OPTION_ACCUMULATION,
    OPTION_DETERMINISTIC,
    OPTION_CREATION_THREADS,
    OPTION_EXECUTION_THREADS,
    OPTION_PREPACK,
    OPTION_PREPACK_MB,
    OPTION_DATA_FORMAT,
    OPTION_CONST_WEIGHTS,
    OPTION_OFLAG,
    OPTION_CROSS_ENGINE,
    OPTION_ENCODING,
    OPTION_GROUPED,
    OPTION_REDUCTIONS,
    OPTION_DROPOUT,
    OPTION_ROUNDING,
    OPTION_IMPL,
    OPTION_SKIP_IMPL,
    OPTION_IMPL_INDEX,
    OPTION_MATCH,
    OPTION_BATCH,
    OPTION_CASE,
    OPTION_LOG,
    OPTION_MODEL,
    OPTION_TOKENS,
    OPTION_CONTEXT,
    OPTION_RESET,
    OPTION_INPUTS,
    OPTION_LABELS,
    OPTION_SHARD,
    OPTION_JOBS,
    OPTION_BY,
    OPTION_FAIL_ON,
    OPTION_BASELINE,
    OPTION_THRESHOLD,
    OPTION_RESUME,
    OPTION_JSON,
    OPTION_JUNIT,
    OPTION_CSV,
    OPTION_MARKDOWN,
    OPTION_HTML,
    OPTION_YAML,
    OPTION_PERF_TEMPLATE,
    OPTION_SUMMARY,
    OPTION_VERBOSE,
    OPTION_START,
    OPTION_TIME,
    OPTION_COUNT,
    OPTION_FAST_REF,
    OPTION_ENUM_TAGS_ONLY,
    OPTION_MEM_CHECK,
    OPTION_MEMORY_KIND,
    OPTION_STREAM_KIND,
    OPTION_NUM_STREAMS,
    OPTION_MODE_MODIFIER,
    OPTION_EXECUTION_MODE,
    OPTION_SAME_PD_CHECK,
    OPTION_SHARED_COUNT,
    MAX_OPTIONS = 256
};

enum option_scope {
    SCOPE_PROBLEM, // changes the problems after it, if their op takes it; --reset undoes it
    SCOPE_FILTER,  // the same, for every op
    SCOPE_SETTING, // says how cases run, and may stand anywhere
    SCOPE_RUN,     // belongs to the whole run, and may stand anywhere
    SCOPE_REPORT,  // the same, and says only how the run is reported
    SCOPE_ACTION,  // does something where it stands
    SCOPE_IGNORED, // is benchdnn's, changes no problem, and means nothing here
};

struct option;

// How a kind of value is read from text into its field, and printed again.
struct option_type {
    bool (*parse)(const struct option *option, const char *text, void *field, struct error *error);
    void (*print)(const struct option *option, const void *field, struct text *text);
};

struct option {
    const char *name;
    const char *alias;      // another spelling, or NULL
    const char *value_name; // for --help; NULL if it takes no value
    const char *help;
    const char *default_text; // as `print` spells it
    enum option_scope scope;
    bool sweeps; // commas separate values, and each makes a case

    const struct option_type *type; // NULL if the value is not part of a case
    size_t offset, size;            // of its field in struct problem
    struct names choices;
    double least, most;
    unsigned tensors;     // for a value such as a:b:c, one bit for each main tensor that it lists
    enum option_id after; // for an op's own option: the shared one that it follows in the line

    // Whether the value matters, given the options before it. If not, it is not swept.
    bool (*matters)(const struct problem *problem);
};

// An option in the list of those that an op takes: a shared one by its id, or the op's own row. The
// list ends with an empty entry.
struct op_option {
    enum option_id id;
    const char *default_text; // NULL for the row's
    const struct option *own;
};

// Gives ids to the own options in an op's list. The table of ops does so when the program starts.
void option_register(const struct op_option *list);

// The id of an entry of such a list; OPTION_NONE at its end.
enum option_id option_listed(const struct op_option *entry);

// The option after this one in the canonical line, or OPTION_NONE. OPTION_FIRST follows that.
enum option_id option_next(enum option_id id);

// The attributes that every op takes, for its list of options. An op with scales of another form
// lists its own row for those.
// clang-format off
#define OP_ATTRIBUTES {OPTION_SCALES}, OP_ATTRIBUTES_AFTER_SCALES
#define OP_ATTRIBUTES_AFTER_SCALES                                                                 \
    {OPTION_ZERO_POINTS}, {OPTION_REDUCTIONS}, {OPTION_POST_OPS}, {OPTION_SCRATCHPAD},             \
    {OPTION_FPMATH}, {OPTION_ACCUMULATION}, {OPTION_DETERMINISTIC}, {OPTION_DROPOUT},              \
    {OPTION_ROUNDING}, {OPTION_CREATION_THREADS}, {OPTION_EXECUTION_THREADS}
// clang-format on

// Whether the option means something to the op. Settings and filters always do.
bool op_takes(const struct op *op, enum option_id id);

const char *op_default(const struct op *op, enum option_id id);

const struct option *option_get(enum option_id id);

// Whether the option is part of a case, and so of its canonical line.
bool option_is_in_line(enum option_id id);

static inline bool option_changes_problems(enum option_id id) {
    return option_get(id)->scope == SCOPE_PROBLEM || option_get(id)->scope == SCOPE_FILTER;
}

static inline bool option_is_for_run(enum option_id id) {
    return option_get(id)->scope == SCOPE_RUN || option_get(id)->scope == SCOPE_REPORT;
}

// Whether it is --model, or one of the options that size its cases.
static inline bool option_is_for_model(enum option_id id) {
    return id == OPTION_MODEL || id == OPTION_TOKENS || id == OPTION_CONTEXT;
}

// An option by its name without dashes, or OPTION_NONE. Where several share the name, it is the one
// that `op` takes. `op` may be NULL.
enum option_id option_named(const char *name, const struct op *op);

// The same, with an error that suggests the nearest name.
bool option_find(const char *name, const struct op *op, enum option_id *id, struct error *error);

// The first option that has this one's name. Ops differ in which of them they take.
enum option_id option_family(enum option_id id);

// Whether it is --json=FILE or the like.
bool option_names_file(enum option_id id);

// Whether it names the file of a report.
static inline bool option_is_report(enum option_id id) {
    return option_get(id)->scope == SCOPE_REPORT && option_names_file(id);
}

// Sets one value. An empty text means the default of the problem's op.
bool option_apply(enum option_id id, const char *text, struct problem *problem,
                  struct error *error);

// The same for one of the op's options, by its name. An op without it is a mistake in dnnprobe.
bool option_set(struct problem *problem, const char *name, const char *text, struct error *error);

// The value of one of the op's options that is an int, by its name.
int option_int_value(const struct problem *problem, const char *name);

void option_print(struct text *text, enum option_id id, const struct problem *problem);

// The name of an ISA limit, as oneDNN spells it in lower case.
const char *option_isa_name(int isa);
bool option_isa_is_foreign(int isa); // of another architecture, so that the library ignores it
const char *option_isa_hints_name(int hints);

// The value of ONEDNN_VERBOSE that --onednn-verbose asks for.
const char *option_verbosity_name(int verbosity);

// The name of the first option in the case that dnnprobe cannot run, or NULL.
const char *option_first_unsupported(const struct problem *problem);
