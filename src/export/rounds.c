#include "export/rounds.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "export/inputs.h"
#include "export/round.h"
#include "export/tiling.h"

// Compilers take minutes and gigabytes for a longer table.
enum { MOST_LISTED_VALUES = 4 << 20 };

static bool can_be_listed(const struct case_data *data, struct error *error) {
    for (int i = 0; i < data->signature.count; i++) {
        const int64_t count = shape_count(&data->signature.at[i].shape);
        if (case_data_is_input(data, i) && count > MOST_LISTED_VALUES &&
            inputs_count_listed(data, i) > MOST_LISTED_VALUES)
            return FAIL(error,
                        "the program would have to list all %" PRId64 " values of %s, and at most "
                        "%d fit; export a smaller case, such as 'dnnprobe shrink' finds",
                        count, data->signature.at[i].name, MOST_LISTED_VALUES);
    }
    return true;
}

// State that one execution leaves to another shows on any two sets of data.
static bool any_data_will_do(const struct subject *subject) {
    const char *diagnosis = subject->result.check.diagnosis;
    return !problem_has_user_data(&subject->problem) &&
           (strcmp(diagnosis, "stale-state") == 0 || strcmp(diagnosis, "not-thread-safe") == 0);
}

static bool make_data(struct draft *draft, const struct subject *subject, struct data_choice choice,
                      const char *prefix, struct case_data *data, struct error *error) {
    if (!case_data_make(choice, subject->limits, data, error))
        return false;
    data->prefix = prefix;
    if (any_data_will_do(subject) && tiling_apply(data))
        draft->has_other_values = true;
    return can_be_listed(data, error) && case_data_build_references(data, error);
}

// Kernels split their work by the number of threads, so a failure gets the number that it had.
static int threads_of(const struct subject *subject, unsigned conditions) {
    const struct problem *problem = &subject->problem;
    const int all =
        problem->execution_threads ? problem->execution_threads : subject->device.threads;
    return !source_can_set_threads(&subject->device)                       ? 0
           : conditions & (CONDITION_SECOND_THREAD | CONDITION_ONE_THREAD) ? 1
           : conditions & CONDITION_FEWER_THREADS                          ? all - 1
           : problem->execution_threads || problem->creation_threads       ? all
                                                                           : 0;
}

// The first execution of dnnprobe's check, of which only the effects on the primitive matter.
static void add_history(struct draft *draft, const struct subject *subject,
                        const struct case_data *data, struct text *calls) {
    const struct scenario scenario = {.executions = 1};
    const bool has_other_sizes = subject->scenario.conditions & CONDITIONS_OF_SIZE;
    text_printf(&draft->functions, "// An earlier execution, on other buffers%s.\n",
                has_other_sizes ? " and other sizes" : "");
    round_add(draft, &(struct round){"run_earlier", data, NULL, &subject->source, &scenario,
                                     &(struct check_result){0}, threads_of(subject, 0), true});
    text_add(calls, "run_earlier();\n");
}

static void add_second_thread(struct draft *draft, const struct subject *subject,
                              const struct case_data *data, struct text *calls) {
    text_add(&draft->functions, "// The same primitive on another thread, with other data.\n");
    round_add(draft, &(struct round){"run_beside", data, NULL, &subject->source, &subject->scenario,
                                     &(struct check_result){0},
                                     threads_of(subject, subject->scenario.conditions)});
    text_add(calls, "run_both(run, run_beside);\n");
}

// A trial beside the case's own has generated data, and in the second thread that of the ties pass.
static void choose_data(const struct subject *subject, struct problem *generated,
                        struct data_choice *own, struct data_choice *other) {
    const struct scenario *scenario = &subject->scenario;
    *generated = subject->problem;
    generated->settings.data[0] = '\0';
    *own = (struct data_choice){&subject->problem, scenario->pass, scenario->round};
    *other = (struct data_choice){&subject->problem, PASS_MAIN};
    if (scenario->conditions & CONDITIONS_OF_SIZE)
        own->problem = &subject->resized;
    else if (scenario->pass != PASS_MAIN)
        own->problem = generated;
    else if (scenario->conditions & CONDITION_SECOND_THREAD)
        *other = (struct data_choice){generated, PASS_TIES};
}

bool rounds_add(struct draft *draft, const struct subject *subject, struct text *calls,
                struct error *error) {
    const struct scenario *scenario = &subject->scenario;
    const bool is_resized = scenario->conditions & CONDITIONS_OF_SIZE;
    const bool has_second_thread = scenario->conditions & CONDITION_SECOND_THREAD;
    struct problem *generated = memory_new(1, sizeof *generated);
    struct data_choice choices[2];
    struct case_data own = {0};
    struct case_data other = {0};
    choose_data(subject, generated, &choices[0], &choices[1]);
    // A result that varies on the same data needs no other data before it.
    const bool varies = strcmp(subject->result.check.diagnosis, "nondeterministic") == 0;
    const bool has_other = is_resized || has_second_thread ||
                           (scenario->has_history && !varies && choices[0].pass != choices[1].pass);
    const bool ok =
        make_data(draft, subject, choices[0], "", &own, error) &&
        (!has_other || make_data(draft, subject, choices[1],
                                 has_second_thread ? "other_" : "earlier_", &other, error));
    if (ok && scenario->has_history)
        add_history(draft, subject, has_other ? &other : &own, calls);
    if (ok) {
        const bool reuses_buffers = has_other && !is_resized && !has_second_thread;
        round_add(draft, &(struct round){"run", &own, reuses_buffers ? &other : NULL,
                                         is_resized ? &subject->resized_source : &subject->source,
                                         scenario, &subject->result.check,
                                         threads_of(subject, scenario->conditions)});
        if (has_second_thread)
            add_second_thread(draft, subject, &other, calls);
        else
            text_add(calls, "run();\n");
    }
    case_data_free(&own);
    case_data_free(&other);
    free(generated);
    return ok;
}
