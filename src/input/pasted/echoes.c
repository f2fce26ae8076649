#include "input/pasted/echoes.h"

#include <stdlib.h>

#include "input/args/flag.h"

static int *count_of(struct echoes *echoes, const struct problem *problem) {
    struct text key = {0};
    text_printf(&key, "%s ", problem->op->name);
    if (problem->op->syntax && !problem->file[0])
        problem->op->syntax->print(&key, problem);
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

bool echoes_has(struct echoes *echoes, const struct suite *suite, const struct word *words,
                int count) {
    if (is_repeated(echoes, words, count))
        return true;
    if (!echoes->follows_command)
        return false;
    struct problem *problem = memory_new(1, sizeof *problem);
    for (; echoes->counted < suite->count; echoes->counted++) {
        suite_get(suite, echoes->counted, problem);
        ++*count_of(echoes, problem);
    }
    // A line that is cut short, or is from another perf template, adds nothing to the command.
    const bool is_echo =
        !read_descriptor(words, count, problem) || (*count_of(echoes, problem))-- > 0;
    free(problem);
    return is_echo;
}

void echoes_note_command(struct echoes *echoes, const struct suite *suite, bool is_output) {
    if (is_output)
        echoes->counted = suite->count;
    else
        echoes->follows_command = true;
}

void echoes_free(struct echoes *echoes) {
    lookup_free(&echoes->unechoed);
    lookup_free(&echoes->lines);
}
