#include "campaign_roofs.h"

#include "input/args/run_options.h"
#include "report/console/template.h"
#include "results/field.h"
#include "roof/roof.h"

// A worker's idle threads spin for a while after a case.
static void stop_workers(void *context) {
    struct campaign *run = context;
    jobs_pause(&run->jobs);
    supervisor_freeze(&run->supervisor);
    supervisor_freeze(&run->cached);
}

bool campaign_roofs_open(struct campaign *run, struct error *error) {
    if (!machine_peaks_open(&run->peaks, error))
        return false;
    run->peaks.make_room = stop_workers;
    run->peaks.context = run;
    return true;
}

void campaign_roofs_add(struct campaign *run, const struct record *record) {
    if (record->result->timing.samples &&
        (run->document.head || template_shows_roof(run->suite.values[OPTION_PERF_TEMPLATE])))
        roof_add(&run->peaks, record, run->document.head);
}

void campaign_roofs_conclude(struct campaign *run) {
    json_t *head = run->document.head;
    json_t *earlier = field_get(run->resume.earlier.head, "machine.peaks");
    if (earlier && !field_get(head, "machine.peaks"))
        json_object_set(field_object(head, "machine"), "peaks", earlier);
    if (json_is_true(field_get(head, "machine.peaks.disturbed")))
        field_append_text(field_list(head, "warnings"),
                          "the machine was busy while its peaks were measured, so shares of roofs "
                          "are rough; 'dnnprobe info --peaks' measures them again");
}
