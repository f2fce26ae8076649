#include "campaign_entry.h"

#include "gate/expect.h"
#include "input/args/run_options.h"
#include "report/details.h"
#include "results/logged.h"
#include "results/models.h"

bool campaign_add_entry(struct campaign *run, json_t *entry, const struct annotation *annotation,
                        bool is_to_be_judged) {
    run->has_calls = run->has_calls || (annotation && annotation->calls);
    run->plugin_cases += details_is_plugin(entry);
    run->plugin_skips += details_is_plugin(entry) && entry_status(entry) == STATUS_SKIPPED;
    logged_add_to_entry(entry, annotation, &run->suite.log);
    models_add_to_entry(entry, annotation);
    entry_update_roof(entry);
    if (is_to_be_judged)
        expect_judge(entry, annotation, &run->suite);
    if (run->baseline.head)
        baseline_compare(&run->baseline, entry, run_options_threshold(&run->suite, annotation));
    if (baseline_suspects(entry)) {
        run->suspects = memory_make_room(run->suspects, run->suspect_count, sizeof *run->suspects);
        run->suspects[run->suspect_count++] = run->counts.cases;
    } else {
        baseline_settle(entry);
        expect_apply_unclear(entry, run_options_fail_on(&run->suite, annotation));
    }
    document_count(&run->counts, entry_status(entry), entry_gate(entry));
    return run->document.head && document_add(&run->document, entry);
}
