#include "check/diagnose/undeclared.h"

#include <stdlib.h>
#include <string.h>

#include "backend/plugin/declared.h"
#include "check/check.h"
#include "problem/declaration.h"
#include "problem/op.h"

// A larger case takes too long to check a dozen times more.
#define MOST_OPERATIONS 0x1p28

struct search {
    struct trial *trial;
    const char *diagnosis;
    char found[DECLARATION_SIZE];
};

// The diagnoses that less exact arithmetic can get, and the words that are likely for each.
static const struct {
    const char *diagnosis, *words;
} causes[] = {
    {"", NULL},
    {"narrow-accumulator", "accumulator=f16 or accumulator=bf16"},
    {"s16-saturation", "saturating-pairs"},
    {"reduced-precision", NULL},
    {"wrong-function", NULL},
    {"function-range", NULL},
    {"nan-lost", NULL},
    {"infinity-lost", NULL},
    {"zero-sign-lost", NULL},
    {"subnormal-flushed", NULL},
};

static struct declaration with_words(struct declaration declared, const char *words) {
    struct declaration more;
    struct error error;
    if (!declaration_parse(words, &more, &error))
        error_internal("%s", error.message);
    declared.accumulator = more.accumulator ? more.accumulator : declared.accumulator;
    declared.inputs = more.inputs ? more.inputs : declared.inputs;
    declared.functions = approximation_exists(more.functions) ? more.functions : declared.functions;
    declared.uses_tensor_cores |= more.uses_tensor_cores;
    declared.saturates_pairs |= more.saturates_pairs;
    declared.lacks_special_values |= more.lacks_special_values;
    return declared;
}

static enum status status_with(struct trial *trial, const char *words) {
    struct problem *problem = trial->declared_problem;
    const struct kernel kernel = trial->kernel;
    const struct arithmetic limits = trial->limits;
    struct check_result *check = memory_new(1, sizeof *check);
    struct outcome outcome = {STATUS_EXECUTED};
    problem->declared = with_words(kernel.declared, words);
    declared_describe(&problem->declared, problem, &trial->signature, &trial->kernel);
    trial->limits = trial->kernel.arithmetic;
    trial->skips_diagnosis = true;
    check_trial(trial, check, &outcome);
    trial->skips_diagnosis = false;
    trial->limits = limits;
    trial->kernel = kernel;
    problem->declared = kernel.declared;
    free(check);
    return outcome.status;
}

// Offers the first of the words that does. A bound that is too wide to trust would admit any bug,
// so it counts only if the diagnosis has shown a narrow sum.
static void try_in_turn(struct search *search, struct names words) {
    const bool is_shown = strcmp(search->diagnosis, "narrow-accumulator") == 0;
    for (int i = 0; i < words.count; i++) {
        const enum status status = status_with(search->trial, names_at(words, i));
        if (status == STATUS_PASSED || (status == STATUS_MISTRUSTED && is_shown)) {
            text_append(search->found, sizeof search->found, "%s\"%s\"",
                        *search->found ? " or " : "", names_at(words, i));
            return;
        }
    }
}

static void try_functions(struct search *search) {
    static const char *const words[] = {"function-rtol=1e-6",
                                        "function-rtol=1e-5",
                                        "function-rtol=1e-4",
                                        "function-rtol=1e-3",
                                        "function-rtol=1e-2",
                                        "function-rtol=1e-6 function-atol=1e-6",
                                        "function-rtol=1e-5 function-atol=1e-5",
                                        "function-rtol=1e-4 function-atol=1e-4",
                                        "function-rtol=1e-3 function-atol=1e-3",
                                        "function-rtol=1e-2 function-atol=1e-2"};
    if (status_with(search->trial, words[COUNT_OF(words) - 1]) != STATUS_FAILED)
        try_in_turn(search, NAMES(words));
}

static void try_all(struct search *search, bool is_at_edges) {
    static const char *const factors[] = {"tensor-cores", "inputs=tf32", "inputs=tf32 tensor-cores",
                                          "inputs=f16", "inputs=bf16"};
    static const char *const accumulators[] = {"accumulator=f16", "accumulator=bf16"};
    static const char *const pairs[] = {"saturating-pairs"};
    static const char *const specials[] = {"no-special-values"};
    if (is_at_edges)
        try_in_turn(search, NAMES(specials));
    if (strcmp(search->diagnosis, "s16-saturation") == 0) {
        try_in_turn(search, NAMES(pairs));
    } else if (strcmp(search->diagnosis, "narrow-accumulator") == 0) {
        try_in_turn(search, NAMES(accumulators));
    } else if (!*search->found) {
        if (!is_at_edges)
            try_in_turn(search, NAMES(factors));
        if (*search->found && *search->diagnosis)
            return;
        if (!is_at_edges)
            try_in_turn(search, NAMES(accumulators));
        try_functions(search);
    }
}

void undeclared_suggest(struct trial *trial, struct check_result *check) {
    struct search search = {trial, check->diagnosis};
    const int cause = names_find(NAMES_IN(causes, diagnosis), check->diagnosis);
    char sentence[2 * DECLARATION_SIZE] = "";
    if (cause < 0 || !check->element_count || check->spoiled_memory)
        return;
    if (op_operations(trial->problem) <= MOST_OPERATIONS)
        try_all(&search, strcmp(check->data, datagen_pass_name(PASS_EDGES)) == 0);
    if (*search.found)
        text_format(sentence, sizeof sentence,
                    "If the kernel means to compute so, put %s in its .arithmetic, with which no "
                    "output is wrong.",
                    search.found);
    else if (causes[cause].words && op_operations(trial->problem) > MOST_OPERATIONS)
        text_format(sentence, sizeof sentence,
                    "If the kernel means to compute so, put %s in its .arithmetic.",
                    causes[cause].words);
    if (*sentence && *check->diagnosis)
        text_append(check->advice, sizeof check->advice, " %s", sentence);
    else if (*search.found)
        text_format(check->note, sizeof check->note,
                    "the errors are within what %s in .arithmetic allows; declare that only if "
                    "the kernel means to compute so",
                    search.found);
}
