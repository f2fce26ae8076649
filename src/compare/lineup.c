#include "compare/lineup.h"

#include <stdlib.h>
#include <string.h>

#include "problem/line.h"

#define REFERENCE_PATIENCE_S 10.0

static bool varies(const struct lineup *lineup, enum option_id id) {
    for (int i = 1; i < lineup->count; i++) {
        if (line_differs(&lineup->contenders[0].problem, &lineup->contenders[i].problem, id))
            return true;
    }
    return false;
}

static bool differ_only_in_library(const struct problem *a, const struct problem *b) {
    for (enum option_id id = OPTION_NONE; id < OPTION_COUNT; id++) {
        if (id != OPTION_LIB && line_differs(a, b, id))
            return false;
    }
    return true;
}

// A later library is held against the first one with the same other settings.
static void choose_base(struct lineup *lineup, int index) {
    struct contender *contender = &lineup->contenders[index];
    for (int i = index - 1; i >= 0; i--) {
        if (differ_only_in_library(&lineup->contenders[i].problem, &contender->problem)) {
            contender->base = i;
            contender->keeps_base = true;
        }
    }
}

static void label_rivals(struct lineup *lineup) {
    for (int i = 0; i < lineup->count; i++) {
        struct problem *problem = &lineup->contenders[i].problem;
        struct text label = {0};
        // Only --mb makes descriptors differ.
        if (varies(lineup, OPTION_NONE))
            text_printf(&label, "--mb=%lld", (long long)*problem_minibatch(problem));
        for (enum option_id id = OPTION_FIRST; id < OPTION_COUNT; id++) {
            if (varies(lineup, id)) {
                text_add(&label, label.length ? " " : "");
                line_print_option(&label, problem, id);
            }
        }
        // A case may be set against itself, to see what the noise is.
        if (!label.length && lineup->count > 1)
            text_printf(&label, "contender %d", i + 1);
        text_copy(lineup->places[i].label, sizeof lineup->places[i].label, text_string(&label));
        choose_base(lineup, i);
        text_free(&label);
    }
}

// A filter matches parts of names, and names repeat, so the index may be needed too.
static void pin_kernel(struct problem *problem, const struct survey *survey, int place) {
    const char *name = survey->kernels[place].name;
    problem->filter = (struct kernel_filter){.keeps = true};
    text_format(problem->filter.names, sizeof problem->filter.names, "%.*s",
                (int)strcspn(name, ", "), name);
    problem->kernel_index = 0;
    for (int i = 0; i < place; i++)
        problem->kernel_index += problem_allows_kernel(problem, survey->kernels[i].name);
}

static void add_kernels(struct lineup *lineup, const struct survey *survey) {
    struct contender *first = lineup->contenders;
    struct problem *wanted = memory_new(1, sizeof *wanted);
    *wanted = first->problem;
    lineup->count = 0;
    lineup->listing = survey->result.gpu;
    for (int i = 0, allowed = 0; i < survey->count; i++) {
        if (!problem_allows_kernel(wanted, survey->kernels[i].name) ||
            allowed++ < wanted->kernel_index)
            continue;
        struct contender *contender = &lineup->contenders[lineup->count];
        struct place *place = &lineup->places[lineup->count++];
        contender->problem = *wanted;
        pin_kernel(&contender->problem, survey, i);
        contender->problem.settings.forbids_reference_kernel &= contender == first;
        contender->patience_s =
            survey->kernels[i].is_reference && contender != first ? REFERENCE_PATIENCE_S : 0;
        text_copy(place->label, sizeof place->label, survey->kernels[i].name);
        if (contender->problem.kernel_index &&
            strcmp(survey->kernels[i - 1].name, place->label) == 0)
            text_append(place->label, sizeof place->label, " (%d)",
                        contender->problem.kernel_index + 1);
    }
    // With no kernel the case runs as it is, and says why there is none.
    lineup->walks_kernels = lineup->count > 0;
    if (lineup->count && problem_times(wanted)) {
        lineup->contenders[lineup->count] = (struct contender){*wanted, .is_scalar = true};
        lineup->contenders[lineup->count].problem.settings.reference = REFERENCE_SCALAR;
        text_copy(lineup->places[lineup->count++].label, sizeof lineup->places->label,
                  "dnnprobe:scalar");
    }
    lineup->count += !lineup->count;
    free(wanted);
}

// One op a partition is the base, so that the speed-up is what fusion gains. What the case expects,
// it expects of the fused graph.
static void add_unfused(struct lineup *lineup) {
    lineup->count = 2;
    lineup->contenders[1].problem = lineup->contenders[0].problem;
    lineup->contenders[1].problem.fuses = true;
    lineup->places[1].annotation = lineup->places[0].annotation;
    lineup->contenders[0].problem.fuses = false;
    lineup->contenders[0].problem.expected_partitions = 0;
    lineup->is_base_unjudged = true;
}

bool lineup_make(struct lineup *lineup, const struct suite_case *source, bool has_by,
                 struct supervisor *supervisor, struct error *error) {
    lineup->count = 1 + source->rival_count;
    for (int i = 0; i < lineup->count; i++) {
        const struct suite_case *member = i ? &source->rivals[i - 1] : source;
        suite_get_line(member->line, &lineup->contenders[i].problem);
        lineup->places[i].annotation = member->annotation;
    }
    if (!source->rival_count && !has_by && problem_is_graph(&lineup->contenders->problem))
        add_unfused(lineup);
    if (lineup->count > 1 || has_by || lineup->contenders->problem.settings.mode == MODE_LIST) {
        label_rivals(lineup);
        return true;
    }
    struct survey *survey = memory_new(1, sizeof *survey);
    const bool ok =
        supervisor_survey(supervisor, &lineup->contenders->problem, MOST_KERNELS, survey, error);
    if (ok)
        add_kernels(lineup, survey);
    free(survey);
    return ok;
}

static void print_plain_id(struct text *id, const struct lineup *lineup, int index, int repeat) {
    const struct contender *contender = &lineup->contenders[index];
    suite_print_id(id, &contender->problem, repeat);
    for (enum option_id option = OPTION_FIRST; option < OPTION_COUNT; option++) {
        if (option_get(option)->scope == SCOPE_SETTING && option != OPTION_ENGINE &&
            !lineup->walks_kernels && varies(lineup, option)) {
            text_add(id, " ");
            line_print_option(id, &contender->problem, option);
        }
    }
    text_add(id, contender->is_scalar ? " --ref=scalar" : "");
}

void lineup_print_id(struct text *id, const struct lineup *lineup, int index, int repeat) {
    struct text other = {0};
    int number = 1;
    print_plain_id(id, lineup, index, repeat);
    for (int i = 0; i < index; i++) {
        text_clear(&other);
        print_plain_id(&other, lineup, i, repeat);
        number += strcmp(other.data, id->data) == 0;
    }
    if (number > 1)
        text_printf(id, " (%d)", number);
    text_free(&other);
}

void lineup_print_title(struct text *title, const struct lineup *lineup,
                        const struct problem *problem, int repeat) {
    struct problem *common = memory_new(1, sizeof *common);
    struct error ignored;
    *common = *problem;
    for (enum option_id id = OPTION_FIRST; id < OPTION_COUNT && !lineup->walks_kernels; id++) {
        if (varies(lineup, id))
            option_apply(id, "", common, &ignored);
    }
    suite_print_id(title, common, repeat);
    free(common);
}
