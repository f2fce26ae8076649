// Findings on what did not run: calls that were only created or declined, and oneDNN's reasons.
#include <inttypes.h>
#include <string.h>

#include "report/replay/coverage.h"
#include "report/replay/finding.h"
#include "results/field.h"

struct refusals {
    struct group unfinished, last, unused, declined, passed_on;
    bool replays;
};

static void take(const json_t *entry, void *context) {
    struct refusals *refusals = context;
    const bool ends_log = field_get(entry, "logged.ends_log");
    const bool has_reasons = field_get(entry, "logged.refusals");
    if (field_get(entry, "logged.declined")) {
        if (has_reasons)
            finding_add_refusals(group_add_case(&refusals->declined, entry, NULL), entry);
        return;
    }
    if (field_get(entry, "logged.never_ran"))
        group_add_case(ends_log ? &refusals->last : &refusals->unused, entry, NULL);
    else if (ends_log)
        group_add_case(&refusals->unfinished, entry, NULL);
    // A reference kernel has a finding of its own, with these reasons.
    if (has_reasons && refusals->replays && !field_get(entry, "logged.reference_kernel"))
        finding_add_refusals(group_add_case(&refusals->passed_on, entry, NULL), entry);
}

static void add_remark(struct group *group, const json_t *remark) {
    struct text line = {0};
    text_printf(&line, "%s, line %" PRId64 ": %s: %s", field_text(remark, "file"),
                field_integer(remark, "line"), field_text(remark, "component"),
                field_text(remark, "reason"));
    if (field_get(remark, "source"))
        text_printf(&line, " (%s)", field_text(remark, "source"));
    if (field_integer(remark, "count") > 1)
        text_printf(&line, ", %" PRId64 " times", field_integer(remark, "count"));
    group_add_example(group, &line);
}

// Each new primitive leaves dispatch lines, so those matter only where nothing came of them.
static void report_remarks(json_t *findings, const json_t *remarks) {
    static const struct {
        const char *logged, *kind, *title, *advice;
        bool ends_log, goes_on;
    } rows[] = {
        {"error", "errors", "oneDNN logged errors", "", true, true},
        {"check", "refused", "oneDNN refused to create something, and nothing came after that",
         " Such a line has the reason, but not the call.", true, false},
        {"check", "failed-checks", "Some of oneDNN's checks failed, and the program went on",
         " The library also logs these for what its own kernels try out.", false, true},
        {"dispatch", "dispatch-reasons",
         "Kernels gave reasons without naming the call, and nothing was created after that", "",
         true, false},
        {"warning", "warnings", "oneDNN logged warnings", "", true, true},
    };
    for (int row = 0; row < COUNT_OF(rows); row++) {
        struct group group = {0};
        for (size_t i = 0; i < json_array_size(remarks); i++) {
            const json_t *remark = json_array_get(remarks, i);
            if (strcmp(field_text(remark, "kind"), rows[row].logged) == 0 &&
                (field_get(remark, "ends_log") ? rows[row].ends_log : rows[row].goes_on))
                add_remark(&group, remark);
        }
        group_report(findings, rows[row].kind, rows[row].title, &group, rows[row].advice);
    }
}

void finding_of_refusals(json_t *findings, struct document *document) {
    static const char crash[] = " No op ran after that. A call is logged when it ends, so a crash "
                                "or a hang looks like this, and so does a log that was cut.";
    const json_t *log = field_get(document->head, "log");
    struct refusals refusals = {.replays = field_get(document->head, "replays")};
    coverage_visit(document, take, &refusals);
    // The calls and times of these groups would be those of other lines.
    refusals.unfinished.portion = (struct portion){refusals.unfinished.portion.cases};
    refusals.unused.portion = (struct portion){refusals.unused.portion.cases};
    refusals.passed_on.portion = (struct portion){refusals.passed_on.portion.cases};
    group_report(findings, "never-ran", "Created but never run", &refusals.last, crash);
    group_report(findings, "unfinished", "Created again at the end, but not run again",
                 &refusals.unfinished, crash);
    if (field_get(log, "creation_cases"))
        group_report(findings, "never-ran", "Created but never run, as far as the log shows",
                     &refusals.unused,
                     " A crash in the first call looks like this, and so does a log of "
                     "ONEDNN_VERBOSE=profile_create, which has no exec lines.");
    else
        group_report(findings, "never-ran", "Created but never run, though other ops ran later",
                     &refusals.unused,
                     " The program did not need them, or it ended before they did. If it crashed, "
                     "the first of them is the suspect.");
    group_report(findings, "declined", "Declined by kernels, and never created or run in the log",
                 &refusals.declined,
                 field_integer(log, "calls")
                     ? " No kernel took them, or the program only asked about them, as it may to "
                       "pack weights ahead."
                     : " Dispatch lines do not say whether a later kernel took a call, or whether "
                       "the library only tried it out; ONEDNN_VERBOSE=all does.");
    report_remarks(findings, field_get(log, "remarks"));
    group_report(findings, "passed-on", "Declined by some kernels, and taken by a later one",
                 &refusals.passed_on, " That is how the library chooses.");
}
