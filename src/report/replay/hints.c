#include "report/replay/hints.h"

#include <inttypes.h>
#include <string.h>

#include "report/details.h"
#include "report/duration.h"
#include "report/replay/coverage.h"
#include "report/replay/phrases.h"
#include "results/field.h"

enum { MOST_EXAMPLES = 5 };

// Entries come with most time first, so the first few are the worst.
struct hint_group {
    struct portion portion;
    struct text examples;
};

struct findings {
    struct hint_group reference, newly_reference, recurring, repacking, other_kernel;
    struct portion once, compared;
    int64_t ops, ops_called_once; // cases that are not reorders
    double warm_up_ms;
    struct lookup kernel_pairs;
};

static const char *descriptor_of(const json_t *entry) {
    const char *last = strrchr(field_text(entry, "repro"), ' ');
    return last ? last + 1 : "";
}

// Counts the entry, and starts a line for it if it is among the first.
static bool start_example(struct hint_group *group, const json_t *entry, struct text *line) {
    phrases_count(&group->portion, entry);
    if (group->portion.cases > MOST_EXAMPLES)
        return false;
    phrases_add_share(line, field_number(entry, "logged.share"));
    text_add(line, ", ");
    phrases_add_count(line, field_integer(entry, "calls"), "call");
    return true;
}

static void print_cure(struct text *text, const json_t *entry) {
    const json_t *fix = json_array_get(field_get(entry, "fixes"), 0);
    const char *result = field_text(fix, "result");
    const char *isa = field_text(entry, "logged.explained_at");
    struct text line = {0};
    if (!field_get(entry, "tried"))
        return;
    text_add(&line, fix ? "Cure" : "'dnnprobe explain' finds no cure");
    if (*isa)
        text_printf(&line, " at the log's --isa=%s", isa);
    if (fix)
        text_printf(&line, ": %s (%s) gets %s", field_text(fix, "summary"),
                    field_text(fix, "change"), field_text(fix, "kernel"));
    if (field_number(fix, "speedup") > 0)
        text_printf(&line, ", %s%.*f times as fast", field_get(fix, "at_least") ? "at least " : "",
                    field_number(fix, "speedup") < 19.95, field_number(fix, "speedup"));
    text_add(&line, !fix                               ? "."
                    : strcmp(result, "unchanged") == 0 ? ". It keeps the result."
                    : strcmp(result, "padded") == 0
                        ? ". It keeps the result, if you pad or widen the data."
                        : ". It changes the result.");
    phrases_end(text, &line, 6);
    if (!fix)
        return;
    text_add(text, "        dnnprobe ");
    text_add_visible(text, field_text(fix, "repro"));
    text_add(text, "\n");
}

static void take_reference(struct hint_group *group, const json_t *entry) {
    const char *here = field_text(entry, "kernel");
    struct text line = {0};
    if (!start_example(group, entry, &line))
        return;
    text_printf(&line, ": %s %s on %s", field_text(entry, "logged.primitive"), descriptor_of(entry),
                field_text(entry, "logged.kernel"));
    if (*here && strcmp(here, field_text(entry, "logged.kernel")) != 0)
        text_printf(&line, "; here it gets %s", here);
    phrases_end(&group->examples, &line, 4);
    print_cure(&group->examples, entry);
}

static void take_reorder(struct hint_group *group, const json_t *entry) {
    static const char unsaid[] = " --attr-scratchpad=user";
    const char *id = field_text(entry, "id");
    const char *gap = strstr(id, unsaid);
    struct text line = {0};
    if (!start_example(group, entry, &line))
        return;
    text_printf(&line, ": %.*s%s", (int)(gap ? (size_t)(gap - id) : strlen(id)), id,
                gap ? gap + strlen(unsaid) : "");
    phrases_end(&group->examples, &line, 4);
}

static void take_kernel(struct findings *findings, const json_t *entry) {
    const char *logged = field_text(entry, "logged.kernel");
    const char *here = field_text(entry, "kernel");
    struct text line = {0};
    // gemm_api is no kernel that a matmul could get.
    if (!*here || strcmp(logged, field_text(entry, "logged.primitive")) == 0)
        return;
    phrases_count(&findings->compared, entry);
    if (strcmp(logged, here) == 0)
        return;
    phrases_count(&findings->other_kernel.portion, entry);
    text_printf(&line, "%s: %s in the log, %s here", field_text(entry, "logged.primitive"), logged,
                here);
    if (!(*lookup_at(&findings->kernel_pairs, line.data))++ &&
        findings->kernel_pairs.count <= MOST_EXAMPLES)
        phrases_end(&findings->other_kernel.examples, &line, 4);
    text_free(&line);
}

static void take(const json_t *entry, void *context) {
    struct findings *findings = context;
    const bool is_reorder = strcmp(field_text(entry, "logged.primitive"), "reorder") == 0;
    if (field_get(entry, "logged.reference_kernel"))
        take_reference(&findings->reference, entry);
    else if (field_get(entry, "reference_kernel"))
        take_reference(&findings->newly_reference, entry);
    take_kernel(findings, entry);
    // Creations say nothing of how often a primitive runs.
    if (field_get(entry, "logged.creation"))
        return;
    findings->warm_up_ms += field_number(entry, "logged.warm_up_ms");
    findings->ops += !is_reorder;
    findings->ops_called_once += !is_reorder && field_integer(entry, "calls") == 1;
    if (is_reorder && !field_get(entry, "logged.recurs"))
        phrases_count(&findings->once, entry);
    else if (is_reorder)
        take_reorder(field_get(entry, "logged.packs_weights") ? &findings->repacking
                                                              : &findings->recurring,
                     entry);
}

static void print_group(struct text *text, const char *title, struct hint_group *group,
                        const char *advice) {
    struct text line = {0};
    if (group->portion.cases) {
        text_printf(&line, "%s: ", title);
        phrases_add_portion(&line, &group->portion);
        text_printf(&line, ". %s%s", advice, *advice ? " " : "");
        text_add(&line, !group->examples.length                ? ""
                        : group->portion.cases > MOST_EXAMPLES ? "The worst:"
                                                               : "They are:");
        while (line.data[line.length - 1] == ' ')
            line.data[--line.length] = '\0';
        phrases_end(text, &line, 2);
        text_add(text, text_string(&group->examples));
    }
    text_free(&group->examples);
}

static void advise_on_kernels(struct text *advice, const json_t *head) {
    const char *limit = field_text(head, "log.isa_limit");
    const char *version = field_text(head, "log.version");
    if (*limit && strcmp(limit, field_text(head, "machine.isa")) != 0)
        text_printf(advice, "--isa=%s holds the library to the log's instruction set.", limit);
    if (*version && strcmp(version, field_text(head, "library.version")) != 0)
        text_printf(advice, "%sThe log is from oneDNN %s, and this is %s %s.",
                    advice->length ? " " : "", version, details_library(head),
                    field_text(head, "library.version"));
}

static void print_caveats(struct text *text, const struct findings *findings, double total_ms) {
    struct text line = {0};
    if (findings->ops && 2 * findings->ops_called_once >= findings->ops) {
        text_add(&line, "Most ops are called only once, so times include warming up, and a reorder "
                        "that recurs looks like one that is done once. Log three passes or more.");
        phrases_end(text, &line, 2);
    } else if (findings->warm_up_ms > 0.1 * total_ms) {
        text_add(&line, "Warming up: first calls took ");
        duration_print(&line, findings->warm_up_ms, false);
        text_add(&line, " more than later ones, ");
        phrases_add_share(&line, findings->warm_up_ms / total_ms);
        text_add(&line, " of the logged time. Shares include that, and medians do not.");
        phrases_end(text, &line, 2);
    }
}

void hints_print(struct text *text, struct document *document) {
    struct findings findings = {0};
    struct text advice = {0};
    if (!json_is_true(field_get(document->head, "replays")))
        return;
    coverage_visit(document, take, &findings);
    text_add(text, "\nFindings:\n");
    if (!findings.reference.portion.cases)
        text_add(text, "  No logged call ran on a reference kernel.\n");
    print_group(text, "Reference kernels", &findings.reference, "");
    print_group(text, "Reference kernels only here", &findings.newly_reference, "");
    print_group(text, "Weights that are repacked on every call", &findings.repacking,
                "Constant weights need that only once: freeze the model, or prepack them in the "
                "layout that the kernel takes.");
    print_group(text,
                findings.repacking.portion.cases ? "Other reorders that recur"
                                                 : "Reorders that recur",
                &findings.recurring, "");
    print_group(text, "Reorders that are done once", &(struct hint_group){findings.once}, "");
    advise_on_kernels(&advice, document->head);
    if (findings.compared.cases && !findings.other_kernel.portion.cases)
        text_add(text, "  Every kernel here is the one in the log.\n");
    print_group(text, "Kernels that differ from the log's", &findings.other_kernel,
                text_string(&advice));
    print_caveats(text, &findings, field_number(document->head, "log.total_ms"));
    text_free(&advice);
    lookup_free(&findings.kernel_pairs);
}
