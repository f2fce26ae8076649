#include "export/program.h"

#include <stdlib.h>
#include <string.h>

#include "base/architecture.h"
#include "export/excerpt.h"
#include "export/head.h"
#include "export/rounds.h"
#include "problem/option.h"

static const char includes[] = {
#include "includes.txt.inc"
};
static const char generator[] = {
#include "generator.txt.inc"
};
static const char process[] = {
#include "process.txt.inc"
};

static void add_settings(struct text *text, const struct subject *subject) {
    const struct environment *environment = &subject->problem.settings.environment;
    if (environment->isa)
        text_printf(text, "    setenv(\"ONEDNN_MAX_CPU_ISA\", \"%s\", 1);\n",
                    option_isa_name(environment->isa));
    if (environment->isa_hints)
        text_printf(text, "    setenv(\"ONEDNN_CPU_ISA_HINTS\", \"%s\", 1);\n",
                    option_isa_hints_name(environment->isa_hints));
    if (environment->primitive_cache)
        text_printf(text, "    setenv(\"ONEDNN_PRIMITIVE_CACHE_CAPACITY\", \"%d\", 1);\n",
                    environment->primitive_cache);
    // dnnprobe's check does the same, so that a kernel that trusts new memory shows.
    if (outcome_is_failure(subject->result.outcome.status) && subject->source.can_execute)
        text_add(text, "    mallopt(M_PERTURB, 0x100); // malloc returns bytes of 0xFF\n");
}

// oneDNN reads the length of SVE's vectors while it is loaded, so main would set it too late.
static void add_vector_length(struct text *text, const struct subject *subject) {
    const int bytes = architecture_sve_bytes(subject->device.isa);
    if (subject->problem.settings.environment.isa && bytes)
        text_printf(text,
                    "// Runs before oneDNN starts, which reads the length of the vectors once.\n"
                    "static void shorten_vectors(void) {\n"
                    "    prctl(PR_SVE_SET_VL, %dUL, 0UL, 0UL, 0UL);\n}\n"
                    "__attribute__((section(\".preinit_array\"), used))\n"
                    "static void (*const at_start)(void) = shorten_vectors;\n\n",
                    bytes);
}

// Kernels split their work by the number of threads, so a failure gets the number that it had.
static int threads_at_creation(const struct subject *subject) {
    const struct problem *problem = &subject->problem;
    const bool matters = problem->settings.environment.threads || problem->execution_threads ||
                         outcome_is_failure(subject->result.outcome.status) ||
                         source_has_pool(&subject->device);
    return !source_can_set_threads(&subject->device) ? 0
           : problem->creation_threads               ? problem->creation_threads
           : matters                                 ? subject->device.threads
                                                     : 0;
}

// `calls` has one a line, and is spoiled.
static void add_main(struct text *text, const struct subject *subject, struct text *calls) {
    const struct scenario *scenario = &subject->scenario;
    add_vector_length(text, subject);
    text_add(text, "int main(void) {\n    setvbuf(stdout, NULL, _IONBF, 0);\n");
    if (scenario->may_crash)
        text_add(text, "    const int success = getenv(\"NO_FORK\") ? 0 : continue_in_child(); "
                       "// set it for a debugger\n");
    add_settings(text, subject);
    if (scenario->time_limit_s)
        text_printf(text, "    alarm(%u);\n", scenario->time_limit_s);
    if (threads_at_creation(subject))
        text_printf(text, "    set_threads(%d);\n", threads_at_creation(subject));
    text_add(text, scenario->checks_fp_state ? "    const unsigned state = fp_state();\n"
                                               "    create();\n"
                                               "    check_fp_state(state, \"creating\");\n"
                                             : "    create();\n");
    for (char *cursor = calls->data; cursor && *cursor;)
        text_printf(text, "    %s\n", text_next_field(&cursor, '\n'));
    text_printf(text, "    puts(faults ? \"wrong\" : \"right\");\n    return faults ? 1 : %s;\n}\n",
                scenario->may_crash ? "success" : "0");
}

static void assemble(const struct subject *subject, struct draft *draft, struct text *calls,
                     struct text *program) {
    struct text own = {0};
    struct text helpers = {0};
    struct text code = {0};
    text_printf(&own, "%s%s%s", text_string(&draft->tables), draft->tables.length ? "\n" : "",
                text_string(&draft->functions));
    add_main(&own, subject, calls);

    text_add(&helpers, includes);
    source_add_code(&helpers, &subject->source, &subject->problem, &subject->device);
    text_printf(&helpers, "%s%s", generator, process);
    draft_need(draft, backend_uses_graph(&subject->problem) ? "is_graph\n" : "\n");
    const bool has_pool = source_has_pool(&subject->device);
    draft_need(draft, has_pool ? "has_pool\n" : "\n");
    text_add(&draft->needs, own.data);
    excerpt_add(&code, helpers.data, draft->needs.data);
    text_add(&code, own.data);

    head_add(program, subject, draft, code.data);
    if (has_pool) {
        text_add(program, "#ifdef __cplusplus\n");
        source_add_pool(program);
    }
    text_printf(program, has_pool ? "#else\n%s#endif\n" : "%s", code.data);
    text_free(&own);
    text_free(&helpers);
    text_free(&code);
}

bool program_write(const struct subject *subject, struct exported *exported, struct error *error) {
    struct draft draft = {0};
    struct text calls = {0};
    const bool ok = !subject->source.can_execute || subject->scenario.only_creates ||
                    rounds_add(&draft, subject, &calls, error);
    if (ok)
        assemble(subject, &draft, &calls, &exported->program);
    exported->is_large = draft.is_sampled || draft.listed_values > 2048;
    text_free(&calls);
    text_free(&draft.tables);
    text_free(&draft.functions);
    text_free(&draft.needs);
    lookup_free(&draft.table_names);
    return ok;
}
