// What the recipes for the different ops are made of.
#pragma once

#include "check/recipe.h"
#include "check/target.h"

struct datagen {
    const struct problem *problem;
    const struct signature *signature;
    enum pass pass;
    struct recipe *recipe;
};

// NULL if the problem has no such argument.
struct fill_rule *datagen_rule(const struct datagen *datagen, enum role role, int index);
const struct argument *datagen_argument(const struct datagen *datagen,
                                        const struct fill_rule *rule);
const struct dtype_info *datagen_type(const struct datagen *datagen, const struct fill_rule *rule);

// The post-ops and the output that come straight after the op itself.
struct target_stage datagen_first_stage(const struct datagen *datagen);

// The root mean square of the distance from the center.
double datagen_rms(const struct fill_rule *rule);

// At most `steps` units on each side of the center, as far as the range has room.
void datagen_steps(struct fill_rule *rule, double steps);

// Signed floats with about this root mean square. In the exact pass they have at most `steps`
// steps.
void datagen_floats(const struct datagen *datagen, struct fill_rule *rule, double rms,
                    double steps);

// An operand that is added to, or compared with, values of this size.
void datagen_addend(const struct datagen *datagen, struct fill_rule *rule, double rms);

// An operand that is multiplied or divided by, and is never zero.
void datagen_multiplier(const struct datagen *datagen, struct fill_rule *rule, double typical);

// True and false in equal shares. True is negative only in the mirrored pass and with --fill=full,
// so that a kernel that misreads such values has its other results checked first.
void datagen_condition(const struct datagen *datagen, struct fill_rule *rule);

// Sets a tensor's scale and zero point, and centers integer data on its zero point.
void datagen_quantization(const struct datagen *datagen, enum quantized tensor,
                          struct fill_rule *data);

// The typical value of a scale once it is set, or 1.
double datagen_scale(const struct datagen *datagen, enum quantized tensor);

// Each sets an op's own inputs, and returns the deviation of what enters the bias and post-ops.
double datagen_product(const struct datagen *datagen, struct arithmetic arithmetic);
double datagen_depthwise(const struct datagen *datagen, struct arithmetic arithmetic,
                         double deviation);
double datagen_elementwise(const struct datagen *datagen);

// Sets every input of a graph.
void datagen_graph(const struct datagen *datagen);
