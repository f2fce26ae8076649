#include "backend/plugin/plan.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "backend/plugin/layouts.h"
#include "problem/declaration.h"
#include "problem/op.h"

static struct plan *new_plan(struct device *device, const struct problem *problem,
                             const struct signature *signature) {
    struct plan *plan = memory_new(1, sizeof *plan);
    *plan = (struct plan){device, problem, signature};
    plan->layouts = memory_new((size_t)signature->count, sizeof *plan->layouts);
    description_make(problem, signature, &plan->description);
    return plan;
}

static void release_state(struct plan *plan) {
    if (plan->owns_state && plan->kernel && plan->kernel->given.release)
        plan->kernel->given.release(&plan->call.shown);
    plan->owns_state = plan->is_prepared = plan->is_used = false;
}

void plugin_release(struct plan *plan) {
    release_state(plan);
    call_free(&plan->call);
    description_free(&plan->description);
    free(plan->layouts);
    free(plan);
}

// Makes the call for the plan's kernel, if that has claimed all that the case has.
static bool show_case(struct plan *plan, struct outcome *outcome) {
    const struct claims *claims = &plan->kernel->claims;
    struct words missing = {0};
    struct text list = {0};
    if (plan->description.undefined)
        return outcome_skip(outcome, SKIP_OWN_LIMIT, "%s has no agreed meaning",
                            plan->description.undefined);
    claims_list_missing(claims, &plan->description, &missing);
    bool ok = layouts_choose(claims, plan->signature, plan->layouts, &missing, outcome);
    plan->distance = claims_spell_missing(&missing, &list);
    if (ok && missing.count)
        ok = outcome_skip(outcome, SKIP_PLUGIN_LIMIT, "%s lacks \"%s\" in its .handles",
                          plan->kernel->given.name, list.data);
    call_free(&plan->call);
    if (ok)
        call_make(&plan->call, plan->problem, plan->signature, &plan->description, plan->layouts);
    words_free(&missing);
    text_free(&list);
    return ok;
}

static bool set_up(struct plan *plan, struct outcome *outcome) {
    const struct dnnprobe_kernel *kernel = &plan->kernel->given;
    struct dnnprobe_call *shown = &plan->call.shown;
    struct error error;
    if ((kernel->device == DNNPROBE_CUDA) != (plan->device->gpu != NULL))
        return outcome_skip(outcome, SKIP_PLUGIN_LIMIT, "%s needs --engine=%s", kernel->name,
                            plan->device->gpu ? "cpu" : "cuda");
    if (!show_case(plan, outcome))
        return false;
    shown->stream = plan->device->stream;
    shown->arithmetic = kernel->arithmetic;
    const char *reason = kernel->setup ? kernel->setup(shown) : NULL;
    if (reason)
        return outcome_skip(outcome, SKIP_PLUGIN_LIMIT, "%s declines: %s", kernel->name, reason);
    plan->owns_state = true;
    plan->scratch_bytes = shown->scratch_bytes;
    plan->prepared_bytes = shown->prepared_bytes;
    return (declaration_parse(shown->arithmetic, &plan->declared, &error) &&
            call_read_layouts(&plan->call, plan->signature, plan->layouts, &error)) ||
           outcome_end(outcome, STATUS_FAILED, "the setup of %s is wrong: %s", kernel->name,
                       error.message);
}

static void note_decline(struct declines *declines, const char *kernel, const char *reason) {
    if (declines->count == COUNT_OF(declines->at))
        return;
    struct decline *decline = &declines->at[declines->count++];
    *decline = (struct decline){0};
    text_copy(decline->kernels, sizeof decline->kernels, kernel);
    text_copy(decline->reason, sizeof decline->reason, reason);
}

// Moves to the first kernel from this one on that takes the case. The outcome has the refusal of
// the kernel that came nearest.
static bool find_kernel(struct plan *plan, const struct plugin_kernel *first,
                        struct outcome *outcome) {
    const struct plugin *plugin = &plan->device->plugin;
    struct outcome refusals;
    outcome_skip(&refusals, SKIP_PLUGIN_LIMIT, "%s", "");
    const size_t start = strlen(refusals.reason);
    int least_distance = INT_MAX;
    for (plan->kernel = first; plan->kernel < plugin->kernels + plugin->kernel_count;
         plan->kernel++) {
        struct outcome refusal;
        if (!plugin_offers(plugin, plan->kernel, plan->problem))
            continue;
        if (set_up(plan, &refusal))
            return true;
        release_state(plan);
        if (refusal.skip != SKIP_PLUGIN_LIMIT) {
            refusals = refusal;
            break;
        }
        note_decline(&plan->device->declines, plan->kernel->given.name, refusal.reason + start);
        if (plan->distance < least_distance) {
            least_distance = plan->distance;
            refusals = refusal;
        }
    }
    plan->kernel = NULL;
    if (refusals.skip == SKIP_PLUGIN_LIMIT && !refusals.reason[start])
        text_append(refusals.reason, sizeof refusals.reason, "it has no kernel for %s",
                    plan->problem->op->name);
    *outcome = refusals;
    return false;
}

// The first of the case's options that stands for a layout of oneDNN's own, or NULL.
static const char *find_opaque_option(const struct problem *problem) {
    const struct encoding *encodings = problem->encodings;
    return problem->prepack                    ? "--prepack"
           : problem->settings.save_packed[0]  ? "--save-packed"
           : problem->settings.load_packed[0]  ? "--load-packed"
           : problem_has_compensation(problem) ? "--oflag"
           : encodings[MAIN_DST].kind || encodings[MAIN_SRC].kind == ENCODING_PACKED ||
                   encodings[MAIN_WEI].kind == ENCODING_PACKED
               ? "this --encoding"
               : NULL;
}

struct plan *plugin_plan(struct device *device, const struct problem *problem,
                         const struct signature *signature, struct outcome *outcome) {
    const char *opaque = find_opaque_option(problem);
    device->declines.count = 0;
    if (opaque) {
        outcome_skip(outcome, SKIP_OWN_LIMIT, "%s needs oneDNN's own layouts, so no plug-in has it",
                     opaque);
        return NULL;
    }
    struct plan *plan = new_plan(device, problem, signature);
    if (find_kernel(plan, device->plugin.kernels, outcome))
        return plan;
    plugin_release(plan);
    return NULL;
}

bool plugin_next_kernel(struct plan *plan) {
    release_state(plan);
    return plan->kernel && find_kernel(plan, plan->kernel + 1, &(struct outcome){0});
}

// A kernel that is set up again keeps its buffers, so it must ask for the same ones.
bool plugin_build(struct plan *plan, struct outcome *outcome) {
    if (plan->owns_state && !plan->is_used)
        return true;
    const int count = plan->signature->count;
    release_state(plan);
    struct plan before = *plan;
    plan->call = (struct call){0};
    plan->layouts = memory_new((size_t)count, sizeof *plan->layouts);
    bool is_same = set_up(plan, outcome) && plan->call.tensors &&
                   plan->scratch_bytes == before.scratch_bytes &&
                   plan->prepared_bytes == before.prepared_bytes;
    for (int i = 0; is_same && i < count; i++) {
        is_same = layout_equal(&plan->layouts[i], &before.layouts[i]);
        plan->call.tensors[i].data = before.call.tensors[i].data;
    }
    plan->call.shown.scratch = before.call.shown.scratch;
    plan->call.shown.prepared = before.call.shown.prepared;
    call_free(&before.call);
    free(before.layouts);
    return is_same || outcome_end(outcome, STATUS_FAILED,
                                  "the setup of %s answers otherwise when it gets the case again",
                                  plan->kernel->given.name);
}

// The second plan has a setup of its own, since its sizes and constants may be others.
struct plan *plugin_share(const struct plan *plan, const struct problem *problem,
                          const struct signature *signature, struct outcome *outcome) {
    struct plan *shared = new_plan(plan->device, problem, signature);
    shared->kernel = plan->kernel;
    if (set_up(shared, outcome))
        return shared;
    plugin_release(shared);
    return NULL;
}
