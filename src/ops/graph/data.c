#include "ops/graph/data.h"

#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "base/vector.h"
#include "data/row_fill.h"
#include "ops/graph/own_data.h"
#include "ops/graph/ranges.h"
#include "ops/graph/values.h"
#include "ref/interval.h"

#define MASKED_SHARE 0.25

// With no more outputs than these, a relu at the end may leave one pass with nothing but zeros.
enum { FEW_OUTPUTS = 256 };

static void set_integers(const struct datagen *datagen, struct fill_rule *rule,
                         const struct range_request *request) {
    const bool is_whole_range =
        datagen->pass == PASS_EXACT && datagen_type(datagen, rule)->bits <= 8;
    // Kernels without VNNI need even weights from -64 to 64.
    rule->unit = request->is_weights ? 2 : 1;
    rule->lowest = request->is_weights    ? greater(rule->lowest, -64)
                   : request->is_positive ? lesser(request->center + 1, rule->highest)
                                          : rule->lowest;
    rule->highest = request->is_weights && rule->lowest < 0 ? 64 : rule->highest;
    rule->kind = FILL_STEPS;
    rule->center = request->is_weights ? 2 * round(request->center / 2) : request->center;
    const double wanted = 1.7 * request->target.deviation / rule->unit;
    const double steps = is_whole_range ? 255 : clamp(wanted, request->is_weights ? 1 : 3, 255);
    rule->above = floor(clamp((rule->highest - rule->center) / rule->unit, 0, steps));
    rule->below = floor(clamp((rule->center - rule->lowest) / rule->unit, 0, steps));
    if (datagen->pass == PASS_MIRRORED && request->window_size > 1 && rule->below > 0)
        rule->above = lesser(rule->above, ceil(rule->below / (1.4 * request->window_size)));
    // A factor with a mean would shift whole sums.
    if (request->terms > 1 && !is_whole_range && lesser(rule->above, rule->below) >= 3)
        rule->above = rule->below = lesser(rule->above, rule->below);
    if (request->is_weights && !is_whole_range && wanted < 1.7 && request->terms > 0)
        rule->density = clamp(pow(wanted / 1.7, 2), 4 / request->terms, 1);
    rule->above += rule->above + rule->below == 0;
    rule->extremes =
        request->is_weights || request->terms == 1 || datagen_type(datagen, rule)->bits > 8 ? 0 : 2;
    datagen->recipe->misses_terms |= steps < 128 && datagen_type(datagen, rule)->bits == 8;
}

// Over three octaves, so that the maximum of a window is no constant. In a sum of products no term
// should be small, and the sizes along the graph follow from single values too.
static void set_floats(const struct datagen *datagen, struct fill_rule *rule,
                       const struct range_request *request, bool has_products) {
    const struct argument *argument = datagen_argument(datagen, rule);
    const bool is_factor = request->is_weights || request->terms > 0;
    const bool is_narrow = is_factor || (has_products && shape_count(&argument->shape) == 1);
    rule->kind = FILL_OCTAVE;
    rule->octaves = is_narrow ? 1 : 3;
    rule->unit = clamp(request->target.deviation / (is_narrow ? 1.5 : 4),
                       interval_least_normal(argument->dtype), rule->highest / (is_narrow ? 2 : 8));
    // With these odds, the maximum of a window of any size is negative about half the time.
    rule->below = request->is_positive ? 0
                  : datagen->pass == PASS_MIRRORED && !is_factor
                      ? greater(1.4 * request->window_size, 3)
                  : request->role == ROLE_KEYS ? 1
                                               : (1 - request->lean) / (1 + request->lean);
    rule->length = request->is_positive ? 0 : request->paired.length;
    rule->stride = request->paired.stride;
}

// The rule's `setting` is the value of a masked key. With `live`, every fifth row is masked whole.
static void write_mask(const struct row_fill *fill, int64_t row, double *values) {
    const uint64_t key = row_fill_key(fill, row);
    const int64_t length = fill->rows.length;
    for (int64_t i = 0; i < length; i++) {
        const bool is_kept = fill->pass == PASS_MAIN ? i == 0 || i == length - 1 : i == length / 2;
        const double draw = random_fraction(key, i);
        values[i] = draw < MASKED_SHARE && !is_kept ? fill->rule->setting
                                                    : 3 * random_fraction(key, length + i) - 1.5;
    }
    if (fill->rule->live && (row % 5 == 1 || (row < 4 && fill->rows.count >= 32)))
        vector_fill(values, length, -(double)INFINITY);
}

static void set_mask(const struct datagen *datagen, struct fill_rule *rule,
                     const struct range_request *request, int axis) {
    const bool is_mirrored = datagen->pass == PASS_MIRRORED;
    row_fill_choose(datagen, rule, axis, write_mask);
    rule->setting = request->takes_infinity && !is_mirrored ? -(double)INFINITY : -1e4;
    rule->live = request->takes_infinity && request->masks_rows && is_mirrored;
}

// The plain rule, and then the first and the last key `setting` times as far from the
// center. With `live` they lie wholly above it.
static void write_keys(const struct row_fill *fill) {
    struct fill_rule plain = *fill->rule;
    const struct rows *rows = &fill->rows;
    plain.kind = dtype_is_integer(fill->tensor->dtype) ? FILL_STEPS : FILL_OCTAVE;
    fill_tensor(fill->tensor, &plain);
    for (int64_t end = 0; end < 2 * rows->count; end++) {
        const int64_t index =
            rows_start(rows, end / 2) + end % 2 * (rows->length - 1) * rows->stride;
        const double distance = tensor_get(fill->tensor, index) - plain.center;
        tensor_set(fill->tensor, index,
                   clamp(plain.center + plain.setting * (plain.live ? fabs(distance) : distance),
                         plain.lowest, plain.highest));
    }
}

static void set_rule(const struct datagen *datagen, struct fill_rule *rule,
                     const struct range_request *request, bool has_products) {
    const struct dtype_info *type = datagen_type(datagen, rule);
    const int axis = ranges_find_axis(&datagen_argument(datagen, rule)->shape, request->keys);
    if (request->role == ROLE_CONSTANT) {
        rule->kind = FILL_CONSTANT;
        rule->unit = type->has_infinity ? request->center : greater(request->center, type->lowest);
    } else if (request->role == ROLE_MASK && axis >= 0 && type->has_infinity) {
        set_mask(datagen, rule, request, axis);
    } else if (type->is_integer) {
        set_integers(datagen, rule, request);
    } else {
        set_floats(datagen, rule, request, has_products);
    }
    if (request->role == ROLE_KEYS && axis >= 0) {
        row_fill_choose(datagen, rule, axis, NULL);
        rule->write_tensor = write_keys;
        rule->setting = request->gain;
        rule->live = request->lean > 0;
    }
}

static void set_truths(struct fill_rule *rule) {
    rule->kind = FILL_STEPS;
    rule->below = 0;
    rule->density = 0.5;
}

void graph_choose_data(const struct datagen *datagen) {
    const struct graph *graph = datagen->signature->graph;
    struct range_request *requests = ranges_find(datagen);
    bool has_products = false;
    for (int i = 0; i < graph->tensor_count; i++)
        has_products |= requests[i].terms > 1;
    for (int i = 0; i < graph->tensor_count; i++) {
        struct fill_rule *rule = datagen_rule(datagen, PORT_INPUT, i);
        if (!rule)
            continue;
        // An input of which an op reads only the shape has no request.
        if (requests[i].target.deviation == 0)
            requests[i] = ranges_plain(1, false);
        rule->key = datagen_key(datagen, datagen_argument(datagen, rule), datagen->pass);
        if (graph->tensors[i].is_boolean)
            set_truths(rule);
        else
            set_rule(datagen, rule, &requests[i], has_products);
    }
    for (int i = 0; i < graph->node_count; i++)
        own_data_choose(datagen, &graph->nodes[i]);
    if (has_products && signature_output_count(datagen->signature) <= FEW_OUTPUTS)
        datagen->recipe->misses_curve = datagen->recipe->misses_terms = true;
    free(requests);
}
