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
};

static bool is_type(const struct logged_port *port, const char *dtype) {
    return strcmp(port->dtype, dtype) == 0;
}

static bool is_float(const struct logged_port *port) {
    return is_type(port, "f32") || is_type(port, "bf16") || is_type(port, "f16");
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
    return shape_masked(&reading->mains[QUERY].shape, 7);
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

// Whether the inputs at `places` can be the three. A square key is transposed, as in frameworks.
static bool try_mains(struct reading *reading) {
    const int64_t rank = reading->ports.inputs[reading->places[QUERY]].shape.rank;
    for (enum role role = 0; role < ROLES; role++) {
        const struct logged_port *input = &reading->ports.inputs[reading->places[role]];
        if (rank < 2 || rank > RANK + 1 || input->shape.rank != rank || is_type(input, "boolean") ||
            !shape_count(&input->shape))
            return false;
        reading->mains[role] = in_four_dimensions(input);
    }
    const int64_t *query = reading->mains[QUERY].shape.dims;
    const int64_t *key = reading->mains[KEY].shape.dims;
    const int64_t *value = reading->mains[VALUE].shape.dims;
    reading->is_key_transposed = key[COLUMN] == query[COLUMN] && key[ROW] == value[ROW];
    if (reading->is_key_transposed)
        transpose(&reading->mains[KEY]);
    return is_float(&reading->mains[QUERY]) && key[ROW] == query[COLUMN] &&
           key[COLUMN] == value[ROW] && key[BATCH] == query[BATCH] && value[BATCH] == key[BATCH] &&
           key[HEAD] == value[HEAD] && query[HEAD] % key[HEAD] == 0 && fits_outputs(reading);
}

// Of equal tensors, the query is the first, the key the next, and the value the last.
static bool find_mains(struct reading *reading) {
    const int count = reading->ports.input_count;
    int *places = reading->places;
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

// The first input that is left and has this shape, which is then taken; or NULL.
static const struct logged_port *take_input(struct reading *reading, const struct shape *shape) {
    for (int i = 0; i < reading->ports.input_count; i++) {
        const struct logged_port view = in_four_dimensions(&reading->ports.inputs[i]);
        if (!reading->is_taken[i] && shape_equal(&view.shape, shape)) {
            reading->is_taken[i] = true;
            return &reading->ports.inputs[i];
        }
    }
    return NULL;
}

// A result of another shape has the heads of each token together. A backward pass reads the result,
// its gradient and the statistics.
static bool add_result(struct reading *reading) {
    const struct shape shape = result_shape(reading);
    const struct shape stats = stats_shape(reading);
    const struct logged_port *result = is_backward(reading)
                                           ? take_input(reading, &shape)
                                           : find_output(reading, &shape, &(unsigned){0});
    if (!result ||
        (is_backward(reading) && !(take_input(reading, &shape) && take_input(reading, &stats))))
        return false;
    struct logged_port view = in_four_dimensions(result);
    const bool is_rearranged = !shape_equal(&view.shape, &shape);
    if (is_rearranged)
        view.strides = (struct shape){0};
    add_tensor(reading, "dst", &view, is_rearranged ? "acbd" : "abcd");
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
    const struct logged_port *port = &reading->ports.inputs[place];
    if (place >= reading->ports.input_count || reading->is_taken[place] ||
        is_float(port) != is_scale || is_type(port, "boolean"))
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
    return is_float(port) || is_type(port, "boolean");
}

// What is left may be a mask, a scale, the value of hidden scores, and the two lengths of a causal
// mask that starts from the bottom right corner.
static bool add_mask_and_scale(struct reading *reading) {
    struct restated_attention *restated = reading->restated;
    const char *names = reading->record->fields[FIELD_PROBLEM];
    const struct logged_port *mask = NULL;
    int numbers = 0;
    int lengths = 0;
    int ops = 1;
    for (const char *at = strchr(names, ';'); at; at = strchr(at + 1, ';'))
        ops++;
    for (int i = 0; i < reading->ports.input_count; i++) {
        const struct logged_port *port = &reading->ports.inputs[i];
        if (reading->is_taken[i])
            continue;
        if (shape_count(&port->shape) == 1 && !is_type(port, "boolean"))
            ++*(is_float(port) ? &numbers : &lengths);
        else if (mask || !add_mask(reading, port))
            return false;
        else
            mask = port;
    }
    const bool is_causal = !mask && ops >= PLAIN_OPS + CAUSAL_OPS &&
                           (lengths || numbers > 1 || strcasestr(names, "index"));
    numbers -= is_causal || (mask && !is_float(mask));
    if (is_causal)
        text_format(restated->auxiliary, sizeof restated->auxiliary, "msk:causal:%s",
                    lengths ? "bottom_right" : "top_left");
    // A backward pass may be given its scale twice.
    if (numbers < 0 || numbers > 1 + is_backward(reading) ||
        (lengths && (!is_causal || lengths != 2)))
        return false;
    text_append(restated->auxiliary, sizeof restated->auxiliary, " scl:%s",
                !numbers                   ? "none"
                : strcasestr(names, "div") ? "div"
                                           : "mul");
    return true;
}

static bool restate(struct reading *reading) {
    static const char *const names[ROLES] = {"query", "key", "val"};
    const char *const *fields = reading->record->fields;
    struct restated_attention *restated = reading->restated;
    if (!ports_parse(fields[FIELD_TENSORS], &reading->ports) || !find_mains(reading))
        return false;
    if (*fields[FIELD_ATTRIBUTES])
        text_format(restated->attributes, sizeof restated->attributes, "attr-fpmath:%.60s",
                    fields[FIELD_ATTRIBUTES]);
    for (enum role role = 0; role < ROLES; role++) {
        const struct logged_port *main = &reading->mains[role];
        add_tensor(reading, names[role], main, "abcd");
        text_append(restated->problem, sizeof restated->problem, "%s%s", role ? ":" : "",
                    shape_text(&main->shape).text);
        // Scales that are no input are constants of an op, which the line does not show.
        if (!is_float(main) && add_quantization(reading, role, reading->places[role] + 1, true))
            add_quantization(reading, role, reading->places[role] + 2, false);
    }
    if (*fields[FIELD_AUXILIARY])
        restated->record.fields[FIELD_KERNEL] = fields[FIELD_AUXILIARY];
    return add_result(reading) && add_mask_and_scale(reading);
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
