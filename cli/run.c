// `dnnprobe run`, and the benchdnn-style call, which differs in its default mode and its output.
#include "campaign.h"
#include "cli.h"

static bool run_case(struct campaign *run, int index, struct error *error) {
    struct problem problem;
    struct result result;
    struct record record;
    if (!campaign_run_case(run, index, &problem, &result, &record, error))
        return false;
    campaign_report(run, record);
    return true;
}

int command_benchdnn(int count, char **arguments) {
    return campaign_run(&(struct campaign_style){"C", &console_lines, run_case, .runs_once = true},
                        count, arguments);
}

int command_run(int count, char **arguments) {
    return campaign_run(&(struct campaign_style){"CP", &console_table, run_case,
                                                 .shows_progress = true, .runs_once = true},
                        count, arguments);
}
