// What the recipes for the different ops are made of.
#pragma once

#include "check/recipe.h"
#include "check/target.h"

struct cook {
    const struct problem *problem;
    const struct signature *signature;
    enum pass pass;
    struct recipe *recipe;
};

// NULL if the problem has no such argument.
struct fill_rule *cook_rule(const struct cook *cook, enum role role, int index);
const struct argument *cook_argument(const struct cook *cook, const struct fill_rule *rule);
const struct dtype_info *cook_type(const struct cook *cook, const struct fill_rule *rule);

// The post-ops and the output that come straight after the op itself.
struct target_stage cook_first_stage(const struct cook *cook);

// The root mean square of the distance from the center.
double cook_rms(const struct fill_rule *rule);

// At most `steps` units on each side of the center, as far as the range has room.
void cook_steps(struct fill_rule *rule, double steps);

// Signed floats with about this root mean square. In the exact pass they have at most `steps`
// steps.
void cook_floats(const struct cook *cook, struct fill_rule *rule, double rms, double steps);

// An operand that is added to, or compared with, values of this size.
void cook_addend(const struct cook *cook, struct fill_rule *rule, double rms);

// An operand that is multiplied or divided by, and is never zero.
void cook_multiplier(const struct cook *cook, struct fill_rule *rule, double typical);

// True and false in equal shares. True is negative only in the mirrored pass and with --fill=full,
// so that a kernel that misreads such values has its other results checked first.
void cook_condition(const struct cook *cook, struct fill_rule *rule);

// Sets a tensor's scale and zero point, and centers integer data on its zero point.
void cook_quantization(const struct cook *cook, enum quantized tensor, struct fill_rule *data);

// The typical value of a scale once it is set, or 1.
double cook_scale(const struct cook *cook, enum quantized tensor);

// Each sets an op's own inputs, and returns the deviation of what enters the bias and post-ops.
double cook_product(const struct cook *cook, struct arithmetic arithmetic);
double cook_depthwise(const struct cook *cook, struct arithmetic arithmetic, double deviation);
double cook_elementwise(const struct cook *cook);

// Sets every input of a graph.
void cook_graph(const struct cook *cook);
