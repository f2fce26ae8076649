#include "export/export.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/output.h"
#include "export/program.h"
#include "export/tiling.h"
#include "problem/inherited.h"
#include "problem/line.h"
#include "problem/op.h"

enum { LONGEST_TRANSCRIPT = 256 << 20 };

static bool is_exportable(const struct settings *settings, struct error *error) {
    const enum engine_kind engine = settings->environment.engine.kind;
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

static bool check_case(struct supervisor *supervisor, int repeats, struct subject *subject,
                       struct error *error) {
    struct text line = {0};
    const struct device_info *device = NULL;
    line_print(&line, &subject->problem, LINE_WHOLE);
    do {
        device = supervisor_run(supervisor, &subject->problem, line.data, &subject->result, error);
    } while (device && --repeats > 0 && subject->result.outcome.status < STATUS_SKIPPED);
    if (device)
        subject->device = *device;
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
static bool record_calls(struct supervisor *supervisor, struct subject *subject,
                         struct text *transcript, struct error *error) {
    FILE *file = output_open_scratch();
    if (!file)
        return FAIL(error, "cannot make a temporary file");
    struct request request = {REQUEST_RECORD};
    struct result *result = memory_new(1, sizeof *result);
    struct text line = {0};
    text_format(request.transcript, sizeof request.transcript, "/proc/%ld/fd/%d", (long)getpid(),
                fileno(file));
    line_print(&line, &subject->problem, LINE_WHOLE);
    supervisor_stop(supervisor);
    const bool ok =
        supervisor_ask(supervisor, &subject->problem, line.data, request, result, error) &&
        (!result->output_error[0] || FAIL(error, "%s", result->output_error)) &&
        file_read(request.transcript, LONGEST_TRANSCRIPT, transcript, error);
    supervisor_stop(supervisor);
    subject->limits = result->limits;
    text_free(&line);
    free(result);
    fclose(file);
    return ok;
}

static bool describe_kernel(struct supervisor *supervisor, struct subject *subject,
                            struct error *error) {
    struct text transcript = {0};
    struct signature signature = {0};
    text_add(&transcript, "");
    const bool ok =
        record_calls(supervisor, subject, &transcript, error) &&
        op_declare(&subject->problem, &signature, error) &&
        source_read(transcript.data, &subject->problem, &signature, &subject->source, error);
    signature_free(&signature);
    text_free(&transcript);
    return ok;
}

static bool write_program(struct supervisor *supervisor, int repeats, struct subject *subject,
                          struct exported *exported, struct error *error) {
    struct tiling tiling = {0};
    const struct scenario *scenario = &subject->scenario;
    subject->scenario = scenario_choose(&subject->problem, &subject->result, repeats);
    if (subject->source.can_execute && !scenario->only_creates && !scenario->has_history &&
        !problem_has_user_data(&subject->problem))
        tiling_try(supervisor, subject, &tiling);
    if (subject->is_tiled)
        subject->scenario = scenario_choose(&subject->problem, &subject->result, repeats);
    const bool ok = program_write(subject, exported, error);
    tiling_free(&tiling);
    return ok;
}

bool export_case(struct supervisor *supervisor, const struct problem *problem, int repeats,
                 struct exported *exported, struct error *error) {
    if (!is_exportable(&problem->settings, error))
        return false;
    struct subject *subject = memory_new(1, sizeof *subject);
    struct settings *settings = &subject->problem.settings;
    subject->problem = *problem;
    // A program does not time, and has no use for a case that was not judged.
    if (settings->mode != MODE_BITWISE && settings->mode != MODE_INITIALIZE)
        settings->mode = MODE_CHECK;
    exported->is_unusable = !check_case(supervisor, repeats, subject, error);
    bool ok = !exported->is_unusable && has_a_verdict(&subject->result, error);
    if (ok) {
        inherited_spell_out(&subject->problem, subject->device.threads);
        line_print(&subject->line, &subject->problem, LINE_WHOLE);
        exported->status = subject->result.outcome.status;
        exported->is_unusable = !describe_kernel(supervisor, subject, error);
        ok = !exported->is_unusable && write_program(supervisor, repeats, subject, exported, error);
    }
    source_free(&subject->source);
    text_free(&subject->line);
    free(subject);
    return ok;
}
