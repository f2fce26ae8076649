#include "run/record.h"

#include "backend/source.h"
#include "run/perform.h"

static bool build_nothing(UNUSED struct plan *plan, UNUSED struct outcome *outcome) {
    return true;
}

void record_case(struct library library, const struct problem *problem, const char *path,
                 struct result *result) {
    struct error error;
    *result = (struct result){.outcome.status = STATUS_INITIALIZED};
    if (!source_start_recording(library.device, path, &error)) {
        text_copy(result->output_error, sizeof result->output_error, error.message);
        return;
    }
    struct backend backend = *library.backend;
    backend.build = build_nothing;
    library.backend = &backend;
    struct trial *trial = memory_new(1, sizeof *trial);
    if (trial_open(trial, library, problem, &result->outcome))
        source_finish_recording(trial->plan, problem);
    text_copy(result->kernel, sizeof result->kernel, trial->kernel.name);
    result->limits = trial->limits;
    perform_release(trial);
}
