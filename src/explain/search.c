// Asking the library which kernel a changed case would get takes a fraction of a millisecond, so
// thousands of changes are offered, and only the few that promise something are run.
#include "explain/search.h"

#include <stdlib.h>
#include <string.h>

#include "input/suite.h"
#include "problem/line.h"
#include "problem/op.h"

#define BASE_PATIENCE_S 2.0
#define LEAST_SPEEDUP 1.15
#define SURVEY_MS 1500.0 // for each number of changes
#define FIX_BUDGET_MS 300.0F

enum { MOST_CHANGES = 3, MOST_MEASURED = 6, MOST_NODES = 20000 };

// The case with some changes made.
struct node {
    char *line, *summary;
    const char *refusal; // why it has no kernel; empty if it has one
    enum effect effect;
    int size;
    int families[MOST_CHANGES];
    bool is_promising;
};

struct search {
    struct explanation *explanation;
    struct supervisor *supervisor;
    struct error *error;
    struct kernel kernel; // of the case as it is; no name if the library refuses it
    enum effect worst;    // that a change may have and still be worth finding
    struct node *nodes;
    int count;
    struct node parent;
    struct lookup seen;
    struct problem problem, candidate;
    struct survey survey;
    bool is_stopped;
};

// The kernel that the case would run on, or NULL.
static const struct kernel *find_kernel(struct search *search, const struct problem *problem) {
    const bool is_filtered = problem->filter.names || problem->kernel_index;
    search->is_stopped =
        !supervisor_survey(search->supervisor, problem, is_filtered ? MOST_KERNELS : 1,
                           &search->survey, search->error);
    for (int i = 0, allowed = 0; !search->is_stopped && i < search->survey.count; i++) {
        if (problem_allows_kernel(problem, search->survey.kernels[i].name) &&
            allowed++ == problem->kernel_index)
            return &search->survey.kernels[i];
    }
    return NULL;
}

// That of the case that was surveyed last.
static const char *last_refusal(const struct search *search) {
    return search->survey.count ? "" : string_pool_keep(search->survey.result.outcome.reason);
}

// In a name such as ref_deconv+jit, the last part does the work.
static bool is_slow_kind(const struct kernel *kernel) {
    const char *last = strrchr(kernel->name, '+');
    return last ? strstr(last, "ref") != NULL : kernel->is_reference;
}

static bool promises(const struct search *search, const struct kernel *kernel,
                     const struct node *node) {
    if (!kernel || is_slow_kind(kernel))
        return kernel && !search->kernel.name[0] && !search->explanation->fix_count;
    // Attention's kernel keeps its name when the primitives inside get faster.
    if (!search->kernel.name[0] || is_slow_kind(&search->kernel))
        return true;
    // One optimised kernel can be much faster on another layout.
    return strcmp(kernel->name, search->kernel.name) != 0 ||
           (node->effect == EFFECT_NONE && node->size == 1);
}

static bool has_family(const struct node *node, int family) {
    for (int i = 0; i < node->size; i++) {
        if (node->families[i] == family)
            return true;
    }
    return false;
}

// Whether a milder way to do the same things promises already.
static bool is_covered(const struct search *search, const struct node *node) {
    for (const struct node *other = search->nodes; other < search->nodes + search->count; other++) {
        bool covers =
            other->is_promising && other->effect <= node->effect && other->size == node->size;
        for (int i = 0; covers && i < other->size; i++)
            covers = has_family(node, other->families[i]);
        if (covers)
            return true;
    }
    return false;
}

// Ops word their changes for a library, whose place a plug-in takes.
static void add_summary(struct text *text, const struct change *change) {
    static const char library[] = "the library";
    const char *rest = change->summary;
    const char *found =
        change->problem->settings.environment.plugin[0] ? strstr(rest, library) : NULL;
    if (found) {
        text_printf(text, "%.*sthe plug-in", (int)(found - rest), rest);
        rest = found + strlen(library);
    }
    text_add(text, rest);
}

static void visit(const struct change *change, void *context) {
    struct search *search = context;
    struct node node = search->parent;
    struct text line = {0};
    struct text summary = {0};
    struct error ignored;
    node.effect = change->effect > node.effect ? change->effect : node.effect;
    node.families[node.size++] = change->family;
    if (search->is_stopped || node.effect > search->worst || search->count == MOST_NODES)
        return;
    // The line drops what the driver does not take, and reading it back checks the rest.
    line_print(&line, change->problem, LINE_WHOLE);
    if ((*lookup_at(&search->seen, line.data))++ ||
        !suite_parse_line(line.data, &search->candidate, &ignored) ||
        !op_is_valid(&search->candidate, &ignored) || is_covered(search, &node)) {
        text_free(&line);
        return;
    }
    text_printf(&summary, "%s%s", node.summary, *node.summary ? ", and " : "");
    add_summary(&summary, change);
    node.line = line.data;
    node.summary = summary.data;
    node.is_promising = promises(search, find_kernel(search, &search->candidate), &node);
    node.refusal = last_refusal(search);
    if (node.size == 1)
        words_add(&search->explanation->tried, node.summary, 0);
    search->explanation->combinations += node.size > 1;
    search->nodes = memory_make_room(search->nodes, search->count, sizeof *search->nodes);
    search->nodes[search->count++] = node;
}

// Makes the nodes of `size` changes from those of one fewer, the mildest first.
static void grow(struct search *search, int size) {
    const int64_t start = clock_now_ns();
    const int count = search->count;
    for (enum effect effect = 0; effect <= search->worst; effect++) {
        for (int i = 0; i < count && clock_ms_since(start) < SURVEY_MS; i++) {
            search->parent = search->nodes[i];
            if (search->parent.size != size - 1 || search->parent.effect != effect)
                continue;
            suite_get_line(search->parent.line, &search->problem);
            changes_visit(&search->problem, search->parent.refusal, visit, search);
        }
    }
}

static void describe_change(struct fix *fix, const struct problem *base) {
    struct text change = {0};
    enum option_id id = OPTION_NONE;
    // OPTION_NONE comes last, and stands for the descriptor.
    do {
        id = option_next(id);
        if (id != OPTION_PRECISION && line_differs(base, &fix->variant.problem, id)) {
            text_add(&change, change.length ? " " : "");
            line_print_option(&change, &fix->variant.problem, id);
        }
    } while (id);
    text_copy(fix->change, sizeof fix->change, text_string(&change));
    text_free(&change);
}

static void reject(struct explanation *explanation, const struct node *node,
                   const struct variant *variant) {
    const struct outcome *outcome = &variant->result.outcome;
    struct text text = {0};
    text_printf(&text, "%s: %s ", node->summary, variant->result.kernel);
    if (variant->comparison.is_disturbed)
        text_add(&text, "could not be compared, since the machine was busy");
    else if (variant->comparison.verdict)
        text_printf(&text, "takes %.2f times as long%s", variant->comparison.ratio,
                    variant->comparison.verdict == VERDICT_UNCLEAR ? ", which is within the noise"
                                                                   : "");
    else
        text_printf(&text, "is %s%s%s", outcome_status_name(outcome->status),
                    *outcome->reason ? ": " : "", outcome->reason);
    words_add(&explanation->rejected, text.data, 0);
    text_free(&text);
}

static void judge(struct search *search, const struct node *node, const struct variant *variant) {
    struct explanation *explanation = search->explanation;
    const struct comparison *comparison = &variant->comparison;
    const enum status status = variant->result.outcome.status;
    const bool runs = status != STATUS_SKIPPED && !outcome_is_failure(status);
    explanation->is_disturbed = explanation->is_disturbed || comparison->is_disturbed;
    // Without a time for the case as it is, another kernel is all that there is to show. On a busy
    // machine, only the way off a reference kernel is worth showing.
    const bool helps =
        comparison->is_disturbed
            ? search->kernel.is_reference && !variant->result.is_reference_kernel
        : comparison->verdict
            ? comparison->verdict == VERDICT_FASTER && comparison->ratio * LEAST_SPEEDUP <= 1
            : strcmp(variant->result.kernel, search->kernel.name) != 0;
    if (!runs || !helps || explanation->fix_count == MOST_FIXES) {
        reject(explanation, node, variant);
        return;
    }
    struct fix *fix = &explanation->fixes[explanation->fix_count++];
    fix->effect = node->effect;
    fix->size = node->size;
    fix->variant = *variant;
    fix->comparison = *comparison;
    text_copy(fix->summary, sizeof fix->summary, node->summary);
    describe_change(fix, &explanation->base.problem);
}

// Runs the promising nodes of this size beside the case as it is, which also runs if there are
// none.
static bool measure(struct search *search, int size) {
    struct variant *base = &search->explanation->base;
    struct variant *variants = memory_new(MOST_MEASURED + 1, sizeof *variants);
    const struct node *chosen[MOST_MEASURED + 1];
    int count = 1;
    for (enum effect effect = 0; effect < EFFECT_COUNT; effect++) {
        for (const struct node *node = search->nodes; node < search->nodes + search->count;
             node++) {
            if (node->is_promising && node->size == size && node->effect == effect &&
                count <= MOST_MEASURED) {
                suite_get_line(node->line, &variants[count].problem);
                variants[count].patience_s =
                    base->patience_s > 0 && !search->kernel.name[0] ? base->patience_s : 0;
                variants[count].keeps_base = true;
                chosen[count++] = node;
            }
        }
    }
    // A slow kernel is not waited for twice.
    const bool is_slow = base->is_cut || base->result.timing.median_ms > 100;
    variants[0] = size > 1 && is_slow
                      ? *base
                      : (struct variant){base->problem, .patience_s = base->patience_s};
    variants[0].is_done = size > 1 && is_slow;
    for (int i = 0; i < count; i++) {
        float *budget_ms = &variants[i].problem.settings.budget_ms;
        *budget_ms = *budget_ms == 1000 ? FIX_BUDGET_MS : *budget_ms;
    }
    const bool ok = (count == 1 && size > 1) ||
                    paired_timing_run(variants, count, search->supervisor, search->error);
    for (int i = 0; i < count; i++)
        variants[i].problem.settings.budget_ms = base->problem.settings.budget_ms;
    if (size == 1)
        *base = variants[0];
    for (int i = 1; ok && i < count; i++)
        judge(search, chosen[i], &variants[i]);
    free(variants);
    return ok;
}

static int milder_first(const void *a, const void *b) {
    const struct fix *first = a;
    const struct fix *second = b;
    if (first->effect != second->effect)
        return (int)first->effect - (int)second->effect;
    if (first->size != second->size)
        return first->size - second->size;
    const double times[] = {first->variant.result.timing.median_ms,
                            second->variant.result.timing.median_ms};
    return (times[0] > times[1]) - (times[0] < times[1]);
}

// The library's messages need a worker of their own, since they slow creation down.
static bool read_declines(struct search *search) {
    search->problem = search->explanation->base.problem;
    search->problem.settings.environment.collects_declines = true;
    const struct kernel *kernel = find_kernel(search, &search->problem);
    if (kernel)
        search->kernel = *kernel;
    // Where no kernel of a plug-in takes the case, its reason has all that they say.
    if (kernel || !search->problem.settings.environment.plugin[0])
        search->explanation->declines = search->survey.declines;
    return !search->is_stopped;
}

// More changes are tried only for a milder cure than the best so far.
static bool search_levels(struct search *search) {
    struct explanation *explanation = search->explanation;
    // Attention's best kernel may have several reasons to decline, which no one change removes.
    const bool is_second_best =
        backend_uses_graph(&explanation->base.problem) && explanation->declines.count;
    const bool is_optimised =
        search->kernel.name[0] && !is_slow_kind(&search->kernel) && !is_second_best;
    for (int size = 1; size <= MOST_CHANGES; size++) {
        grow(search, size);
        if (search->is_stopped || !measure(search, size))
            return false;
        qsort(explanation->fixes, (size_t)explanation->fix_count, sizeof *explanation->fixes,
              milder_first);
        // A refused case that now gets a reference kernel is not cured yet.
        const struct fix *best = explanation->fixes;
        while (best < explanation->fixes + explanation->fix_count &&
               best->variant.result.is_reference_kernel && !search->kernel.name[0])
            best++;
        const bool is_cured = best < explanation->fixes + explanation->fix_count;
        if (is_cured && best->effect == EFFECT_NONE)
            break;
        if (is_cured)
            search->worst = best->effect - 1;
        if (is_optimised)
            search->worst = EFFECT_NONE;
    }
    return true;
}

bool search_explain(struct explanation *explanation, struct supervisor *supervisor,
                    struct error *error) {
    struct search *search = memory_new(1, sizeof *search);
    struct text line = {0};
    search->explanation = explanation;
    search->supervisor = supervisor;
    search->error = error;
    search->worst = EFFECT_TYPE;

    // The user's tensors fit only the case as it is.
    search->problem = explanation->base.problem;
    text_copy(search->problem.settings.data, PATH_SIZE, "");
    line_print(&line, &search->problem, LINE_WHOLE);
    *lookup_at(&search->seen, line.data) = 1;
    search->nodes = memory_make_room(NULL, search->count++, sizeof *search->nodes);
    search->nodes[0] = (struct node){line.data, memory_copy_string("")};

    bool ok = read_declines(search);
    search->nodes[0].refusal = last_refusal(search);
    if (!search->problem.settings.environment.plugin[0] &&
        (!search->kernel.name[0] || search->kernel.is_reference))
        explanation->base.patience_s = BASE_PATIENCE_S;
    ok = ok && search_levels(search);
    for (int i = 0; i < search->count; i++) {
        free(search->nodes[i].line);
        free(search->nodes[i].summary);
    }
    free(search->nodes);
    lookup_free(&search->seen);
    free(search);
    return ok;
}

void search_free(struct explanation *explanation) {
    words_free(&explanation->tried);
    words_free(&explanation->rejected);
}
