#include "ref/propagation.h"

#include "base/number.h"

static const struct epilogue *epilogue_of(const struct propagation *propagation) {
    return &propagation->references->at[propagation->output]->epilogue;
}

static void collect(void *context, int64_t start, int64_t count, const double *values,
                    const double *errors) {
    const struct propagation *propagation = context;
    const struct reference *reference = propagation->references->at[propagation->output];
    const bool copies = reference->type->is_copy && reference->epilogue.count == 0;
    struct intervals run;
    interval_run(epilogue_of(propagation), start, count, values, errors, &run);
    for (int64_t i = 0; i < count; i++) {
        const struct uncertain range = uncertain_between(run.low[i], run.high[i]);
        bounded_set(propagation->result, start + i,
                    run.unjudged[i] == 0         ? uncertain_result(range.middle, range.radius)
                    : copies && isinf(values[i]) ? uncertain_exact(values[i])
                                                 : uncertain_unknown());
    }
}

void propagation_start(const struct propagation *propagation) {
    struct propagation context = *propagation;
    reference_evaluate(propagation->references->at[propagation->output],
                       propagation->operands->problem->settings.reference, collect, &context);
}

const struct bounded *propagation_input(const struct propagation *propagation, const char *port,
                                        int index) {
    const struct signature *signature = propagation->operands->signature;
    const int place = signature_find(signature, port, index);
    return place < 0 || signature->at[place].is_output ? NULL : &propagation->inputs[place];
}

bool propagation_is_exact(const struct propagation *propagation) {
    for (int i = 0; i < propagation->operands->signature->count; i++) {
        if (!bounded_is_exact(&propagation->inputs[i]))
            return false;
    }
    return true;
}

void propagation_give_up(const struct propagation *propagation) {
    const int64_t total = shape_count(&propagation->result->middle.shape);
    for (int64_t i = 0; i < total; i++)
        bounded_set(propagation->result, i, uncertain_unknown());
}

// The middle, the radius and the deviation of an input, each spread over the result's shape.
enum { PARTS = 3 };
struct spread_input {
    struct broadcast parts[PARTS];
};

static struct spread_input spread_over(const struct bounded *input, const struct shape *shape) {
    const struct tensor *parts[PARTS] = {
        &input->middle, &input->radius, input->deviation.data ? &input->deviation : &input->radius};
    struct spread_input spread = {0};
    for (int i = 0; i < PARTS; i++) {
        if (parts[i]->data)
            spread.parts[i] = broadcast_over(parts[i], &input->middle.shape, shape);
    }
    return spread;
}

static void map_run(const struct element_map *map, const struct spread_input *spreads,
                    int64_t start, int64_t count, struct bounded *result) {
    static const double zeros[RUN_LENGTH];
    double loaded[MOST_MAPPED_INPUTS][PARTS][RUN_LENGTH];
    const double *parts[MOST_MAPPED_INPUTS][PARTS];
    for (int input = 0; input < MOST_MAPPED_INPUTS; input++) {
        for (int part = 0; part < PARTS; part++) {
            const struct broadcast *spread = &spreads[input].parts[part];
            parts[input][part] = spread->tensor ? loaded[input][part] : zeros;
            if (spread->tensor)
                broadcast_load(spread, start, count, loaded[input][part]);
        }
    }
    for (int64_t i = 0; i < count; i++) {
        struct uncertain inputs[MOST_MAPPED_INPUTS];
        for (int input = 0; input < MOST_MAPPED_INPUTS; input++)
            inputs[input] =
                (struct uncertain){parts[input][0][i], parts[input][1][i], parts[input][2][i]};
        bounded_set(result, start + i,
                    map->rule(map->context, bounded_get(result, start + i), inputs));
    }
}

void propagation_map(const struct propagation *propagation, const struct element_map *map) {
    const struct shape *shape = &epilogue_of(propagation)->shape;
    const int64_t total = shape_count(shape);
    struct spread_input spreads[MOST_MAPPED_INPUTS] = {0};
    for (int i = 0; total && i < MOST_MAPPED_INPUTS; i++) {
        if (map->inputs[i])
            spreads[i] = spread_over(map->inputs[i], shape);
    }
#pragma omp parallel for schedule(static) if (total >= PARALLEL_THRESHOLD)
    for (int64_t start = 0; start < total; start += RUN_LENGTH)
        map_run(map, spreads, start, number_min(RUN_LENGTH, total - start), propagation->result);
}
