// `dnnprobe shrink`: reports, for each failing case, the smallest one that fails in the same way.
#include "run/shrink.h"

#include <stdlib.h>

#include "campaign.h"
#include "cli.h"
#include "problem/line.h"
#include "progress.h"

static void announce(int attempt, const char *line) {
    progress_show(attempt, 0, line);
}

static bool report_smallest(struct campaign *run, struct shrinking *shrinking, struct record record,
                            struct error *error) {
    const struct device_info device = *record.device;
    const bool finished = shrink_case(shrinking, error);
    if (run->shows_progress)
        progress_clear();
    printf("The smallest case that still fails, after %d tries%s:\n", shrinking->attempts,
           finished ? "" : " and an early stop");
    struct text line = {0};
    line_print(&line, &shrinking->problem, LINE_WHOLE);
    // The smallest case is a problem of its own: the file expects nothing of it.
    const struct suite_case source = {line.data, NULL,
                                      suite_count_problem(&run->suite, &shrinking->problem),
                                      record.source->position};
    record.source = &source;
    record.line = line.data;
    record.device = &device;
    campaign_report(run, record);
    text_free(&line);
    return finished;
}

static bool shrink_one(struct campaign *run, int index, struct error *error) {
    struct shrinking *shrinking = memory_new(1, sizeof *shrinking);
    shrinking->supervisor = &run->supervisor;
    shrinking->announce = run->shows_progress ? announce : NULL;
    struct record record;
    bool ok =
        campaign_run_case(run, index, &shrinking->problem, &shrinking->result, &record, error);
    if (ok && run->causes.count) {
        puts("This case fails only after another, so it is not shrunk:");
        campaign_report(run, record);
    } else if (ok && outcome_is_failure(shrinking->result.outcome.status)) {
        ok = report_smallest(run, shrinking, record, error);
    } else if (ok) {
        puts("This case does not fail, so there is nothing to shrink:");
        campaign_report(run, record);
    }
    free(shrinking);
    return ok;
}

int command_shrink(int count, char **arguments) {
    return campaign_run(
        &(struct campaign_style){"C", &console_lines, shrink_one, .shows_progress = true}, count,
        arguments);
}
