#include "fuzz/targets.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "input/suite.h"
#include "problem/line.h"
#include "problem/op.h"
#include "run/plugin_kernels.h"

enum { RETRIED_ONE_IN = 100 };

// The place of the kernel's op in the request, or -1 if the request leaves the kernel out.
static int find_op(const struct fuzz_request *request, const struct listed_kernel *kernel) {
    struct problem *problem = memory_new(1, sizeof *problem);
    int op = request->op_count - 1;
    while (op >= 0 && strcmp(request->ops[op]->name, kernel->op) != 0)
        op--;
    if (op >= 0) {
        op_start_problem(request->ops[op], problem);
        fuzz_request_apply(request, problem, &(struct error){""});
        op = problem_allows_kernel(problem, kernel->name) ? op : -1;
    }
    free(problem);
    return op;
}

static bool add_target(struct targets *targets, const struct fuzz_request *request,
                       const struct plugin_kernels *kernels, int index, struct error *error) {
    const struct listed_kernel *kernel = &kernels->at[index];
    const int op = find_op(request, kernel);
    if (op < 0)
        return true;
    struct fuzz_target *target = &targets->at[targets->count++];
    text_copy(target->name, sizeof target->name, kernel->name);
    target->op = op;
    target->is_alone = true;
    for (int i = 0; i < kernels->count; i++)
        target->is_alone &= i == index || strcmp(kernels->at[i].op, kernel->op) != 0;
    target->fitting = (struct fitting){&target->claims, &target->values, request->fixed};
    if (!claims_parse(request->ops[op], kernel->handles, &target->claims, error))
        return false;
    claimed_values_gather(request->ops[op], &target->claims, &target->values);
    return true;
}

bool targets_find(struct targets *targets, const struct fuzz_request *request,
                  struct supervisor *supervisor, struct error *error) {
    struct plugin_kernels kernels;
    bool ok = plugin_kernels_list(supervisor, &request->settings.environment, &kernels, error);
    targets->at = memory_new((size_t)kernels.count + 1, sizeof *targets->at);
    for (int i = 0; ok && i < kernels.count; i++)
        ok = add_target(targets, request, &kernels, i, error);
    if (ok && !targets->count) {
        ok = FAIL(error, "these drivers and options leave none of the plug-in's kernels:");
        for (int i = 0; i < kernels.count; i++)
            text_append(error->message, sizeof error->message, "%s %s for --%s", i ? "," : "",
                        kernels.at[i].name, kernels.at[i].op);
    }
    free(kernels.at);
    return ok;
}

struct fuzz_target *targets_next(struct targets *targets, struct dice *dice) {
    struct fuzz_target *target = NULL;
    for (int i = 0; i < targets->count; i++) {
        target = &targets->at[targets->turn];
        targets->turn = (targets->turn + 1) % targets->count;
        if (target->misses < TARGET_MOST_MISSES || dice_one_in(dice, RETRIED_ONE_IN))
            break;
    }
    return target;
}

// Any size of about that magnitude, or else one with the same power of two in it.
static int64_t draw_size_like(struct dice *dice, int64_t size, bool is_multiple) {
    const int64_t power = number_min(size & -size, 128);
    return is_multiple ? power * (1 + dice_below(dice, (int)number_min(2 * size / power + 2, 16)))
                       : dice_size(dice, (int)number_min(2 * size, 300));
}

bool targets_vary_sizes(const struct fuzz_target *target, struct supervisor *supervisor,
                        struct dice *dice, double most_cost, struct problem *problem,
                        struct error *error) {
    struct problem *varied = memory_new(1, sizeof *varied);
    const struct syntax *syntax = problem->op->syntax;
    struct text line = {0};
    int64_t sizes[MAX_SIZES];
    bool ok = true;
    for (int which = 0; ok && which < syntax->get_sizes(problem, sizes); which++) {
        const int64_t size = sizes[which];
        struct outcome outcome = {.status = STATUS_SKIPPED};
        for (int tries = fitting_may_resize(which, size) && !dice_one_in(dice, 3) ? 2 : 0;
             ok && tries > 0 && outcome.status == STATUS_SKIPPED; tries--) {
            struct error ignored;
            *varied = *problem;
            sizes[which] = draw_size_like(dice, size, tries == 1);
            syntax->set_sizes(varied, sizes);
            text_clear(&line);
            line_print(&line, varied, LINE_WHOLE);
            if (suite_parse_line(line.data, varied, &ignored) &&
                fitting_check(&target->fitting, varied, &ignored) &&
                op_estimate_cost(varied) <= most_cost)
                ok = plugin_kernels_choose(supervisor, varied, target->name, &outcome, error);
        }
        if (ok && outcome.status != STATUS_SKIPPED)
            *problem = *varied;
    }
    text_free(&line);
    free(varied);
    return ok;
}

void targets_list_gaps(const struct targets *targets, const struct fuzz_request *request,
                       struct words *gaps) {
    struct text gap = {0};
    for (int op = 0; targets->count && op < request->op_count; op++) {
        bool has_kernel = false;
        for (const struct fuzz_target *target = targets->at; target < targets->at + targets->count;
             target++) {
            has_kernel = has_kernel || target->op == op;
            if (target->op != op || target->cases || !target->misses)
                continue;
            text_printf(&gap, "the kernel %s for --%s took no random case; for the last one, %s",
                        target->name, request->ops[op]->name, target->obstacle.message);
            words_add(gaps, gap.data, 0);
            text_clear(&gap);
        }
        if (!has_kernel && request->names_ops) {
            text_printf(&gap, "the plug-in has no kernel for --%s", request->ops[op]->name);
            words_add(gaps, gap.data, 0);
            text_clear(&gap);
        }
    }
    text_free(&gap);
}

void targets_free(struct targets *targets) {
    for (int i = 0; i < targets->count; i++) {
        claims_free(&targets->at[i].claims);
        claimed_values_free(&targets->at[i].values);
    }
    free(targets->at);
}
