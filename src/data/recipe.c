#include "data/recipe.h"

#include <math.h>
#include <stdlib.h>

#include "base/vector.h"
#include "data/companions.h"
#include "data/narrow_sums.h"
#include "data/row_fill.h"
#include "data/ties.h"
#include "problem/declaration.h"
#include "problem/op.h"

static void start_rules(const struct datagen *datagen) {
    for (int i = 0; i < datagen->signature->count; i++) {
        const struct argument *argument = &datagen->signature->at[i];
        const struct dtype_info *type = dtype_info(argument->dtype);
        const struct argument *dst = signature_output(datagen->signature);
        const bool is_attribute = argument_is_quantization(argument);
        // The mirrored pass has the main one's magnitudes, but scales and zero points of its own.
        const enum pass pass =
            datagen->pass == PASS_MIRRORED && !is_attribute ? PASS_MAIN : datagen->pass;
        datagen->recipe->rules[i] = (struct fill_rule){
            .key = datagen_key(datagen, argument, pass),
            .unit = 1,
            .octaves = 1,
            .above = 1,
            .below = argument_has(argument, PORT_HOLDS_SCALES) ? 0 : 1,
            .density = 1,
            .spread = is_attribute || (argument_has(argument, PORT_IS_BROADCAST) &&
                                       !shape_equal(&argument->shape, &dst->shape)),
            .lowest = type->lowest,
            .highest = type->highest,
        };
    }
}

// The scale that the case states for an argument, or 0 if it has none.
static double stated_scale(const struct datagen *datagen, int place) {
    const struct fill_rule *rule = &datagen->recipe->rules[place];
    return argument_has(&datagen->signature->at[place], PORT_HOLDS_SCALES) &&
                   rule->kind == FILL_CONSTANT
               ? rule->unit
               : 0;
}

// No scale is what the case states, so that a kernel which keeps its first ones fails.
static void choose_later_pass(struct datagen datagen) {
    const struct op *op = datagen.problem->op;
    const int count = datagen.signature->count;
    struct fill_rule *rules = datagen.recipe->rules;
    double *stated = memory_new((size_t)count, sizeof *stated);
    op->choose_data(&datagen);
    for (int i = 0; i < count; i++)
        stated[i] = stated_scale(&datagen, i);

    struct problem *changed = memory_new(1, sizeof *changed);
    *changed = *datagen.problem;
    ties_change_quantization(changed);
    datagen.problem = changed;
    start_rules(&datagen);
    op->choose_data(&datagen);
    // An op's own ports of scales are not among the attributes that were changed.
    for (int i = 0; i < count; i++)
        rules[i].unit = stated[i] != 0 ? ties_other_scale(stated[i]) : rules[i].unit;
    if (datagen.recipe->pass == PASS_EDGES && op->choose_edges)
        op->choose_edges(&datagen);
    if (datagen.recipe->pass == PASS_TIES && op->choose_ties)
        op->choose_ties(&datagen);
    // Aiming at ties may have led back to a stated scale. A finer quantum still has ties.
    for (int i = 0; datagen.recipe->pass == PASS_TIES && i < count; i++) {
        if (stated[i] != 0 && rules[i].unit == stated[i])
            rules[i].unit *=
                &rules[i] == datagen_rule(&datagen, PORT_SCALE, QUANTIZED_DST) ? 2 : 0.5;
    }
    free(changed);
    free(stated);
}

void recipe_make(const struct problem *problem, const struct signature *signature,
                 struct arithmetic arithmetic, enum pass pass, struct recipe *recipe) {
    const struct datagen datagen = {problem, signature, arithmetic,
                                    pass > PASS_EXACT ? PASS_EXACT : pass, recipe};
    free(recipe->points);
    *recipe = (struct recipe){
        .problem = problem,
        .pass = pass,
        .rules = memory_resize(recipe->rules, (size_t)signature->count, sizeof *recipe->rules),
        .round = recipe->round,
        .rounds = pass != PASS_EDGES,
    };
    start_rules(&datagen);
    if (pass > PASS_EXACT)
        choose_later_pass(datagen);
    else
        problem->op->choose_data(&datagen);
    if (declaration_narrows_sums(problem)) {
        recipe->misses_terms = true;
        if (pass == PASS_EXACT && problem->op->summation)
            narrow_sums_choose(&datagen);
    }
    companions_choose_data(&datagen);
}

void recipe_fill(const struct recipe *recipe, const struct signature *signature, const bool *given,
                 struct tensor *tensors) {
    // Backwards, so that zero points are there before the data that is centered on them.
    for (int i = signature->count - 1; i >= 0; i--) {
        const struct argument *argument = &signature->at[i];
        struct fill_rule rule = recipe->rules[i];
        const int zero_point = argument_is(argument, PORT_SRC)
                                   ? signature_find(signature, PORT_ZERO_POINT, QUANTIZED_SRC)
                               : argument_is(argument, PORT_WEI)
                                   ? signature_find(signature, PORT_ZERO_POINT, QUANTIZED_WEI)
                                   : -1;
        if (zero_point >= 0 && recipe->rules[zero_point].kind != FILL_CONSTANT &&
            rule.kind == FILL_STEPS && rule.unit == 1) {
            rule.centers = &tensors[zero_point];
            rule.center = 0;
        } else if (rule.unit == 2 && dtype_is_integer(argument->dtype)) {
            rule.center = 2 * floor(rule.center / 2);
        }
        if (rule.kind == FILL_NONE && !argument->is_output &&
            !argument_is(argument, PORT_INTERMEDIATE) && !argument_has(argument, PORT_IS_DERIVED))
            error_internal("there is no test data for %s", argument->name);
        if (!given || !given[i])
            fill_tensor(&tensors[i], &rule);
    }
    narrow_sums_thin(recipe, tensors);
    const struct operands operands = {recipe->problem, signature, tensors};
    for (int i = 0; i < signature->count; i++) {
        if (recipe->rules[i].kind == FILL_ROWS && !(given && given[i]))
            row_fill_tensor(&operands, recipe->pass > PASS_EXACT ? PASS_EXACT : recipe->pass,
                            &recipe->rules[i], &tensors[i]);
    }
    companions_fill(recipe, signature, given, tensors);
}

void recipe_free(struct recipe *recipe) {
    free(recipe->rules);
    free(recipe->points);
    *recipe = (struct recipe){0};
}
