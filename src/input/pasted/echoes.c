#include "input/pasted/echoes.h"

#include <stdlib.h>
#include <string.h>

#include "input/args/flag.h"

// The count for a case's driver and sizes, and perhaps its data types.
static int *count_of(struct echoes *echoes, struct problem *problem, bool has_types) {
    struct text key = {0};
    // Old benchdnns print no g1.
    problem->window.groups = problem->window.groups == 1 ? 0 : problem->window.groups;
    text_printf(&key, "%s ", problem->op->name);
    if (problem->op->syntax && !problem->file[0])
        problem->op->syntax->print(&key, problem);
    for (int i = 0; has_types && i < MAIN_COUNT; i++)
        text_printf(&key, " %d", (int)problem->dtypes[i]);
    int *count = lookup_at(&echoes->unechoed, key.data);
    text_free(&key);
    return count;
}

static bool is_repeated(struct echoes *echoes, const struct word *words, int count) {
    uint64_t digest = 0;
    for (int i = 0; i < count; i++)
        digest = lookup_quick_digest(digest, words[i].text);
    return (*lookup_at_digest(&echoes->lines, digest))++ > 0;
}

static bool read_descriptor(const struct word *words, int count, struct problem *problem) {
    const struct op *op = NULL;
    for (int i = 0; i < count; i++)
        op = flag_op(words[i].text) ? flag_op(words[i].text) : op;
    if (op)
        op_start_problem(op, problem);
    return op && problem_parse_descriptor(problem, words[count - 1].text, &(struct error){""});
}

// False if the line's data types cannot be held against the command's: it has an old spelling, or
// the user has overridden them.
static bool read_types(const struct suite *suite, const struct word *words, int count,
                       struct problem *problem) {
    struct error ignored;
    for (int i = 0; i + 1 < count; i++) {
        if (flag_op(words[i].text) || !text_starts_with(words[i].text, "--"))
            continue;
        const struct flag flag = flag_split(words[i].text);
        const enum option_id id = option_named(flag.name, problem->op);
        if (!id || !flag.value ||
            (option_get(id)->scope == SCOPE_PROBLEM &&
             !(op_takes(problem->op, id) && option_apply(id, flag.value, problem, &ignored))))
            return false;
    }
    if (problem->op->normalize)
        problem->op->normalize(problem, &ignored);
    return !suite->given[OPTION_DT] && !suite->given[OPTION_SDT] && !suite->given[OPTION_DDT];
}

bool echoes_has(struct echoes *echoes, const struct suite *suite, const struct word *words,
                int count) {
    const bool repeats = is_repeated(echoes, words, count);
    if (!echoes->follows_command)
        return repeats && !echoes->is_list;
    if (repeats)
        return true;
    struct problem *problem = memory_new(1, sizeof *problem);
    for (; echoes->counted < suite->count; echoes->counted++) {
        suite_get(suite, echoes->counted, problem);
        ++*count_of(echoes, problem, false);
        ++*count_of(echoes, problem, true);
    }
    // A line that is cut short, or is from another perf template, adds nothing to the command.
    const bool is_echo =
        !read_descriptor(words, count, problem) ||
        (*count_of(echoes, problem, read_types(suite, words, count, problem)))-- > 0;
    free(problem);
    return is_echo;
}

void echoes_note_command(struct echoes *echoes, const struct suite *suite, int first,
                         bool is_output) {
    if (is_output || !echoes->follows_command)
        echoes->counted = is_output ? suite->count : first;
    echoes->follows_command |= !is_output;
}

void echoes_clear(struct echoes *echoes) {
    lookup_free(&echoes->unechoed);
    lookup_free(&echoes->lines);
    echoes->follows_command = false;
}

bool echoes_is_remark(const char *line) {
    static const char *const starts[] = {"[",
                                         "@@@ ",
                                         "=====",
                                         "= ",
                                         "| ",
                                         "(... ",
                                         "tests:",
                                         "total:",
                                         "total ",
                                         "error [",
                                         "Error: ",
                                         "perf,engine,",
                                         "oneDNN implementation:",
                                         "Output template:",
                                         "Template entries:",
                                         "onednn_verbose,",
                                         "dnnl_verbose,",
                                         "mkldnn_verbose,",
                                         "Aborted",
                                         "Segmentation fault"};
    for (int i = 0; i < COUNT_OF(starts); i++) {
        if (text_starts_with(line, starts[i]))
            return true;
    }
    return false;
}
