// What an op chooses its test data with: the fill rule of each input, and helpers that set one.
#pragma once

#include "data/fill.h"
#include "data/target.h"
#include "problem/arithmetic.h"

// A case is checked with up to five sets of data.
enum pass {
    PASS_MAIN,     // whole mantissas and whole ranges
    PASS_MIRRORED, // opposite signs, to show what relu or saturation hid; inputs on which functions
                   // bend
    PASS_EXACT,    // small whole numbers and powers of two, on which f32 arithmetic has no error
    PASS_TIES,     // the same kind, with other scales and zero points, and aimed at dst's ties
    PASS_EDGES,    // chosen points: where functions overflow or change, and special values
    PASS_COUNT
};

// Its name in reports.
const char *datagen_pass_name(enum pass pass);

struct recipe {
    const struct problem *problem;
    enum pass pass;
    struct fill_rule *rules; // one for each argument
    bool misses_curve;       // the data is too wide for a post-op's curved part
    bool misses_terms;       // rounding or thinning could hide a lost term

    // A small case may need a pass several times to see all of its data. The caller sets `round`,
    // and learns `rounds`, which is 0 for a pass that has nothing to show.
    int round, rounds;
    double *points; // of the edges pass
    int point_count;
    bool has_single_terms; // see struct operands
    // For a narrow accumulator, each round keeps one of `parts` of the argument at `thinned`.
    int thinned, parts;
    int64_t row_parts; // or each row keeps one of so many of its terms
    bool hides_terms;  // the sums are too long for even that to show the loss of any one
};

struct datagen {
    const struct problem *problem;
    const struct signature *signature;
    struct arithmetic arithmetic; // of the kernel
    enum pass pass; // the passes after PASS_EXACT start as that one, and the recipe names them
    struct recipe *recipe;
};

// NULL if the problem has no such argument.
struct fill_rule *datagen_rule(const struct datagen *datagen, const char *port, int index);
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

// The key of the random numbers that an input has in a pass. The mirrored pass starts with those of
// the main one.
uint64_t datagen_key(const struct datagen *datagen, const struct argument *argument,
                     enum pass pass);
