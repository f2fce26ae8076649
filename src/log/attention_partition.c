// The attention that an sdp partition computes. Its line has the names that the application gave
// its ops, but not their kinds, so the tensors' parts are told from their shapes, types and order.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "log/attention.h"
#include "log/ports.h"

enum { BATCH, HEAD, ROW, COLUMN, RANK };
enum role { QUERY, KEY, VALUE, ROLES };

// Two products and a softmax, and the two indices, the comparison and the choice of a causal mask.
enum { PLAIN_OPS = 3, CAUSAL_OPS = 4 };

struct reading {
    const struct log_record *record;
    struct restated_attention *restated;
    struct logged_ports ports;
    int places[ROLES];                // among the inputs
    struct logged_port mains[ROLES];  // in four dimensions, and the key as head size x keys
    bool is_key_transposed;           // the log has it as keys x head size
    bool is_taken[MOST_LOGGED_PORTS]; // by input
    bool is_main_candidate[MOST_LOGGED_PORTS];
    const struct logged_port *result; // which a backward pass reads
    bool is_rearranged;               // the result has the heads of each token together
};

static bool is_type(const struct logged_port *port, const char *dtype) {
    return strcmp(port->dtype, dtype) == 0;
}

static bool is_float(const struct logged_port *port) {
    return is_type(port, "f32") || is_type(port, "bf16") || is_type(port, "f16");
}

// Whether the application has this in the name of an op.
static bool has_op(const struct reading *reading, const char *part) {
    return strcasestr(reading->record->fields[FIELD_PROBLEM], part);
}

// Five dimensions have the heads in groups, and fewer than four lack the first ones.
static struct logged_port in_four_dimensions(const struct logged_port *port) {
    const int64_t *sizes = port->shape.dims;
    const int64_t *strides = port->strides.dims;
    const int64_t rank = port->shape.rank;
    struct logged_port view = *port;
    view.shape = view.strides = (struct shape){RANK, {1, 1, 1, 1}};
    for (int axis = 0; axis < rank; axis++) {
        const int64_t place = axis + RANK - rank + (rank > RANK && axis < 2);
        if (place >= 0 && sizes[axis] != 1) {
            view.shape.dims[place] *= sizes[axis];
            view.strides.dims[place] = strides[axis];
        }
    }
    const bool has_gap = rank > RANK && sizes[1] > 1 && sizes[2] > 1 &&
                         (strides[1] % sizes[2] || strides[1] / sizes[2] != strides[2]);
    if (!port->strides.rank || has_gap)
        view.strides = (struct shape){0};
    return view;
}

static void transpose(struct logged_port *port) {
    const struct logged_port old = *port;
    for (int axis = ROW; axis <= COLUMN; axis++) {
        port->shape.dims[axis] = old.shape.dims[ROW + COLUMN - axis];
        port->strides.dims[axis] = old.strides.dims[ROW + COLUMN - axis];
    }
}

static struct shape result_shape(const struct reading *reading) {
    struct shape shape = reading->mains[QUERY].shape;
    shape.dims[COLUMN] = reading->mains[VALUE].shape.dims[COLUMN];
    return shape;
}

static struct shape stats_shape(const struct reading *reading) {
    return shape_masked(&reading->mains[QUERY].shape, (1 << COLUMN) - 1);
}

static bool is_backward(const struct reading *reading) {
    return reading->ports.output_count >= ROLES;
}

// A result may have been transposed or reshaped. A backward pass has an output for each input.
static const struct logged_port *find_output(const struct reading *reading,
                                             const struct shape *shape, unsigned *taken) {
    for (int i = 0; shape_is_addressable(shape) && i < reading->ports.output_count; i++) {
        const struct logged_port *output = &reading->ports.outputs[i];
        if (!(*taken >> i & 1) && shape_count(&output->shape) == shape_count(shape)) {
            *taken |= 1U << i;
            return output;
        }
    }
    return NULL;
}

static bool fits_outputs(const struct reading *reading) {
    const struct shape result = result_shape(reading);
    const struct shape stats = stats_shape(reading);
    unsigned taken = 0;
    if (!is_backward(reading))
        return find_output(reading, &result, &taken) &&
               (reading->ports.output_count == 1 || find_output(reading, &stats, &taken));
    for (enum role role = 0; role < ROLES; role++) {
        if (!find_output(reading, &reading->mains[role].shape, &taken))
            return false;
    }
    return reading->ports.output_count == ROLES;
}

// A square key fits both ways. Frameworks keep the elements of each key together, and the library
// takes no transposed key that is quantised in groups.
static bool is_key_transposed(const struct reading *reading) {
    const struct logged_port *key = &reading->mains[KEY];
    const int64_t *sizes = key->shape.dims;
    if (sizes[ROW] == sizes[COLUMN])
        return is_float(key) && key->strides.dims[ROW] != 1;
    return sizes[COLUMN] == reading->mains[QUERY].shape.dims[COLUMN];
}

// Whether the inputs at `places` can be the three.
static bool try_mains(struct reading *reading) {
    const int64_t rank = reading->ports.inputs[reading->places[QUERY]].shape.rank;
    for (enum role role = 0; role < ROLES; role++) {
        const struct logged_port *input = &reading->ports.inputs[reading->places[role]];
        if (!reading->is_main_candidate[reading->places[role]] || input->shape.rank != rank)
            return false;
        reading->mains[role] = in_four_dimensions(input);
    }
    const int64_t *query = reading->mains[QUERY].shape.dims;
    const int64_t *key = reading->mains[KEY].shape.dims;
    const int64_t *value = reading->mains[VALUE].shape.dims;
    reading->is_key_transposed = is_key_transposed(reading);
    if (reading->is_key_transposed)
        transpose(&reading->mains[KEY]);
    return is_float(&reading->mains[QUERY]) && key[ROW] == query[COLUMN] &&
           key[COLUMN] == value[ROW] && key[BATCH] == query[BATCH] && value[BATCH] == key[BATCH] &&
           key[HEAD] == value[HEAD] && query[HEAD] % key[HEAD] == 0 && fits_outputs(reading);
}

// Scales and zero points follow their tensor, and may have the shape of a query.
static void find_candidates(struct reading *reading) {
    const struct logged_port *inputs = reading->ports.inputs;
    const int count = reading->ports.input_count;
    for (int i = 0; i < count; i++) {
        if (reading->is_taken[i] || inputs[i].shape.rank < 2 || inputs[i].shape.rank > RANK + 1 ||
            is_type(&inputs[i], "boolean") || !shape_count(&inputs[i].shape))
            continue;
        reading->is_main_candidate[i] = true;
        if (is_float(&inputs[i]))
            continue;
        const bool has_zero_points = i + 2 < count && !is_float(&inputs[i + 2]) &&
                                     shape_equal(&inputs[i + 2].shape, &inputs[i + 1].shape);
        i += 1 + has_zero_points;
    }
}

// Of equal tensors, the query is the first, the key the next, and the value the last.
static bool find_mains(struct reading *reading) {
    const int count = reading->ports.input_count;
    int *places = reading->places;
    find_candidates(reading);
    for (int choice = 0; choice < count * count * count; choice++) {
        places[QUERY] = choice / count / count;
        places[KEY] = choice / count % count;
        places[VALUE] = count - 1 - choice % count;
        if (places[QUERY] == places[KEY] || places[QUERY] == places[VALUE] ||
            places[KEY] == places[VALUE] || !try_mains(reading))
            continue;
        for (enum role role = 0; role < ROLES; role++)
            reading->is_taken[places[role]] = true;
        return true;
    }
    return false;
}

static void add_tensor(const struct reading *reading, const char *name,
                       const struct logged_port *port, const char *tag) {
    text_append(reading->restated->tensors, sizeof reading->restated->tensors,
                "%s:%s::blocked:%s:%s:f0 ", name, port->dtype, tag,
                shape_text(&port->strides).text);
}

// In a backward pass, more ops read the result's gradient than any other input. The result is the
// last input of that shape that one op reads.
static bool take_result_and_gradient(struct reading *reading) {
    const struct logged_port *inputs = reading->ports.inputs;
    int gradient = 0;
    ports_merge_repeats(&reading->ports);
    for (int i = 1; i < reading->ports.input_count; i++)
        gradient = inputs[i].uses > inputs[gradient].uses ? i : gradient;
    for (int i = reading->ports.input_count - 1; i >= 0; i--) {
        if (i != gradient && inputs[i].uses == 1 &&
            shape_equal(&inputs[i].shape, &inputs[gradient].shape)) {
            reading->is_taken[i] = reading->is_taken[gradient] = true;
            reading->result = &inputs[i];
            return true;
        }
    }
    return false;
}

// They follow the mask, which may have their shape.
static bool take_stats(struct reading *reading) {
    const struct shape shape = stats_shape(reading);
    for (int i = reading->ports.input_count - 1; i >= 0; i--) {
        const struct logged_port view = in_four_dimensions(&reading->ports.inputs[i]);
        if (!reading->is_taken[i] && shape_equal(&view.shape, &shape)) {
            reading->is_taken[i] = true;
            return true;
        }
    }
    return false;
}

static bool add_result(struct reading *reading) {
    const struct shape shape = result_shape(reading);
    struct logged_port view = in_four_dimensions(
        is_backward(reading) ? reading->result : find_output(reading, &shape, &(unsigned){0}));
    reading->is_rearranged = !shape_equal(&view.shape, &shape);
    if (is_backward(reading) && (reading->is_rearranged || !take_stats(reading)))
        return false;
    if (reading->is_rearranged)
        view.strides = (struct shape){0};
    add_tensor(reading, "dst", &view, reading->is_rearranged ? "acbd" : "abcd");
    reading->restated->record.fields[FIELD_DIRECTION] = is_backward(reading) ? "backward"
                                                        : reading->ports.output_count > 1
                                                            ? "forward_training"
                                                            : "forward_inference";
    return true;
}

// The shape of scales or zero points in the main tensor's dimensions. A vector runs along the last
// of them that has its size.
static struct shape quantization_shape(const struct reading *reading, enum role role,
                                       const struct logged_port *port) {
    const struct shape *whole = &reading->mains[role].shape;
    struct logged_port view = in_four_dimensions(port);
    for (int axis = COLUMN; port->shape.rank == 1 && axis >= 0; axis--) {
        if (whole->dims[axis] == port->shape.dims[0])
            return shape_masked(whole, 1 << axis);
    }
    if (role == KEY && reading->is_key_transposed)
        transpose(&view);
    return view.shape;
}

// Takes the input at `place` as the scales or zero points of a key or value, if it can be that.
static bool add_quantization(struct reading *reading, enum role role, int place, bool is_scale) {
    if (place >= reading->ports.input_count || reading->is_taken[place])
        return false;
    const struct logged_port *port = &reading->ports.inputs[place];
    if (is_float(port) != is_scale || is_type(port, "boolean"))
        return false;
    const struct shape shape = quantization_shape(reading, role, port);
    int64_t groups[RANK];
    int mask = 0;
    for (int axis = 0; axis < RANK; axis++) {
        const int64_t whole = reading->mains[role].shape.dims[axis];
        const int64_t size = shape.dims[axis];
        if (!size || whole % size || (axis < ROW && size != 1 && size != whole))
            return false;
        mask |= (size > 1) << axis;
        groups[axis] = size > 1 ? whole / size : 1;
    }
    struct restated_attention *restated = reading->restated;
    text_append(restated->attributes, sizeof restated->attributes, " attr-%s:%s:%d:%s",
                is_scale ? "scales" : "zero-points", role == KEY ? "key" : "val", mask,
                port->dtype);
    if (groups[ROW] > 1 || groups[COLUMN] > 1)
        text_append(restated->attributes, sizeof restated->attributes, ":%" PRId64 "x%" PRId64,
                    groups[ROW], groups[COLUMN]);
    reading->is_taken[place] = true;
    return true;
}

static bool add_mask(const struct reading *reading, const struct logged_port *port) {
    struct logged_port view = in_four_dimensions(port);
    struct shape scores = reading->mains[QUERY].shape;
    scores.dims[COLUMN] = reading->mains[KEY].shape.dims[COLUMN];
    for (int axis = 0; axis < RANK; axis++) {
        if (view.shape.dims[axis] != 1 && view.shape.dims[axis] != scores.dims[axis])
            return false;
    }
    view.strides = (struct shape){0};
    add_tensor(reading, "msk", &view, "abcd");
    text_format(reading->restated->auxiliary, sizeof reading->restated->auxiliary, "msk:%s",
                shape_text(&view.shape).text);
    return port->shape.rank <= RANK + 1 && (is_float(port) || is_type(port, "boolean"));
}

// Leaves out the two ops that rearrange a result.
static int count_ops(const struct reading *reading) {
    int count = reading->is_rearranged ? -1 : 1;
    for (const char *at = reading->record->fields[FIELD_PROBLEM]; *at; at++)
        count += *at == ';';
    return count;
}

// What is left may be a mask, a scale, the value of hidden scores, and the two lengths of a causal
// mask that starts from the bottom right corner.
static bool add_mask_and_scale(struct reading *reading) {
    struct restated_attention *restated = reading->restated;
    const struct logged_port *mask = NULL;
    int numbers = 0;
    int lengths = 0;
    for (int i = 0; i < reading->ports.input_count; i++) {
        const struct logged_port *port = &reading->ports.inputs[i];
        if (reading->is_taken[i])
            continue;
        if (shape_count(&port->shape) == 1 && (is_float(port) || is_type(port, "s32")))
            ++*(is_float(port) ? &numbers : &lengths);
        else if (mask || !add_mask(reading, port))
            return false;
        else
            mask = port;
    }
    const bool selects = mask && !is_float(mask);
    const bool is_causal =
        count_ops(reading) >= PLAIN_OPS + CAUSAL_OPS &&
        (lengths || numbers > 1 + selects || has_op(reading, "index") || has_op(reading, "idx"));
    const int scales = numbers - (is_causal || selects);
    if (scales < 0 || scales > 1 || (is_causal && mask) ||
        (lengths && (!is_causal || lengths != 2)))
        return false;
    if (is_causal)
        text_format(restated->auxiliary, sizeof restated->auxiliary, "msk:causal:%s",
                    lengths ? "bottom_right" : "top_left");
    text_append(restated->auxiliary, sizeof restated->auxiliary, " scl:%s",
                !scales                  ? "none"
                : has_op(reading, "div") ? "div"
                                         : "mul");
    return true;
}

// A case with quantised keys or values gets the mode of its query's type by itself.
static void add_math_mode(const struct reading *reading) {
    struct restated_attention *restated = reading->restated;
    const struct logged_port *mains = reading->mains;
    const char *mode = reading->record->fields[FIELD_ATTRIBUTES];
    char implied[32];
    text_format(implied, sizeof implied, "%s:true",
                is_type(&mains[QUERY], "f32") ? "strict" : mains[QUERY].dtype);
    const bool is_quantized = !is_float(&mains[KEY]) || !is_float(&mains[VALUE]);
    if (*mode && !(is_quantized && strcmp(mode, implied) == 0))
        text_format(restated->attributes, sizeof restated->attributes, "attr-fpmath:%.60s", mode);
}

static bool restate(struct reading *reading) {
    static const char *const names[ROLES] = {"query", "key", "val"};
    const char *const *fields = reading->record->fields;
    struct restated_attention *restated = reading->restated;
    // The factor of capped scores can look like a scale.
    if (has_op(reading, "tanh") || !ports_parse(fields[FIELD_TENSORS], &reading->ports) ||
        (is_backward(reading) && !take_result_and_gradient(reading)) || !find_mains(reading))
        return false;
    add_math_mode(reading);
    for (enum role role = 0; role < ROLES; role++) {
        const struct logged_port *main = &reading->mains[role];
        add_tensor(reading, names[role], main, "abcd");
        text_append(restated->problem, sizeof restated->problem, "%s%s", role ? ":" : "",
                    shape_text(&main->shape).text);
        if (!is_float(main) && add_quantization(reading, role, reading->places[role] + 1, true))
            add_quantization(reading, role, reading->places[role] + 2, false);
    }
    if (*fields[FIELD_AUXILIARY])
        restated->record.fields[FIELD_KERNEL] = fields[FIELD_AUXILIARY];
    if (!add_result(reading) || !add_mask_and_scale(reading))
        return false;
    // This kernel has only the softmax that may give NaN.
    if (strstr(fields[FIELD_AUXILIARY], "decomp_training"))
        text_append(restated->auxiliary, sizeof restated->auxiliary, " alg:softmax_accurate");
    return true;
}

bool attention_restate_partition(const struct log_record *record,
                                 struct restated_attention *restated) {
    struct reading *reading = memory_new(1, sizeof *reading);
    reading->record = record;
    reading->restated = restated;
    const bool ok = restate(reading);
    free(reading);
    return ok;
}
