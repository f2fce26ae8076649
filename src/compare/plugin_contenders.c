#include "compare/plugin_contenders.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "problem/line.h"
#include "problem/op.h"
#include "run/plugin_kernels.h"

// A variant of the input, and the kernels that it may run on.
struct member {
    struct problem problem;
    const struct annotation *annotation;
    struct words kernels; // empty for a library, unless --impl may name some of them
    char library[16];     // its name
};

struct making {
    struct variant_list *list;
    struct supervisor *supervisor;
    struct error *error;
    struct member *members;
    int member_count;
    int last_taken; // the last contender that a plug-in's kernel has taken, or -1
};

static const char *plugin_of(const struct problem *problem) {
    return problem->settings.environment.plugin;
}

static bool list_plugin_kernels(struct making *work, struct member *member) {
    struct plugin_kernels kernels;
    const bool ok = plugin_kernels_list(work->supervisor, &member->problem.settings.environment,
                                        &kernels, work->error);
    for (int i = 0; ok && i < kernels.count; i++) {
        if (strcmp(kernels.at[i].op, member->problem.op->name) == 0)
            words_add(&member->kernels, kernels.at[i].name, 0);
    }
    free(kernels.at);
    return ok;
}

static bool list_library_kernels(struct making *work, struct member *member) {
    struct survey *survey = memory_new(1, sizeof *survey);
    const struct device_info *device =
        member->problem.filter.keeps
            ? supervisor_survey(work->supervisor, &member->problem, MOST_KERNELS, survey,
                                work->error)
            : supervisor_prepare(work->supervisor, &member->problem.settings.environment,
                                 work->error);
    if (device)
        text_copy(member->library, sizeof member->library, device->library_name);
    for (int i = 0; i < survey->count; i++)
        words_add(&member->kernels, survey->kernels[i].name, 0);
    free(survey);
    return device;
}

static bool has_allowed_kernel(const struct member *member, const struct problem *filtered) {
    for (int i = 0; i < member->kernels.count; i++) {
        if (problem_allows_kernel(filtered, member->kernels.items[i].text))
            return true;
    }
    return false;
}

// Names differ between libraries, so --impl is only for those that have a kernel of that name. If
// none has, all are skipped and say so.
static void lift_foreign_filter(const struct making *work, struct member *member) {
    struct problem *problem = &member->problem;
    if (!problem->filter.keeps || has_allowed_kernel(member, problem))
        return;
    for (int i = 0; problem->filter.keeps && i < work->member_count; i++) {
        if (has_allowed_kernel(&work->members[i], problem)) {
            problem->filter = op_defaults(problem->op)->filter;
            problem->kernel_index = 0;
        }
    }
}

static bool add_contender(struct making *work, const struct member *member,
                          const struct problem *problem, bool is_judged) {
    struct variant_list *list = work->list;
    if (list->count == MOST_CONTENDERS - 1)
        return FAIL(work->error, "a case may have at most %d contenders; choose some with --impl",
                    MOST_CONTENDERS - 1);
    list->variants[list->count] = (struct variant){*problem};
    list->places[list->count] = (struct place){member->annotation, .is_unjudged = !is_judged};
    text_copy(list->places[list->count].label, sizeof list->places->label, member->library);
    list->count++;
    return true;
}

// With no kernel the case runs as it is, and says why there is none.
static bool add_plugin_kernels(struct making *work, const struct member *member) {
    struct variant_list *list = work->list;
    struct problem *chosen = memory_new(1, sizeof *chosen);
    const int first = list->count;
    bool ok = true;
    for (int i = 0, taken = 0; ok && i < member->kernels.count; i++) {
        const char *name = member->kernels.items[i].text;
        struct outcome outcome;
        *chosen = member->problem;
        if (!problem_allows_kernel(chosen, name))
            continue;
        ok = plugin_kernels_choose(work->supervisor, chosen, name, &outcome, work->error);
        if (!ok || outcome.status == STATUS_SKIPPED || taken++ < member->problem.kernel_index)
            continue;
        ok = add_contender(work, member, member->kernels.count > 1 ? chosen : &member->problem,
                           list->count == first);
        if (!outcome_is_failure(outcome.status))
            work->last_taken = list->count - 1;
    }
    free(chosen);
    return ok && (list->count > first || add_contender(work, member, &member->problem, true));
}

static bool is_filter(enum option_id id) {
    return option_get(id)->scope == SCOPE_FILTER;
}

// Whether the option sets the contender apart from another of its kind: a library from a library,
// a plug-in from a plug-in, and a kernel from one of the same plug-in.
static bool sets_apart(const struct variant_list *list, int index, enum option_id id) {
    const struct problem *own = &list->variants[index].problem;
    if (id == OPTION_PLUGIN)
        return *plugin_of(own);
    for (int i = 0; i < list->count; i++) {
        const struct problem *other = &list->variants[i].problem;
        const bool is_peer = is_filter(id) ? strcmp(plugin_of(own), plugin_of(other)) == 0
                                           : !*plugin_of(own) == !*plugin_of(other);
        if (is_peer && line_differs(own, other, id))
            return true;
    }
    return false;
}

// A library's label starts with its name, unless --lib tells it from another.
static void label_contender(struct variant_list *list, int index) {
    struct problem *problem = &list->variants[index].problem;
    struct place *place = &list->places[index];
    struct text label = {0};
    if (!*plugin_of(problem) && !sets_apart(list, index, OPTION_LIB))
        text_add(&label, *place->label ? place->label : "library");
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id)) {
        if (sets_apart(list, index, id) && !variant_list_follows_precision(list, id) &&
            (!is_filter(id) || line_differs(problem, op_defaults(problem->op), id))) {
            text_add(&label, label.length ? " " : "");
            line_print_option(&label, problem, id);
        }
    }
    if (sets_apart(list, index, OPTION_NONE))
        text_printf(&label, " --mb=%lld", (long long)*problem_minibatch(problem));
    text_copy(place->label, sizeof place->label, text_string(&label));
    text_free(&label);
}

// Whether two contenders run one problem in one way, on whatever kernels.
static bool run_alike(const struct problem *a, const struct problem *b) {
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id)) {
        if (id != OPTION_PLUGIN && !is_filter(id) && !variants_is_for_library(id) &&
            line_differs(a, b, id))
            return false;
    }
    return !line_differs(a, b, OPTION_NONE);
}

// A plug-in is held against the first contender that runs alike. Returns whether all do.
static bool choose_bases(struct variant_list *list) {
    bool are_alike = true;
    for (int index = 0; index < list->count; index++) {
        struct variant *variant = &list->variants[index];
        int base = 0;
        while (!run_alike(&list->variants[base].problem, &variant->problem))
            base++;
        are_alike = are_alike && !base;
        if (*plugin_of(&variant->problem))
            variant->base = base < index ? base : 0;
        else
            variant_list_choose_base(list, index);
    }
    return are_alike;
}

bool plugin_contenders_make(struct variant_list *list, bool runs, struct supervisor *supervisor,
                            struct error *error) {
    struct member *members = memory_new((size_t)list->count, sizeof *members);
    struct making work = {list, supervisor, error, members, list->count, -1};
    bool ok = true;
    for (int i = 0; ok && i < work.member_count; i++) {
        members[i].problem = list->variants[i].problem;
        members[i].annotation = list->places[i].annotation;
        ok = !runs || (*plugin_of(&members[i].problem) ? list_plugin_kernels
                                                       : list_library_kernels)(&work, &members[i]);
    }

    // What a case expects, it expects of the kernel that it gets on a plug-in.
    list->count = 0;
    for (int i = 0; ok && i < work.member_count; i++) {
        lift_foreign_filter(&work, &members[i]);
        ok = *plugin_of(&members[i].problem)
                 ? add_plugin_kernels(&work, &members[i])
                 : add_contender(&work, &members[i], &members[i].problem, false);
    }
    for (int i = 0; ok && i < list->count; i++)
        label_contender(list, i);
    if (ok && choose_bases(list) && work.last_taken >= 0)
        variant_list_add_scalar(list, &list->variants[work.last_taken].problem);
    for (int i = 0; i < work.member_count; i++)
        words_free(&members[i].kernels);
    free(members);
    return ok;
}
