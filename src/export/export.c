#include "export/export.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/output.h"
#include "export/narrowing.h"
#include "export/program.h"
#include "export/tiling.h"
#include "problem/companions.h"
#include "problem/inherited.h"
#include "problem/line.h"
#include "problem/op.h"
#include "problem/runtime_sizes.h"

enum { LONGEST_TRANSCRIPT = 256 << 20 };

static bool is_exportable(const struct settings *settings, struct error *error) {
    const enum engine_kind engine = settings->environment.engine.kind;
    if (settings->environment.plugin[0])
        return FAIL(error, "export writes programs that call oneDNN, and not a plug-in; to debug a "
                           "kernel outside dnnprobe, 'dnnprobe run --save-failed=DIR' saves the "
                           "tensors of a wrong result");
    if (engine != ENGINE_CPU || settings->environment.gpu_model)
        return FAIL(error,
                    "export writes programs for oneDNN's CPU engine, and not for --engine=%s",
                    engine == ENGINE_GPU ? "gpu" : "cuda");
    if (settings->load_packed[0])
        return FAIL(error, "a program cannot hold the weights of --load-packed, whose layout only "
                           "one build of the library reads; use --prepack=pin");
    return !settings->save_folder[0] ||
           FAIL(error, "--save-failed is for 'dnnprobe run'; the program holds the data itself");
}

// A race may pass a check, so a case that passes on several threads gets a few more.
static bool deserves_another_check(const struct subject *subject, int checks, int64_t start_ns) {
    enum { MOST_CHECKS = 20, MOST_MS = 300 };
    return subject->result.outcome.status < STATUS_SKIPPED &&
           (checks < subject->repeats || (subject->device.threads > 1 && checks < MOST_CHECKS &&
                                          clock_ms_since(start_ns) < MOST_MS));
}

// A race that the check has not named as one shows in a second check that ends in another way.
static bool fails_differently(struct supervisor *supervisor, const struct subject *subject,
                              const char *line) {
    const struct result *first = &subject->result;
    if (first->outcome.status != STATUS_FAILED || subject->device.threads == 1)
        return false;
    struct result *second = memory_new(1, sizeof *second);
    const bool differs =
        supervisor_run(supervisor, &subject->problem, line, second, &(struct error){""}) &&
        (strcmp(first->outcome.reason, second->outcome.reason) != 0 ||
         first->check.conditions != second->check.conditions);
    free(second);
    return differs;
}

static bool check_case(struct supervisor *supervisor, struct subject *subject,
                       struct error *error) {
    const int64_t start_ns = clock_now_ns();
    const struct device_info *device = NULL;
    struct text line = {0};
    int checks = 0;
    line_print(&line, &subject->problem, LINE_WHOLE);
    do {
        device = supervisor_run(supervisor, &subject->problem, line.data, &subject->result, error);
        if (device)
            subject->device = *device;
    } while (device && deserves_another_check(subject, ++checks, start_ns));
    subject->fails_by_chance = device && outcome_is_failure(subject->result.outcome.status) &&
                               (checks > 1 || fails_differently(supervisor, subject, line.data));
    text_free(&line);
    return device;
}

static bool has_a_verdict(const struct result *result, struct error *error) {
    if (result->outcome.status == STATUS_SKIPPED)
        return FAIL(error, "the case is skipped, so there is nothing to export: %s",
                    result->outcome.reason);
    return !text_ends_with(result->check.tensor, ".npy") ||
           FAIL(error, "the library is not to blame, so there is nothing to export: %s",
                result->outcome.reason);
}

// The worker opens the supervisor's nameless file through /proc, so nothing can be left behind.
static bool record_calls(struct supervisor *supervisor, const struct problem *problem,
                         struct arithmetic *limits, struct text *transcript, struct error *error) {
    FILE *file = output_open_scratch();
    if (!file)
        return FAIL(error, "cannot make a temporary file");
    struct request request = {REQUEST_RECORD};
    struct result *result = memory_new(1, sizeof *result);
    struct text line = {0};
    text_format(request.transcript, sizeof request.transcript, "/proc/%ld/fd/%d", (long)getpid(),
                fileno(file));
    line_print(&line, problem, LINE_WHOLE);
    supervisor_stop(supervisor);
    const bool ok = supervisor_ask(supervisor, problem, line.data, request, result, error) &&
                    (!result->output_error[0] || FAIL(error, "%s", result->output_error)) &&
                    file_read(request.transcript, LONGEST_TRANSCRIPT, transcript, error);
    supervisor_stop(supervisor);
    *limits = result->limits;
    text_free(&line);
    free(result);
    fclose(file);
    return ok;
}

// `prefix` is for a problem that only adds layouts to another one's kernel, and else NULL.
static bool describe(struct supervisor *supervisor, const struct problem *problem,
                     const char *prefix, struct arithmetic *limits, struct source *source,
                     struct error *error) {
    struct text transcript = {0};
    struct signature signature = {0};
    text_add(&transcript, "");
    const bool ok = record_calls(supervisor, problem, limits, &transcript, error) &&
                    op_declare(problem, &signature, error) &&
                    source_read(transcript.data, problem, &signature, prefix, source, error);
    signature_free(&signature);
    text_free(&transcript);
    return ok;
}

static bool describe_other_sizes(struct supervisor *supervisor, struct subject *subject,
                                 struct error *error) {
    const unsigned conditions = subject->scenario.conditions;
    if (!(conditions & CONDITIONS_OF_SIZE))
        return true;
    subject->resized = subject->problem;
    subject->resized.settings.data[0] = '\0';
    runtime_sizes_vary(&subject->resized, conditions & CONDITION_LARGER_SIZES);
    if (!describe(supervisor, &subject->resized, "resized_", &(struct arithmetic){0},
                  &subject->resized_source, error))
        return false;
    text_add(&subject->source.handles, text_string(&subject->resized_source.handles));
    text_add(&subject->source.creation, text_string(&subject->resized_source.creation));
    return subject->resized_source.can_execute ||
           FAIL(error, "the library refuses the other run-time sizes as a case of their own");
}

// Trials beside the case's own make their data themselves, so it cannot be replaced.
static bool can_be_tiled(const struct subject *subject) {
    return subject->source.can_execute && !subject->scenario.only_creates &&
           !problem_has_user_data(&subject->problem) &&
           !(subject->scenario.conditions & (CONDITIONS_OF_SIZE | CONDITION_SECOND_THREAD));
}

// Each step may change the result, and with it what the program must do.
static void simplify(struct supervisor *supervisor, struct subject *subject,
                     struct tiling *tiling) {
    subject->scenario = scenario_choose(subject);
    if (can_be_tiled(subject))
        tiling_try(supervisor, subject, tiling);
    subject->scenario = scenario_choose(subject);
    narrowing_drop_history(supervisor, subject);
    subject->scenario = scenario_choose(subject);
    narrowing_drop_vnni(supervisor, subject);
    subject->scenario = scenario_choose(subject);
}

static bool write_program(struct supervisor *supervisor, struct subject *subject,
                          struct exported *exported, struct error *error) {
    struct tiling tiling = {0};
    simplify(supervisor, subject, &tiling);
    const bool ok =
        describe_other_sizes(supervisor, subject, error) && program_write(subject, exported, error);
    tiling_free(&tiling);
    return ok;
}

bool export_case(struct supervisor *supervisor, const struct problem *problem, int repeats,
                 struct exported *exported, struct error *error) {
    if (!is_exportable(&problem->settings, error))
        return false;
    if (companions_first_option(problem))
        return FAIL(error,
                    "export cannot write a program for a case with %s; --save-failed saves its "
                    "tensors",
                    companions_first_option(problem));
    struct subject *subject = memory_new(1, sizeof *subject);
    struct settings *settings = &subject->problem.settings;
    subject->problem = *problem;
    subject->repeats = repeats;
    // A program does not time, and has no use for a case that was not judged.
    if (settings->mode != MODE_BITWISE && settings->mode != MODE_INITIALIZE)
        settings->mode = MODE_CHECK;
    exported->is_unusable = !check_case(supervisor, subject, error);
    bool ok = !exported->is_unusable && has_a_verdict(&subject->result, error);
    if (ok) {
        inherited_spell_out(&subject->problem, subject->device.threads);
        line_print(&subject->line, &subject->problem, LINE_WHOLE);
        exported->status = subject->result.outcome.status;
        exported->is_unusable = !describe(supervisor, &subject->problem, NULL, &subject->limits,
                                          &subject->source, error);
        ok = !exported->is_unusable && write_program(supervisor, subject, exported, error);
    }
    source_free(&subject->source);
    source_free(&subject->resized_source);
    text_free(&subject->line);
    free(subject);
    return ok;
}
