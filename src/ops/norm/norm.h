// What layer, RMS, batch and group normalisation have in common. They differ in which elements
// share a mean and a variance; docs/norms.md describes them.
#pragma once

#include "ops/norm/geometry.h"
#include "problem/op.h"

#define PORT_MEAN "mean"
#define PORT_VARIANCE "variance"
#define PORT_GAMMA "scale"
#define PORT_BETA "shift"
#define PORT_DIFF_GAMMA "diff_scale"
#define PORT_DIFF_BETA "diff_shift"
#define PORT_DIFF_SRC1 "diff_src1"

// The rows that end the list of ports of each normalisation.
// clang-format off
#define NORM_PORTS                                                                                 \
    {PORT_GAMMA, "a factor for each channel, with C", PORT_IS_BROADCAST},                          \
    {PORT_BETA, "a term for each channel, with H", PORT_IS_BROADCAST | PORT_IS_FORWARD_ONLY},      \
    {PORT_DIFF_DST, "the gradient of dst"},                                                        \
    {PORT_DIFF_SRC, "the gradient of src"},                                                        \
    {PORT_DIFF_GAMMA, "the gradient of scale, in BWD_DW"},                                         \
    {PORT_DIFF_BETA, "the gradient of shift, in BWD_DW"}
// clang-format on

// In the order of their letters in --flags: G, C, H, M, R and A.
enum norm_flag {
    NORM_GIVEN_STATISTICS = 1,
    NORM_SCALE = 2,
    NORM_SHIFT = 4,
    NORM_RMS = 8,
    NORM_RELU = 16,
    NORM_ADD_RELU = 32,
    NORM_COMMON_FLAGS = NORM_GIVEN_STATISTICS | NORM_SCALE | NORM_SHIFT,
};

struct norm_params {
    int flags;
    float epsilon;
    // These two are lnorm's alone.
    enum dtype scale_dtype; // of scale and shift
    struct tag statistics_tag;
};

#define NORM_USUAL_EPSILON 0.0625

extern const struct op lnorm_op, bnorm_op, gnorm_op;

static inline const struct norm_params *norm_params(const struct problem *problem) {
    return PARAMS_OF(problem, norm_params);
}

// Whether the case has any of these flags.
static inline bool norm_has(const struct problem *problem, int flags) {
    return norm_params(problem)->flags & flags;
}

static inline bool norm_has_relu(const struct problem *problem) {
    return norm_has(problem, NORM_RELU | NORM_ADD_RELU);
}

// The shape of src, which must be addressable for the geometry.
struct shape norm_shape(const struct problem *problem);
struct norm_geometry norm_geometry(const struct problem *problem);

// BWD_W and BWD_WB mean BWD_DW here, as in benchdnn.
static inline bool norm_has_weight_gradients(const struct problem *problem) {
    return !problem_is_forward(problem) && problem->direction != BWD_D;
}

// An op's `declare` ends with this. `statistics` has the shape and the tag of mean and variance.
bool norm_declare(const struct problem *problem, const struct argument *statistics,
                  enum dtype scale_dtype, struct signature *signature, struct error *error);

// Parts of an op's `describe`. The second is for those that have epsilon in their descriptor.
void norm_describe(const struct problem *problem, const struct signature *signature,
                   struct description *description);
void norm_describe_images(const struct problem *problem, const struct signature *signature,
                          struct description *description);

bool norm_from_node(struct node_problem *work, struct error *error);

// The letters of --flags. A row's `most` is the set of those that its op takes.
extern const struct option_type option_norm_flags;

// Sets the direction and the flags of a logged call.
bool norm_read_logged_flags(struct translation *work);

// Adds --dir to the dice's line. Returns whether the case may have a scale and a shift.
bool norm_random_direction(struct dice *dice, bool is_forward);

// Adds a type each for src and dst, and perhaps --inplace.
struct norm_types {
    bool has_int8_src, has_int8_dst;
};
struct norm_types norm_random_types(struct dice *dice, bool is_forward);

// Adds --flags with some of these letters.
void norm_random_flags(struct dice *dice, const char *letters, bool has_weights);

// Takes the flag with this index out of a case. If there is none, it lowers the index by the number
// of flags.
bool norm_drop_flag(struct problem *problem, int *index);

// For the normalisations that have epsilon in their descriptor.
bool norm_simplify_images(struct problem *problem, int index);

double norm_live_share(const struct problem *problem, const struct signature *signature,
                       const struct argument *output);
void norm_trim_work(const struct problem *problem, const struct signature *signature,
                    struct work *work);
void norm_choose_data(const struct datagen *datagen);
void norm_choose_edges(const struct datagen *datagen);
bool norm_reference(const struct operands *operands, struct references *references);
bool norm_propagate(const struct propagation *propagation);

// The memory that the reference takes.
double norm_reference_bytes(const struct problem *problem);

enum norm_mistake {
    NORM_EPSILON_OUTSIDE = 1,
    NORM_EPSILON_DROPPED,
    NORM_EPSILON_TENTH,
    NORM_EPSILON_TENFOLD,
    NORM_EPSILON_FIXED,
    NORM_DIVIDES_BY_ONE_LESS,
    NORM_MEAN_LOSES_LAST,
    NORM_VARIANCE_LOSES_LAST,
    NORM_RMS_SUBTRACTS_MEAN,
    NORM_STATISTICS_IGNORED,
    NORM_LAST_IMAGE_LOST,
    NORM_GROUPS_INTERLEAVED,
    NORM_SCALE_OF_FIRST_GROUP,
    NORM_RELU_IGNORED,
    NORM_RELU_BEFORE_SHIFT,
    NORM_RELU_BEFORE_ADD,
    NORM_ONE_PASS,
};

extern const struct mistake norm_mistakes[];

// For bnorm and gnorm, whose vectors have a value for each channel.
void norm_name_image_axes(const struct argument *output, const char *names[MAX_RANK]);
