#include "compare/variant_list.h"

#include <stdlib.h>
#include <string.h>

#include "compare/plugin_contenders.h"
#include "graph/params.h"
#include "problem/line.h"

#define REFERENCE_PATIENCE_S 10.0

static bool varies(const struct variant_list *list, enum option_id id) {
    for (int i = 1; i < list->count; i++) {
        if (!list->variants[i].is_scalar &&
            line_differs(&list->variants[0].problem, &list->variants[i].problem, id))
            return true;
    }
    return false;
}

bool variant_list_follows_precision(const struct variant_list *list, enum option_id id) {
    if (option_get(id)->scope != SCOPE_PROBLEM || !varies(list, OPTION_PRECISION))
        return false;
    for (int i = 1; i < list->count; i++) {
        const struct problem *one = &list->variants[i].problem;
        for (int j = 0; j < i; j++) {
            const struct problem *other = &list->variants[j].problem;
            if (one->settings.precision == other->settings.precision &&
                line_differs(one, other, id))
                return false;
        }
    }
    return true;
}

static bool differ_only_in_library(const struct problem *a, const struct problem *b) {
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id)) {
        if (id != OPTION_LIB && line_differs(a, b, id))
            return false;
    }
    return !line_differs(a, b, OPTION_NONE);
}

void variant_list_choose_base(struct variant_list *list, int index) {
    struct variant *variant = &list->variants[index];
    for (int i = index - 1; i >= 0; i--) {
        if (differ_only_in_library(&list->variants[i].problem, &variant->problem)) {
            variant->base = i;
            variant->keeps_base = true;
        }
    }
}

static void label_variants(struct variant_list *list) {
    for (int i = 0; i < list->count; i++) {
        struct problem *problem = &list->variants[i].problem;
        struct text label = {0};
        // Only --mb makes descriptors differ.
        if (varies(list, OPTION_NONE))
            text_printf(&label, "--mb=%lld", (long long)*problem_minibatch(problem));
        for (enum option_id id = OPTION_FIRST; id; id = option_next(id)) {
            if (varies(list, id) && !variant_list_follows_precision(list, id)) {
                text_add(&label, label.length ? " " : "");
                line_print_option(&label, problem, id);
            }
        }
        // A case may be set against itself, to see what the noise is.
        if (!label.length && list->count > 1)
            text_printf(&label, "contender %d", i + 1);
        text_copy(list->places[i].label, sizeof list->places[i].label, text_string(&label));
        variant_list_choose_base(list, i);
        text_free(&label);
    }
}

// A filter matches parts of names, and names repeat, so the index may be needed too.
static void pin_kernel(struct problem *problem, const struct survey *survey, int place) {
    const char *name = survey->kernels[place].name;
    char part[sizeof survey->kernels[place].name];
    text_format(part, sizeof part, "%.*s", (int)strcspn(name, ", "), name);
    problem->filter = (struct kernel_filter){true, string_pool_keep(part)};
    problem->kernel_index = 0;
    for (int i = 0; i < place; i++)
        problem->kernel_index += problem_allows_kernel(problem, survey->kernels[i].name);
}

void variant_list_add_scalar(struct variant_list *list, const struct problem *problem) {
    if (!problem_times(problem))
        return;
    list->variants[list->count] = (struct variant){*problem, .is_scalar = true};
    list->variants[list->count].problem.settings.reference = REFERENCE_SCALAR;
    list->places[list->count++] = (struct place){list->places->annotation, "dnnprobe:scalar", true};
}

static void add_kernels(struct variant_list *list, const struct survey *survey) {
    struct variant *first = list->variants;
    struct problem *wanted = memory_new(1, sizeof *wanted);
    *wanted = first->problem;
    list->count = 0;
    list->listing = survey->result.gpu;
    for (int i = 0, allowed = 0; i < survey->count; i++) {
        if (!problem_allows_kernel(wanted, survey->kernels[i].name) ||
            allowed++ < wanted->kernel_index)
            continue;
        struct variant *variant = &list->variants[list->count];
        struct place *place = &list->places[list->count++];
        place->is_unjudged = variant != first;
        variant->problem = *wanted;
        pin_kernel(&variant->problem, survey, i);
        variant->problem.settings.forbids_reference_kernel &= variant == first;
        variant->patience_s =
            survey->kernels[i].is_reference && variant != first ? REFERENCE_PATIENCE_S : 0;
        text_copy(place->label, sizeof place->label, survey->kernels[i].name);
        if (variant->problem.kernel_index && strcmp(survey->kernels[i - 1].name, place->label) == 0)
            text_append(place->label, sizeof place->label, " (%d)",
                        variant->problem.kernel_index + 1);
    }
    // With no kernel the case runs as it is, and says why there is none.
    list->walks_kernels = list->count > 0;
    if (list->count)
        variant_list_add_scalar(list, wanted);
    list->count += !list->count;
    free(wanted);
}

// One op a partition is the base, so that the speed-up is what fusion gains. What the case expects,
// it expects of the fused graph.
static void add_unfused(struct variant_list *list) {
    struct problem *unfused = &list->variants[0].problem;
    struct problem *fused = &list->variants[1].problem;
    const enum option_id fuse = option_named("fuse", unfused->op);
    struct error ignored;
    *fused = *unfused;
    option_apply(fuse, "true", fused, &ignored);
    option_apply(fuse, "false", unfused, &ignored);
    if (problem_is_graph(unfused)) {
        MUTABLE_PARAMS_OF(unfused, graph_params)->expected_partitions = 0;
    } else {
        unfused->filter = op_defaults(unfused->op)->filter;
        unfused->kernel_index = 0;
    }
    list->count = 2;
    list->places[1].annotation = list->places[0].annotation;
    list->places[0].is_unjudged = true;
}

// CUDA has attention only fused, and several kernels for it. False as for supervisor_run.
static bool ask_for_partitions(const struct problem *problem, struct supervisor *supervisor,
                               bool *has_partitions, struct error *error) {
    const struct environment *environment = &problem->settings.environment;
    *has_partitions = backend_uses_graph(problem);
    if (!*has_partitions || problem_is_graph(problem) || environment->engine.kind == ENGINE_CPU)
        return true;
    *has_partitions = false;
    if (environment->engine.kind == ENGINE_CUDA || problem->settings.mode == MODE_LIST)
        return true;
    const struct device_info *device = supervisor_prepare(supervisor, environment, error);
    *has_partitions = device && strcmp(device->library_name, "oneDNN") == 0;
    return device;
}

bool variant_list_make(struct variant_list *list, const struct suite_case *source, bool has_by,
                       bool runs, struct supervisor *supervisor, struct error *error) {
    list->count = 1 + source->variant_count;
    for (int i = 0; i < list->count; i++) {
        const struct suite_case *member = i ? &source->variants[i - 1] : source;
        suite_get_case(member, &list->variants[i].problem);
        list->places[i].annotation = member->annotation;
        list->has_plugins = list->has_plugins || member->has_plugin;
    }
    if (list->has_plugins)
        return plugin_contenders_make(list, runs, supervisor, error);
    has_by = has_by || !runs;
    bool has_partitions = false;
    if (!source->variant_count && !has_by &&
        !ask_for_partitions(&list->variants->problem, supervisor, &has_partitions, error))
        return false;
    if (has_partitions)
        add_unfused(list);
    if (list->count > 1 || has_by || list->variants->problem.settings.mode == MODE_LIST) {
        label_variants(list);
        return true;
    }
    struct survey *survey = memory_new(1, sizeof *survey);
    const bool ok =
        supervisor_survey(supervisor, &list->variants->problem, MOST_KERNELS, survey, error);
    if (ok)
        add_kernels(list, survey);
    free(survey);
    return ok;
}

static void print_plain_id(struct text *id, const struct variant_list *list, int index,
                           int repeat) {
    const struct variant *variant = &list->variants[index];
    suite_print_id(id, &variant->problem, repeat);
    for (enum option_id option = OPTION_FIRST; option; option = option_next(option)) {
        if (option_get(option)->scope == SCOPE_SETTING && option != OPTION_ENGINE &&
            option != OPTION_PRECISION && !list->walks_kernels && varies(list, option) &&
            (!list->has_plugins ||
             line_differs(&variant->problem, op_defaults(variant->problem.op), option))) {
            text_add(id, " ");
            line_print_option(id, &variant->problem, option);
        }
    }
    text_add(id, variant->is_scalar ? " --ref=scalar" : "");
}

void variant_list_print_id(struct text *id, const struct variant_list *list, int index,
                           int repeat) {
    struct text other = {0};
    int number = 1;
    print_plain_id(id, list, index, repeat);
    for (int i = 0; i < index; i++) {
        text_clear(&other);
        print_plain_id(&other, list, i, repeat);
        number += strcmp(other.data, id->data) == 0;
    }
    if (number > 1)
        text_printf(id, " (%d)", number);
    text_free(&other);
}

void variant_list_print_title(struct text *title, const struct variant_list *list,
                              const struct problem *problem, int repeat) {
    struct problem *common = memory_new(1, sizeof *common);
    struct error ignored;
    *common = *problem;
    for (enum option_id id = OPTION_FIRST; id && !list->walks_kernels; id = option_next(id)) {
        if (varies(list, id))
            option_apply(id, "", common, &ignored);
    }
    suite_print_id(title, common, repeat);
    free(common);
}
