#include "data/recipe.h"

#include <math.h>
#include <stdlib.h>

#include "base/vector.h"
#include "data/row_fill.h"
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

void recipe_make(const struct problem *problem, const struct signature *signature,
                 struct arithmetic arithmetic, enum pass pass, struct recipe *recipe) {
    const struct datagen datagen = {problem, signature, arithmetic, pass, recipe};
    recipe->rules = memory_resize(recipe->rules, (size_t)signature->count, sizeof *recipe->rules);
    recipe->problem = problem;
    recipe->pass = pass;
    start_rules(&datagen);
    recipe->misses_curve = recipe->misses_terms = false;
    problem->op->choose_data(&datagen);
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
            !argument_is(argument, PORT_INTERMEDIATE))
            error_internal("there is no test data for %s", argument->name);
        if (!given || !given[i])
            fill_tensor(&tensors[i], &rule);
    }
    const struct operands operands = {recipe->problem, signature, tensors};
    for (int i = 0; i < signature->count; i++) {
        if (recipe->rules[i].kind == FILL_ROWS && !(given && given[i]))
            row_fill_tensor(&operands, recipe->pass, &recipe->rules[i], &tensors[i]);
    }
}

void recipe_free(struct recipe *recipe) {
    free(recipe->rules);
    recipe->rules = NULL;
}
