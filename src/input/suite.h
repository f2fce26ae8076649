// Everything that a command line asks for, parsed and validated: cases, and where reports go.
#pragma once

#include "base/lookup.h"
#include "input/annotation.h"
#include "input/input_limits.h"
#include "problem/option.h"

enum { MOST_SHARDS = 10000 };

struct suite_case {
    char *line;                          // canonical
    const struct annotation *annotation; // NULL unless a case file or a log made it
    int repeat;   // which occurrence of its problem this is, from 1, before any selection
    int position; // among the cases of all shards, from 0
    int64_t given_minibatch; // --mb, which the line has only within its descriptor
    enum mode mode;
    enum precision precision; // which the line has only as other options
    const char *origin;       // with a precision: the line before that changed it
    bool saves_packed;        // it has --save-packed
    bool has_gpu_model;       // it has --gpu-model
    bool has_plugin;
    bool is_implied; // `compare` has added it, to set the library beside a plug-in
    int variant_count;
    struct suite_case *variants; // what `compare` sets beside it
};

struct shard {
    int index, count; // from 1; both are 0 for a whole run
    int cases;        // in all shards
    uint64_t digest;  // of their ids
};

// Zero-initialise it, and release it with suite_free.
struct suite {
    struct suite_case *cases;
    int count;
    int unmatched; // cases that --match left out
    struct shard shard;
    struct lookup sharded; // suite_plan_of each case of any shard, by its id

    char *values[MAX_OPTIONS]; // of the options that belong to the whole run; NULL if not given
    bool given[MAX_OPTIONS];   // on the command line
    // For each family of options, whether any op has used the default of a case file, or the value
    // of the command line.
    bool took_fallback[MAX_OPTIONS], took_override[MAX_OPTIONS];
    struct lookup inputs; // 1 for the identity of each file that was read
    struct log log;       // all that were read
    struct model **models;
    int model_count;

    bool is_in_pasted_file; // the case file that is being read was named by pasted text
    struct input_limits limits;
    bool only_counts; // the input is held against the limits, and makes no cases
    bool is_refused;  // the errors say which limit was passed, and take no more

    struct words warnings, errors;
    int unlisted_errors;
    struct lookup messages, occurrences;
    struct annotation **annotations;
    int annotation_count;
};

// Both add a message, unless it is there already.
void suite_warn(struct suite *suite, const char *format, ...) PRINTF_LIKE(2);
void suite_reject(struct suite *suite, const char *format, ...) PRINTF_LIKE(2);

// Both count an occurrence of the problem, and return its number.
int suite_count_id(struct suite *suite, const char *id);
int suite_count_problem(struct suite *suite, const struct problem *problem);

// A case with a copy of the problem's canonical line.
struct suite_case suite_make_case(const struct problem *problem, const char *line,
                                  const struct annotation *annotation);

// The suite takes over the case's line.
void suite_add(struct suite *suite, struct suite_case added);

// Releases what a case owns, and leaves it without a line.
void suite_drop(struct suite_case *dropped);

// Closes the gaps that dropped cases leave.
void suite_compact(struct suite *suite);

// A copy that lives as long as the suite.
const struct annotation *suite_keep_annotation(struct suite *suite,
                                               const struct annotation *annotation);

// Adds a case's id: its problem, with a number if that repeats.
void suite_print_id(struct text *id, const struct problem *problem, int repeat);

// What is to be done with a case, as bits.
enum { CASE_IS_LISTED = 1, CASE_RUNS = 2, CASE_IS_TIMED = 4 };
static inline int suite_plan_of(const struct problem *problem) {
    return CASE_IS_LISTED | (problem->settings.mode == MODE_LIST ? 0 : CASE_RUNS) |
           (problem_times(problem) ? CASE_IS_TIMED : 0);
}

// Adds the name that a case file gives a case, and that of its descriptor. `annotation` may be
// NULL.
void suite_print_name(struct text *text, const struct problem *problem,
                      const struct annotation *annotation);

// For a driver that dnnprobe lacks: whether a word is that driver's own, and so is kept as it is.
bool suite_is_verbatim(const char *word);

// The value of a whole-run option that is a number.
int suite_number(const struct suite *suite, enum option_id id);

// Turns a canonical line back into its case. Of a reproducer with several cases, it is the last.
bool suite_parse_line(const char *line, struct problem *problem, struct error *error);

// Lines in a suite always parse.
void suite_get(const struct suite *suite, int index, struct problem *problem);
void suite_get_case(const struct suite_case *source, struct problem *problem);
void suite_get_line(const char *line, struct problem *problem);

void suite_free(struct suite *suite);
