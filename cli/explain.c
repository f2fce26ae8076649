// `dnnprobe explain`: why a case got its kernel, and what gets it a faster one.
#include <stdlib.h>

#include "campaign.h"
#include "cli.h"
#include "explain/to_json.h"
#include "progress.h"
#include "run/isolation.h"

static bool explain_case(struct campaign *run, int index, struct error *error) {
    struct explanation *explanation = memory_new(1, sizeof *explanation);
    struct variant *base = &explanation->base;
    struct record record;
    bool ok = true;
    if (campaign_start_case(run, index, &base->problem, &base->result, &record)) {
        ok = search_explain(explanation, &run->supervisor, error);
        if (ok)
            isolation_find_causes_in_suite(&run->supervisor, &run->suite, index, &base->problem,
                                           &base->result, &run->causes);
        if (run->shows_progress)
            progress_clear();
        record.device = &base->device;
        record.entry = ok ? entry_from_record(&record) : NULL;
    }
    if (record.entry)
        to_json_add_explanation(record.entry, explanation);
    // That explain did not wait says nothing against the case.
    if (record.entry && base->is_cut)
        entry_set_gate(record.entry, GATE_OK, "");
    if (ok)
        campaign_report(run, record);
    search_free(explanation);
    free(explanation);
    return ok;
}

int command_explain(int count, char **arguments) {
    return campaign_run(
        &(struct campaign_style){"CP", &console_explained, explain_case, .shows_progress = true},
        count, arguments);
}
