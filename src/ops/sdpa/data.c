// Test data for attention: signed keys and values of deviation 1, queries that are aimed at chosen
// keys, and masks that differ in every row.
#include "ops/sdpa/data.h"

#include <math.h>

#include "base/number.h"
#include "base/random.h"
#include "base/vector.h"
#include "ops/sdpa/backward.h"

// Further rounds are cheap while they take no more keys' and values' elements than this in all.
#define CHEAP_ELEMENTS 0x1p22
// In 16 bits only a flat row shows a lost key that no query is aimed at, so more rounds pay.
#define AFFORDABLE_ELEMENTS 0x1p27

static bool choose_stated(const struct datagen *datagen, struct fill_rule *rule) {
    const struct quantization_entry *entry = &datagen_argument(datagen, rule)->quantization;
    if (!mask_is_single(entry->mask))
        return false;
    rule->kind = FILL_CONSTANT;
    rule->unit = entry->value;
    return true;
}

// Zero points lie within a quarter of the range around its middle, as far as their own type allows.
static void choose_zero_points(struct fill_rule *rule, const struct fill_rule *codes) {
    const double width =
        lesser((codes->highest - codes->lowest + 1) / 4, rule->highest - rule->lowest);
    rule->kind = FILL_STEPS;
    rule->center = clamp(codes->center - ceil(width / 2), rule->lowest, rule->highest - width);
    rule->above = width;
    rule->below = 0;
}

// Integers take their whole range. Returns the root mean square of what the elements stand for.
static double choose_cache(const struct datagen *datagen, const char *port, const char *scale_port,
                           const char *zero_point_port, int octaves) {
    struct fill_rule *rule = datagen_rule(datagen, port, 0);
    struct fill_rule *scale = datagen_rule(datagen, scale_port, 0);
    struct fill_rule *zero_point = datagen_rule(datagen, zero_point_port, 0);
    if (datagen_type(datagen, rule)->is_integer) {
        rule->center = ceil((rule->lowest + rule->highest) / 2);
        datagen_steps(rule, rule->highest - rule->lowest);
    } else {
        rule->kind = FILL_OCTAVE;
        rule->octaves = octaves;
        rule->unit = 1 / datagen_rms(rule);
    }
    if (zero_point && !choose_stated(datagen, zero_point))
        choose_zero_points(zero_point, rule);
    const double offset = !zero_point ? 0
                          : zero_point->kind == FILL_CONSTANT
                              ? zero_point->unit
                              : zero_point->center + zero_point->above / 2;
    const double rms = hypot(datagen_rms(rule), rule->center - offset);
    if (scale && !choose_stated(datagen, scale))
        datagen_multiplier(datagen, scale, 1 / rms);
    return scale && datagen_rms(scale) > 0 ? rms * datagen_rms(scale) : rms;
}

static void write_keys(const struct row_fill *fill) {
    struct tensor *keys = fill->tensor;
    const bool is_integer = dtype_is_integer(keys->dtype);
    const int64_t size = keys->shape.dims[2];
    const int64_t constant = data_constant_element(fill, size);
    struct fill_rule plain = *fill->rule;
    plain.kind = is_integer ? FILL_STEPS : FILL_OCTAVE;
    fill_tensor(keys, &plain);
    for (int64_t line = constant; constant >= 0 && line < fill->rows.count; line += size) {
        for (int64_t first = 0; first < fill->rows.length; first += RUN_LENGTH) {
            const int64_t count = number_min(RUN_LENGTH, fill->rows.length - first);
            double values[RUN_LENGTH];
            vector_fill(values, count, is_integer ? plain.center + ceil(plain.above * 0.75) : 1);
            dtype_store(keys->dtype, keys->data, line * fill->rows.length + first, count, values);
        }
    }
}

// A scale that is an input is not quite 1 / sqrt(head size), which shows a kernel that assumes so.
// With the user's data it is, unless they give another.
static void choose_scale(const struct datagen *datagen, int64_t head_size) {
    static const double changes[PASS_COUNT] = {0.75, 1.3, 0.6, 1.6, 1};
    struct fill_rule *rule = datagen_rule(datagen, PORT_SCORE_SCALE, 0);
    const enum sdpa_scale scale = sdpa_params(datagen->problem)->scale;
    const double divisor = sqrt((double)head_size) *
                           (scale == SDPA_SCALE_LIBRARY || problem_has_user_data(datagen->problem)
                                ? 1
                                : changes[datagen->recipe->pass]);
    if (!rule)
        return;
    rule->kind = FILL_CONSTANT;
    rule->unit = scale == SDPA_SCALE_DIV ? divisor : 1 / divisor;
}

// With few queries, the first two passes run several times: until each head has had every kind of
// query if that is cheap, and otherwise until some head has. Returns the turn of the last query.
static int64_t choose_rounds(const struct datagen *datagen, const struct sdpa_geometry *geometry) {
    struct recipe *recipe = datagen->recipe;
    const int64_t rows = geometry->batch * geometry->heads * geometry->queries;
    const double elements = (double)(geometry->batch * geometry->heads) * (double)geometry->keys *
                            (double)(geometry->head_size + geometry->value_size);
    const bool is_narrow = sdpa_params(datagen->problem)->dtypes[SDPA_QUERY] != DTYPE_F32;
    const double most =
        is_narrow && recipe->pass == PASS_MAIN ? AFFORDABLE_ELEMENTS : CHEAP_ELEMENTS;
    const int64_t step = elements * QUERY_KINDS <= most ? geometry->queries : rows;
    if (recipe->pass > PASS_MIRRORED)
        return 5 * (int64_t)(recipe->pass - PASS_MIRRORED);
    if (rows && !problem_has_user_data(datagen->problem))
        recipe->rounds = (int)number_divide_up(QUERY_KINDS, step);
    return recipe->round * step;
}

static void choose_rows(const struct datagen *datagen, const char *port, row_writer *write,
                        int64_t turn) {
    struct fill_rule *rule = datagen_rule(datagen, port, 0);
    if (!rule)
        return;
    row_fill_choose(datagen, rule, SDPA_RANK - 1, write);
    rule->offset = turn;
    rule->has_non_finite &= port_is(port, PORT_QUERY);
}

// No pass is exact, since exponentials never are, so each has whole mantissas and data of its own.
void sdpa_choose_data(const struct datagen *datagen) {
    const struct sdpa_geometry geometry = sdpa_geometry(datagen->problem);
    struct recipe *recipe = datagen->recipe;
    datagen_rule(datagen, PORT_QUERY, 0)->unit =
        choose_cache(datagen, PORT_KEY, PORT_KEY_SCALE, PORT_KEY_ZERO_POINT, 1);
    // Where the value of a query's top key is small, the result shows what the other keys add.
    choose_cache(datagen, PORT_VALUE, PORT_VALUE_SCALE, PORT_VALUE_ZERO_POINT, 4);
    choose_scale(datagen, geometry.head_size);
    choose_rows(datagen, PORT_KEY, NULL, 0);
    datagen_rule(datagen, PORT_KEY, 0)->write_tensor = write_keys;
    choose_rows(datagen, PORT_MASK, data_write_mask, (int64_t)recipe->pass + recipe->round);
    choose_rows(datagen, PORT_QUERY, data_write_query, choose_rounds(datagen, &geometry));
    for (int i = 0; i <= signature_find(datagen->signature, PORT_QUERY, 0); i++)
        recipe->rules[i].key =
            random_key(datagen_key(datagen, &datagen->signature->at[i], datagen->pass),
                       (uint64_t)recipe->round);
    // The mirrored pass has the extreme scores, and the exact one may be alone in hiding whole
    // rows.
    recipe->misses_curve = true;
    recipe->misses_terms =
        geometry.mask_shape.rank &&
        shape_count_between(&geometry.mask_shape, 0, SDPA_RANK - 1) < AMPLE_MASK_ROWS;
    if (!problem_is_forward(datagen->problem))
        sdpa_backward_choose_data(datagen);
}
