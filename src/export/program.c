#include "export/program.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "export/excerpt.h"
#include "export/head.h"
#include "export/inputs.h"
#include "export/round.h"
#include "problem/option.h"

// Compilers take minutes and gigabytes for a longer table.
enum { MOST_LISTED_VALUES = 4 << 20 };

static const char includes[] = {
#include "includes.txt.inc"
};
static const char generator[] = {
#include "generator.txt.inc"
};
static const char process[] = {
#include "process.txt.inc"
};

static bool can_be_listed(const struct case_data *data, struct error *error) {
    for (int i = 0; i < data->signature.count; i++) {
        const int64_t count = shape_count(&data->signature.at[i].shape);
        if (case_data_is_input(data, i) && count > MOST_LISTED_VALUES &&
            inputs_count_listed(data, i) > MOST_LISTED_VALUES)
            return FAIL(error,
                        "the program would have to list all %" PRId64 " values of %s, and at most "
                        "%d fit; export a smaller case, such as 'dnnprobe shrink' finds",
                        count, data->signature.at[i].name, MOST_LISTED_VALUES);
    }
    return true;
}

static bool add_round(struct draft *draft, const struct subject *subject, enum pass pass,
                      struct round round, struct error *error) {
    struct case_data data;
    const bool ok = case_data_make(&subject->problem, subject->limits, pass, &data, error) &&
                    can_be_listed(&data, error) &&
                    (!round.scenario || case_data_build_references(&data, error));
    round.data = &data;
    round.source = &subject->source;
    round.check = &subject->result.check;
    if (ok)
        round_add(draft, &round);
    case_data_free(&data);
    return ok;
}

static bool add_rounds(struct draft *draft, const struct subject *subject, struct text *calls,
                       struct error *error) {
    const struct scenario *scenario = &subject->scenario;
    if (scenario->has_history) {
        text_add(&draft->functions, "// An earlier execution, on other data.\n");
        text_add(calls, "run_before();\n");
        if (!add_round(draft, subject, PASS_MAIN, (struct round){"run_before", "earlier_"}, error))
            return false;
    }
    text_add(calls, "run();\n");
    return add_round(draft, subject, scenario->pass,
                     (struct round){"run", "", .scenario = scenario}, error);
}

static void add_settings(struct text *text, const struct subject *subject) {
    const struct environment *environment = &subject->problem.settings.environment;
    const char *perturb = getenv("MALLOC_PERTURB_");
    if (environment->isa)
        text_printf(text, "    setenv(\"ONEDNN_MAX_CPU_ISA\", \"%s\", 1);\n",
                    option_isa_name(environment->isa));
    if (environment->isa_hints)
        text_printf(text, "    setenv(\"ONEDNN_CPU_ISA_HINTS\", \"%s\", 1);\n",
                    option_isa_hints_name(environment->isa_hints));
    if (environment->primitive_cache || subject->scenario.creations > 1)
        text_printf(text, "    setenv(\"ONEDNN_PRIMITIVE_CACHE_CAPACITY\", \"%d\", 1);\n",
                    environment->primitive_cache);
    if (perturb && strtol(perturb, NULL, 10) % 256)
        text_printf(text, "    mallopt(M_PERTURB, %ld); // new memory is not zero\n",
                    strtol(perturb, NULL, 10) % 256);
}

// Kernels split their work by the number of threads, so a failure gets the number that it had.
static int threads_at_creation(const struct subject *subject) {
    const struct problem *problem = &subject->problem;
    const bool matters = problem->settings.environment.threads || problem->execution_threads ||
                         outcome_is_failure(subject->result.outcome.status);
    return strcmp(subject->device.threading, "OpenMP") != 0 ? 0
           : problem->creation_threads                      ? problem->creation_threads
           : matters                                        ? subject->device.threads
                                                            : 0;
}

// `calls` has one a line, and is spoiled.
static void add_main(struct text *text, const struct subject *subject, struct text *calls) {
    const struct scenario *scenario = &subject->scenario;
    const bool repeats = scenario->creations > 1 && calls->length;
    const char *indent = repeats ? "        " : "    ";
    text_add(text, "int main(void) {\n    setvbuf(stdout, NULL, _IONBF, 0);\n");
    if (scenario->expects_crash)
        text_add(text, "    const int success = getenv(\"NO_FORK\") ? 0 : continue_in_child(); "
                       "// set it for a debugger\n");
    add_settings(text, subject);
    if (repeats)
        text_printf(text, "    for (int i = 0; i < %d && !faults; i++) {\n", scenario->creations);
    if (scenario->time_limit_s)
        text_printf(text, "%salarm(%u);\n", indent, scenario->time_limit_s);
    if (threads_at_creation(subject))
        text_printf(text, "%sset_threads(%d);\n", indent, threads_at_creation(subject));
    text_printf(text, "%screate();\n", indent);
    if (subject->problem.creation_threads && !subject->problem.execution_threads && calls->length)
        text_printf(text, "%sset_threads(%d);\n", indent, subject->device.threads);
    for (char *cursor = calls->data; cursor && *cursor;)
        text_printf(text, "%s%s\n", indent, text_next_field(&cursor, '\n'));
    text_add(text, repeats ? "        destroy();\n    }\n" : "");
    text_printf(text, "    puts(faults ? \"wrong\" : \"right\");\n    return faults ? 1 : %s;\n}\n",
                scenario->expects_crash ? "success" : "0");
}

static void assemble(const struct subject *subject, struct draft *draft, struct text *calls,
                     struct text *program) {
    struct text own = {0};
    struct text helpers = {0};
    struct text code = {0};
    text_printf(&own, "%s%s%s\nstatic void create(void) {\n%s}\n\n%s", text_string(&draft->tables),
                draft->tables.length ? "\n" : "", text_string(&subject->source.handles),
                subject->source.creation.data, text_string(&draft->functions));
    add_main(&own, subject, calls);

    text_add(&helpers, includes);
    source_add_helpers(&helpers, &subject->problem);
    text_printf(&helpers, "%s%s", generator, process);
    draft_need(draft, problem_is_graph(&subject->problem) ? "is_graph\n" : "\n");
    text_add(&draft->needs, own.data);
    excerpt_add(&code, helpers.data, draft->needs.data);
    text_add(&code, own.data);

    head_add(program, subject, draft, code.data);
    text_add(program, code.data);
    text_free(&own);
    text_free(&helpers);
    text_free(&code);
}

bool program_write(const struct subject *subject, struct exported *exported, struct error *error) {
    struct draft draft = {0};
    struct text calls = {0};
    const bool ok = !subject->source.can_execute || subject->scenario.only_creates ||
                    add_rounds(&draft, subject, &calls, error);
    if (ok)
        assemble(subject, &draft, &calls, &exported->program);
    exported->is_large = draft.is_sampled || draft.listed_values > 2048;
    text_free(&calls);
    text_free(&draft.tables);
    text_free(&draft.functions);
    text_free(&draft.needs);
    return ok;
}
