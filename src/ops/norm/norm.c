#include "ops/norm/norm.h"

#include <ctype.h>

#include "data/dice.h"
#include "log/translation.h"
#include "ops/common/axes.h"
#include "ops/common/descriptions.h"
#include "problem/work.h"

static const char flag_letters[] = "GCHMRA";
static const char *const flag_meanings[] = {"given statistics", "scale", "shift",
                                            "RMS norm",         "relu",  "add and relu"};

struct shape norm_shape(const struct problem *problem) {
    return problem->op == &lnorm_op ? problem->shapes[0] : window_input_shape(&problem->window);
}

struct norm_geometry norm_geometry(const struct problem *problem) {
    const struct shape shape = norm_shape(problem);
    const int64_t last = shape.rank - 1;
    const int64_t positions = shape_count_between(&shape, 2, shape.rank);
    if (problem->op == &lnorm_op)
        return geometry_of_groups(shape_count_between(&shape, 0, last), shape.dims[last], 1, 1);
    if (problem->op == &gnorm_op)
        return geometry_of_groups(shape.dims[0], shape.dims[1], positions, problem->window.groups);
    return geometry_of_batch(shape.dims[0], shape.dims[1], positions);
}

// Inference has statistics only if they are given.
static void add_statistics(const struct problem *problem, const struct argument *layout,
                           struct signature *signature) {
    const bool is_read = !problem_is_forward(problem) || norm_has(problem, NORM_GIVEN_STATISTICS);
    const enum use use = is_read ? USE_READ : USE_WRITTEN;
    if (!is_read && problem->direction == FWD_I)
        return;
    if (!norm_has(problem, NORM_RMS))
        signature_add(signature, PORT_MEAN, use, DTYPE_F32, &layout->shape)->tag = layout->tag;
    signature_add(signature, PORT_VARIANCE, use, DTYPE_F32, &layout->shape)->tag = layout->tag;
}

// A backward pass with a relu has the shift for the forward pass that writes its workspace.
static void add_per_channel(const struct problem *problem, enum dtype dtype,
                            struct signature *signature) {
    const struct shape shape = {1, {norm_geometry(problem).channels}};
    const struct {
        const char *port;
        enum norm_flag flag;
        bool is_there;
        enum use use;
    } rows[] = {
        {PORT_GAMMA, NORM_SCALE, true, USE_READ},
        {PORT_BETA, NORM_SHIFT, problem_is_forward(problem) || norm_has_relu(problem), USE_READ},
        {PORT_DIFF_GAMMA, NORM_SCALE, norm_has_weight_gradients(problem), USE_WRITTEN},
        {PORT_DIFF_BETA, NORM_SHIFT, norm_has_weight_gradients(problem), USE_WRITTEN},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i].is_there && norm_has(problem, (int)rows[i].flag))
            signature_add(signature, rows[i].port, rows[i].use, dtype, &shape)->tag =
                (struct tag){"a"};
    }
}

// The addend and its gradient lie as dst does, which follows src unless it has strides.
static bool add_addend(const struct problem *problem, const struct shape *shape,
                       struct signature *signature, struct error *error) {
    const enum main_tensor like = problem->strides[MAIN_DST].rank ? MAIN_DST : MAIN_SRC;
    return !norm_has(problem, NORM_ADD_RELU) ||
           (signature_add_main(signature, problem, PORT_SRC1, USE_READ, like, shape, error) &&
            (problem_is_forward(problem) || signature_add_main(signature, problem, PORT_DIFF_SRC1,
                                                               USE_WRITTEN, like, shape, error)));
}

// The data of diff_dst may depend on all other inputs, so it is the last.
bool norm_declare(const struct problem *problem, const struct argument *statistics,
                  enum dtype scale_dtype, struct signature *signature, struct error *error) {
    const struct shape shape = norm_shape(problem);
    const bool is_forward = problem_is_forward(problem);
    const enum use replaced = signature_input_use(problem);
    if (!signature_add_main(signature, problem, PORT_SRC, is_forward ? replaced : USE_READ,
                            MAIN_SRC, &shape, error) ||
        !signature_add_main(signature, problem, is_forward ? PORT_DST : PORT_DIFF_SRC, USE_WRITTEN,
                            is_forward ? MAIN_DST : MAIN_SRC, &shape, error) ||
        !add_addend(problem, &shape, signature, error))
        return false;
    add_statistics(problem, statistics, signature);
    add_per_channel(problem, scale_dtype, signature);
    signature->inner_bytes = norm_reference_bytes(problem);
    return (is_forward || signature_add_main(signature, problem, PORT_DIFF_DST, replaced, MAIN_DST,
                                             &shape, error)) &&
           signature_add_attributes(signature, problem, NULL, error);
}

// A row of one element is its own mean, so nothing of it is left.
double norm_live_share(const struct problem *problem, UNUSED const struct signature *signature,
                       UNUSED const struct argument *output) {
    const struct sets rows = norm_geometry(problem).rows;
    return rows.count > 0 &&
           (rows.length > 1 ||
            (rows.length == 1 && norm_has(problem, NORM_RMS | NORM_GIVEN_STATISTICS)));
}

static bool refuse_flags(int taken, struct error *error) {
    char list[160] = "";
    for (int i = 0; flag_letters[i]; i++) {
        if (taken >> i & 1)
            text_append(list, sizeof list, "%s%c (%s)",
                        !*list             ? ""
                        : taken >> (i + 1) ? ", "
                                           : " and ",
                        flag_letters[i], flag_meanings[i]);
    }
    return FAIL(error, "the flags are the letters %s", list);
}

// S is how oneDNN 1 and 2 spelled CH.
static bool parse_flags(const struct option *option, const char *text, void *field,
                        struct error *error) {
    const int taken = (int)option->most;
    int *flags = field;
    *flags = 0;
    for (const char *at = text; *at; at++) {
        const int letter = toupper((unsigned char)*at);
        const char *known = strchr(flag_letters, letter);
        const int added = known           ? 1 << (known - flag_letters)
                          : letter == 'S' ? NORM_SCALE | NORM_SHIFT
                                          : 0;
        if (!(added & taken))
            return refuse_flags(taken, error);
        *flags |= added;
    }
    return true;
}

static void print_flags(UNUSED const struct option *option, const void *field, struct text *text) {
    for (int i = 0; flag_letters[i]; i++)
        text_add_bytes(text, flag_letters + i, (size_t)(*(const int *)field >> i & 1));
}

const struct option_type option_norm_flags = {parse_flags, print_flags};

// In oneDNN 1, the flags were a number, whose bits were G, S and R.
bool norm_read_logged_flags(struct translation *work) {
    const struct auxiliary flags = translation_auxiliary(work, "flags:");
    static const char *const numbered[] = {"", "G", "S", "GS", "R", "GR", "SR", "GSR"};
    const bool is_number = *flags.text >= '0' && *flags.text <= '7' && !flags.text[1];
    translation_assume(work, ASSUMED_EPSILON);
    return translation_set_direction(work) &&
           translation_set(work, "flags", is_number ? numbered[*flags.text - '0'] : flags.text);
}

bool norm_random_direction(struct dice *dice, bool is_forward) {
    const bool has_weights = is_forward || !dice_one_in(dice, 3);
    text_printf(dice->line, " --dir=%s",
                is_forward    ? dice_pick(dice, "FWD_D FWD_I")
                : has_weights ? "BWD_DW"
                              : "BWD_D");
    return has_weights;
}

struct norm_types norm_random_types(struct dice *dice, bool is_forward) {
    const char *types = is_forward ? "f32 f32 f32 bf16 f16 s8 u8" : "f32 f32 f32 bf16 f16";
    const char *src = dice_pick(dice, types);
    const char *dst = dice_one_in(dice, 2) ? src : dice_pick(dice, types);
    text_printf(dice->line, " --dt=%s:%s", src, dst);
    text_add(dice->line, strcmp(src, dst) == 0 && dice_one_in(dice, 3) ? " --inplace=true" : "");
    return (struct norm_types){src[1] == '8', dst[1] == '8'};
}

void norm_random_flags(struct dice *dice, const char *letters, bool has_weights) {
    text_add(dice->line, " --flags=");
    for (; *letters; letters++)
        text_add_bytes(dice->line, letters,
                       strchr("CH", *letters) ? has_weights && dice_one_in(dice, 2)
                                              : dice_one_in(dice, 4));
}

bool norm_drop_flag(struct problem *problem, int *index) {
    struct norm_params *params = MUTABLE_PARAMS_OF(problem, norm_params);
    for (int flag = 1; flag <= NORM_ADD_RELU; flag *= 2) {
        if (params->flags & flag && (*index)-- == 0) {
            params->flags -= flag;
            return true;
        }
    }
    return false;
}

bool norm_simplify_images(struct problem *problem, int index) {
    if (norm_drop_flag(problem, &index))
        return true;
    MUTABLE_PARAMS_OF(problem, norm_params)->epsilon = (float)NORM_USUAL_EPSILON;
    return index == 0;
}

const struct mistake norm_mistakes[] = {
    [NORM_EPSILON_OUTSIDE] =
        {"wrong-epsilon",
         "Epsilon is added to the deviation; add it to the variance, under the root."},
    [NORM_EPSILON_DROPPED] = {"wrong-epsilon",
                              "Epsilon has no effect; add the case's to the variance."},
    [NORM_EPSILON_TENTH] = {"wrong-epsilon", "Epsilon is ten times too small; use the case's."},
    [NORM_EPSILON_TENFOLD] = {"wrong-epsilon", "Epsilon is ten times too large; use the case's."},
    [NORM_EPSILON_FIXED] = {"wrong-epsilon",
                            "Epsilon is 1e-5, as in most frameworks; use the case's."},
    [NORM_DIVIDES_BY_ONE_LESS] =
        {"wrong-divisor", "The variance is divided by N - 1; a normalisation divides by N."},
    [NORM_MEAN_LOSES_LAST] =
        {"lost-tail", "Each mean lacks the last of its elements; check the tail of that loop."},
    [NORM_VARIANCE_LOSES_LAST] =
        {"lost-tail", "Each variance lacks the last of its elements; check the tail of that loop."},
    [NORM_RMS_SUBTRACTS_MEAN] = {"mean-subtracted",
                                 "Each row's mean is subtracted, as in layer normalisation; RMS "
                                 "normalisation subtracts none, from src or from its gradient."},
    [NORM_STATISTICS_IGNORED] = {"statistics-ignored",
                                 "The flag G has no effect; take mean and variance as they are "
                                 "given, and as constants in a backward pass."},
    [NORM_LAST_IMAGE_LOST] = {"lost-tail", "The last image is missing from each channel's sums; "
                                           "check how the minibatch is divided."},
    [NORM_GROUPS_INTERLEAVED] = {"wrong-group", "Channel c is taken to be in group c % g; a group "
                                                "is ic / g neighbouring channels."},
    [NORM_SCALE_OF_FIRST_GROUP] = {"wrong-group",
                                   "Every group has the scale and the shift of the first; add the "
                                   "group's first channel to their index."},
    [NORM_RELU_IGNORED] = {"relu-ignored",
                           "The fused relu has no effect; clamp the result at 0, and pass a "
                           "gradient only where that was positive."},
    [NORM_RELU_BEFORE_SHIFT] = {"wrong-order", "The fused relu tests its input without the shift; "
                                               "it comes after scale and shift."},
    [NORM_RELU_BEFORE_ADD] = {"wrong-order", "The fused relu tests its input without src1; it "
                                             "comes after that addition."},
    [NORM_ONE_PASS] = {"one-pass-variance",
                       "The variance is wrong where the mean is large, as when the square of the "
                       "mean is subtracted from the mean of the squares; subtract the mean first.",
                       .is_loose = true},
    {0},
};

void norm_name_image_axes(const struct argument *output, const char *names[MAX_RANK]) {
    if (output->shape.rank > 1)
        op_name_image_axes(output, names);
    else
        names[0] = "channel";
}

void norm_describe(const struct problem *problem, const struct signature *signature,
                   struct description *description) {
    const struct argument *variance = signature_get(signature, PORT_VARIANCE, 0);
    description->scaled |= 1U << QUANTIZED_SRC;
    description_add_feature(description, "statistics", variance && variance->is_output);
    if (norm_has_weight_gradients(problem))
        description_restate(description, "dir", "BWD_DW", FEATURE_CLAIMED);
}

void norm_describe_images(const struct problem *problem, const struct signature *signature,
                          struct description *description) {
    describe_images(problem, signature, description);
    norm_describe(problem, signature, description);
    description_add_number(description, "eps", (double)norm_params(problem)->epsilon);
}

// With given statistics, only the gradient of the scale depends on src. A backward pass has the
// addend only for the forward one before it.
void norm_trim_work(const struct problem *problem, const struct signature *signature,
                    struct work *work) {
    if (problem_is_forward(problem))
        return;
    work_read_share(work, signature, PORT_SRC1, 0);
    if (norm_has(problem, NORM_GIVEN_STATISTICS) && !signature_get(signature, PORT_DIFF_GAMMA, 0)) {
        work_read_share(work, signature, PORT_SRC, 0);
        work_read_share(work, signature, PORT_MEAN, 0);
    }
}
