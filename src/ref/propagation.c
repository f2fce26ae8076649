#include "ref/propagation.h"

#include "base/number.h"

static const struct epilogue *epilogue_of(const struct propagation *propagation) {
    return &propagation->references->at[propagation->output]->epilogue;
}

VECTORIZED static void collect(void *context, int64_t start, int64_t count, const double *values,
                               const double *errors) {
    const struct propagation *propagation = context;
    const struct reference *reference = propagation->references->at[propagation->output];
    const bool copies = reference->type->is_copy && reference->epilogue.count == 0;
    struct intervals run;
    interval_run(epilogue_of(propagation), start, count, values, errors, &run);
    struct uncertain_run results;
    for (int64_t i = 0; i < count; i++) {
        const struct uncertain range = uncertain_between(run.low[i], run.high[i]);
        uncertain_put(&results, i,
                      uncertain_choose(run.unjudged[i] == 0,
                                       uncertain_result(range.middle, range.radius),
                                       uncertain_unknown()));
    }
    for (int64_t i = 0; copies && i < count; i++) {
        if (run.unjudged[i] != 0 && isinf(values[i]))
            uncertain_put(&results, i, uncertain_exact(values[i]));
    }
    bounded_store(propagation->result, start, 1, count, &results);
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

struct mapping {
    const struct element_map *map;
    struct spread_input spreads[MOST_MAPPED_INPUTS];
};

static void load_input(const struct spread_input *spread, int64_t start, int64_t count,
                       struct uncertain_run *run) {
    double *const parts[PARTS] = {run->middle, run->radius, run->deviation};
    for (int i = 0; i < PARTS; i++) {
        if (spread->parts[i].tensor)
            broadcast_load(&spread->parts[i], start, count, parts[i]);
        else
            vector_fill(parts[i], count, 0);
    }
}

static void map_run(const void *context, int64_t start, int64_t count, struct uncertain_run *own) {
    static const struct uncertain_run zeros;
    const struct mapping *mapping = context;
    const struct element_map *map = mapping->map;
    struct uncertain_run loaded[MOST_MAPPED_INPUTS];
    const struct uncertain_run *runs[MOST_MAPPED_INPUTS];
    int used = 0;
    for (int input = 0; input < MOST_MAPPED_INPUTS; input++) {
        runs[input] = map->inputs[input] ? &loaded[input] : &zeros;
        if (map->inputs[input]) {
            load_input(&mapping->spreads[input], start, count, &loaded[input]);
            used = input + 1;
        }
    }
    if (map->run_rule && map->run_rule(map->context, count, own, runs))
        return;
    struct uncertain inputs[MOST_MAPPED_INPUTS] = {0};
    for (int64_t i = 0; i < count; i++) {
        for (int input = 0; input < used; input++)
            inputs[input] = uncertain_at(runs[input], i);
        uncertain_put(own, i, map->rule(map->context, uncertain_at(own, i), inputs));
    }
}

void propagation_map(const struct propagation *propagation, const struct element_map *map) {
    const struct shape *shape = &epilogue_of(propagation)->shape;
    struct mapping mapping = {map};
    for (int i = 0; shape_count(shape) && i < MOST_MAPPED_INPUTS; i++) {
        if (map->inputs[i])
            mapping.spreads[i] = spread_over(map->inputs[i], shape);
    }
    bounded_update(propagation->result, map_run, &mapping);
}
