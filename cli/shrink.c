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
    record.line = line.data;
    record.device = &device;
    outputs_add(&run->outputs, record);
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
    if (ok && outcome_is_failure(shrinking->result.outcome.status)) {
        ok = report_smallest(run, shrinking, record, error);
    } else if (ok) {
        puts("This case does not fail, so there is nothing to shrink:");
        outputs_add(&run->outputs, record);
    }
    free(shrinking);
    return ok;
}

int command_shrink(int count, char **arguments) {
    return campaign_run(&(struct campaign_style){"C", &report_lines, true, shrink_one}, count,
                        arguments);
}
