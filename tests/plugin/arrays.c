// Tensors of any type and strides, as dense arrays of f64.
#include "work.h"

enum top { TOP_IS_NUMBER, TOP_IS_NAN, TOP_IS_INFINITY };

// f32 and f64 are the machine's own. An integer has no exponent.
static const struct format {
    int bits, exponent_bits;
    bool is_signed;
    enum top top; // what a float's highest codes are
} formats[] = {
    [DNNPROBE_F32] = {32, 8, true, TOP_IS_INFINITY},
    [DNNPROBE_BF16] = {16, 8, true, TOP_IS_INFINITY},
    [DNNPROBE_F16] = {16, 5, true, TOP_IS_INFINITY},
    [DNNPROBE_F8_E5M2] = {8, 5, true, TOP_IS_INFINITY},
    [DNNPROBE_F8_E4M3] = {8, 4, true, TOP_IS_NAN},
    [DNNPROBE_F4_E2M1] = {4, 2, true},
    [DNNPROBE_F4_E3M0] = {4, 3, true},
    [DNNPROBE_E8M0] = {8, 8, false, TOP_IS_NAN},
    [DNNPROBE_S32] = {32, 0, true},
    [DNNPROBE_S8] = {8, 0, true},
    [DNNPROBE_U8] = {8, 0, false},
    [DNNPROBE_S4] = {4, 0, true},
    [DNNPROBE_U4] = {4, 0, false},
};

static int digits_of(const struct format *format) {
    return format->bits - format->exponent_bits - format->is_signed;
}

static int bias_of(const struct format *format) {
    return (1 << format->exponent_bits) / 2 - 1;
}

// The code of the highest finite value.
static int64_t last_code(const struct format *format) {
    const int64_t ones = (INT64_C(1) << (format->bits - format->is_signed)) - 1;
    return ones - (format->top == TOP_IS_INFINITY ? 1 << digits_of(format) : (int)format->top);
}

static double decode(const struct format *format, int64_t code) {
    const int64_t sign = format->is_signed ? INT64_C(1) << (format->bits - 1) : 0;
    if (!format->exponent_bits)
        return (double)((code ^ sign) - sign);
    const int digits = digits_of(format);
    const int64_t size = code & ~sign;
    const int exponent = (int)(size >> digits);
    const bool is_normal = exponent || !sign;
    const double mantissa = (double)((size & ((1 << digits) - 1)) + (is_normal ? 1 << digits : 0));
    double value = ldexp(mantissa, exponent + !is_normal - bias_of(format) - digits);
    if (size > last_code(format))
        value =
            format->top == TOP_IS_INFINITY && size == last_code(format) + 1 ? HUGE_VAL : nan("");
    return code & sign ? -value : value;
}

static int64_t encode(const struct format *format, double x, double chance) {
    const int64_t last = last_code(format);
    if (!format->exponent_bits) {
        x = fmin(fmax(x, format->is_signed ? (double)(-last - 1) : 0), (double)last);
        return (int64_t)(chance == 0.5 ? rint(x) : floor(x + chance)) &
               ((INT64_C(1) << format->bits) - 1);
    }
    const int digits = digits_of(format);
    const int64_t sign = format->is_signed && signbit(x) ? INT64_C(1) << (format->bits - 1) : 0;
    if (isnan(x))
        return (INT64_C(1) << (format->bits - format->is_signed)) - 1;
    const int exponent = (int)fmin(fmax(logb(x), format->is_signed - bias_of(format)), 200);
    const double code =
        ldexp(exponent + bias_of(format) - 1, digits) + ldexp(fabs(x), digits - exponent);
    const double rounded = fmax(chance == 0.5 ? rint(code) : floor(code + chance), 0);
    return sign | (int64_t)fmin(rounded, (double)(last + (format->top != TOP_IS_NUMBER)));
}

double type_round(uint32_t type, double x, double chance) {
    return type == DNNPROBE_F64 ? x : decode(&formats[type], encode(&formats[type], x, chance));
}

double type_highest(uint32_t type) {
    return decode(&formats[type], last_code(&formats[type]));
}

static double read_element(const struct dnnprobe_tensor *tensor, int64_t at) {
    const struct format *format = &formats[tensor->type];
    if (tensor->type == DNNPROBE_F64)
        return ((const double *)tensor->data)[at];
    if (tensor->type == DNNPROBE_F32)
        return (double)((const float *)tensor->data)[at];
    const uint8_t *bytes = (const uint8_t *)tensor->data + at * format->bits / 8;
    int64_t code = 0;
    memcpy(&code, bytes, (size_t)(format->bits + 4) / 8);
    return decode(format, format->bits == 4 ? code >> (at % 2 * 4) & 15 : code);
}

static void write_element(const struct dnnprobe_tensor *tensor, int64_t at, double x) {
    const struct format *format = &formats[tensor->type];
    if (tensor->type == DNNPROBE_F64) {
        ((double *)tensor->data)[at] = x;
    } else if (tensor->type == DNNPROBE_F32) {
        ((float *)tensor->data)[at] = (float)x;
    } else {
        uint8_t *bytes = (uint8_t *)tensor->data + at * format->bits / 8;
        int64_t code = encode(format, x, 0.5);
        if (format->bits == 4)
            code = at % 2 ? (*bytes & 15) | code << 4 : (*bytes & 240) | code;
        memcpy(bytes, &code, (size_t)(format->bits + 4) / 8);
    }
}

static int64_t offset_of(const struct dnnprobe_tensor *tensor, int64_t i) {
    int64_t at = 0;
    for (int axis = tensor->rank - 1; axis >= 0; i /= tensor->dims[axis--])
        at += i % tensor->dims[axis] * tensor->strides[axis];
    return at;
}

struct array array_load(const struct dnnprobe_tensor *tensor) {
    struct array array = {tensor, tensor->rank, tensor->dims};
    array.count = array_span(&array, 0, array.rank);
    array.at = allocate(array.count, sizeof *array.at);
    for (int64_t i = 0; tensor->data && i < array.count; i++)
        array.at[i] = read_element(tensor, offset_of(tensor, i));
    return array;
}

void array_store(const struct array *array) {
    for (int64_t i = 0; i < array->count; i++)
        write_element(array->tensor, offset_of(array->tensor, i), array->at[i]);
}

struct array *array_find(const struct work *work, const char *name) {
    for (int i = 0; i < work->call->tensor_count; i++) {
        if (strcmp(work->call->tensors[i]->name, name) == 0)
            return &work->arrays[i];
    }
    return NULL;
}

struct array *array_either(const struct work *work, const char *name, const char *other) {
    struct array *array = array_find(work, name);
    return array ? array : array_find(work, other);
}

double *array_values(const struct work *work, const char *name) {
    const struct array *array = array_find(work, name);
    return array ? array->at : NULL;
}

int64_t array_span(const struct array *array, int first, int end) {
    int64_t count = 1;
    for (int axis = first; axis < end; axis++)
        count *= array->dims[axis];
    return count;
}

int64_t array_locate(const struct array *part, const struct array *whole, int64_t i) {
    if (part->count == 1 || part->count == whole->count)
        return part->count == 1 ? 0 : i;
    int64_t at = 0;
    int64_t step = 1;
    for (int axis = whole->rank - 1; axis >= 0; axis--) {
        at += i % whole->dims[axis] * part->dims[axis] / whole->dims[axis] * step;
        step *= part->dims[axis];
        i /= whole->dims[axis];
    }
    return at;
}
