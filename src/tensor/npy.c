#include "tensor/npy.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/names.h"
#include "base/number.h"
#include "base/output.h"
#include "base/vector.h"
#include "tensor/pack.h"

enum { LONGEST_HEADER = 65536 };
static const char magic[] = "\x93NUMPY";

static const struct {
    const char *code;
    const char *name;
    enum dtype dtype;
} types[] = {
    {"f4", "float32", DTYPE_F32},  {"f2", "float16", DTYPE_F16},  {"f8", "float64", DTYPE_F64},
    {"i4", "int32", DTYPE_S32},    {"i1", "int8", DTYPE_S8},      {"u1", "uint8", DTYPE_U8},
    {"i8", "int64", DTYPE_UNDEF},  {"i2", "int16", DTYPE_UNDEF},  {"u2", "uint16", DTYPE_UNDEF},
    {"u4", "uint32", DTYPE_UNDEF}, {"u8", "uint64", DTYPE_UNDEF}, {"b1", "bool", DTYPE_UNDEF},
};

struct header {
    char code[16]; // without the byte order
    bool is_big_endian;
    bool is_fortran;
    struct shape shape;
};

// The row of `types` in which a type is stored.
static int stored_as(enum dtype dtype) {
    dtype = dtype == DTYPE_S4 ? DTYPE_S8 : dtype == DTYPE_U4 ? DTYPE_U8 : dtype;
    for (int i = 0; i < COUNT_OF(types); i++) {
        if (types[i].dtype == dtype)
            return i;
    }
    return 0;
}

// The header is a Python dictionary. Returns what follows the key and its colon, or NULL.
static const char *find_value(const char *text, const char *key) {
    const char *at = strstr(text, key);
    if (!at || at == text || !at[strlen(key)] || !strchr("'\"", at[-1]))
        return NULL;
    at += strlen(key) + 1;
    at += strspn(at, " \t");
    return *at == ':' ? at + 1 + strspn(at + 1, " \t") : NULL;
}

static bool parse_shape(const char *at, struct shape *shape, struct error *error) {
    *shape = (struct shape){0};
    if (*at++ != '(')
        return FAIL(error, "its header has no valid shape");
    for (at += strspn(at, " "); *at != ')'; at += strspn(at, "L, ")) {
        char *end = NULL;
        errno = 0;
        const long long size = strtoll(at, &end, 10);
        if (!isdigit((unsigned char)*at) || errno || shape->rank == MAX_RANK)
            return FAIL(error, "its header has no valid shape of up to %d dimensions", MAX_RANK);
        shape_append(shape, size);
        at = end;
    }
    return true;
}

static bool parse_header(const char *text, struct header *header, struct error *error) {
    const char *descr = find_value(text, "descr");
    const char *order = find_value(text, "fortran_order");
    const char *shape = find_value(text, "shape");
    if (!descr || !order || !shape ||
        (!text_starts_with(order, "True") && !text_starts_with(order, "False")))
        return FAIL(error, "its header is damaged");
    if (*descr != '\'' && *descr != '"')
        return FAIL(error, "it holds records, not plain numbers");
    descr++;
    header->is_big_endian = *descr == '>';
    descr += *descr && strchr("<>|=", *descr);
    text_format(header->code, sizeof header->code, "%.*s", (int)strcspn(descr, "'\""), descr);
    header->is_fortran = *order == 'T';
    return parse_shape(shape, &header->shape, error);
}

static bool read_header(FILE *stream, struct header *header, struct error *error) {
    unsigned char start[12] = {0};
    const size_t count = fread(start, 1, 10, stream);
    if (ferror(stream))
        return FAIL(error, "%s", strerror(errno));
    if (count < 6 || memcmp(start, magic, 6) != 0)
        return FAIL(error, count == 0 ? "it is empty"
                           : memcmp(start, "PK", 2) == 0
                               ? "it is a zip archive, such as .npz, not a .npy file"
                               : "it is not a .npy file");
    if (count == 10 && (start[6] < 1 || start[6] > 3))
        return FAIL(error, "it has format version %d, and dnnprobe reads 1 to 3", start[6]);
    if (count < 10 || (start[6] > 1 && fread(start + 10, 1, 2, stream) != 2))
        return FAIL(error, "it is cut off in its header");
    const size_t length =
        start[8] | (size_t)start[9] << 8 | (size_t)start[10] << 16 | (size_t)start[11] << 24;
    if (length > LONGEST_HEADER)
        return FAIL(error, "its header is longer than %d bytes", LONGEST_HEADER);
    char *text = memory_new(length + 1, 1);
    const bool ok = fread(text, 1, length, stream) == length
                        ? parse_header(text, header, error)
                        : FAIL(error, "it is cut off in its header");
    free(text);
    return ok;
}

static struct shape without_ones(const struct shape *shape) {
    struct shape result = {0};
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] != 1)
            shape_append(&result, shape->dims[axis]);
    }
    return result;
}

static bool check_header(const struct header *header, const struct tensor *tensor,
                         enum dtype *stored, struct error *error) {
    const struct shape found = without_ones(&header->shape);
    const struct shape wanted = without_ones(&tensor->shape);
    if (!shape_equal(&found, &wanted))
        return FAIL(error, "its shape is %s, but the case needs %s",
                    header->shape.rank ? shape_text(&header->shape).text : "a scalar",
                    shape_text(&tensor->shape).text);
    const int row = stored_as(tensor->dtype);
    const char raw[] = {'V', (char)('0' + dtype_size(tensor->dtype)), '\0'};
    *stored = types[row].dtype;
    if (strcmp(header->code, types[row].code) == 0)
        return true;
    *stored = tensor->dtype;
    if (tensor->dtype == DTYPE_U8 && strcmp(header->code, "b1") == 0)
        return true;
    if (types[row].dtype != tensor->dtype && strcmp(header->code, raw) == 0)
        return true;
    const char *name = header->code;
    for (int i = 0; i < COUNT_OF(types); i++)
        name = strcmp(types[i].code, header->code) == 0 ? types[i].name : name;
    return FAIL(error, "its type is %s, but the case needs %s for %s", name, types[row].name,
                dtype_name(tensor->dtype));
}

static void reverse_bytes(unsigned char *data, size_t bytes, size_t size) {
    for (unsigned char *element = data; element < data + bytes; element += size) {
        for (size_t i = 0; i < size / 2; i++) {
            const unsigned char byte = element[i];
            element[i] = element[size - 1 - i];
            element[size - 1 - i] = byte;
        }
    }
}

// Before anything is read, so that a large file is refused at once.
static bool check_size(FILE *stream, size_t bytes, struct error *error) {
    struct stat status;
    if (fstat(fileno(stream), &status) != 0)
        return FAIL(error, "%s", strerror(errno));
    const size_t left = (size_t)(status.st_size - ftell(stream));
    if (left < bytes)
        return FAIL(error, "it is cut off: it has %zu bytes of data, and needs %zu", left, bytes);
    return left == bytes ||
           FAIL(error, "it has more than the %zu bytes of data that its header describes", bytes);
}

// Fills `values`, which is allocated in the file's type, in row-major order.
static bool read_values(FILE *stream, const struct header *header, struct tensor *values,
                        struct error *error) {
    const size_t bytes = tensor_bytes(values);
    if (!check_size(stream, bytes, error))
        return false;
    unsigned char *data = header->is_fortran ? malloc(bytes + 1) : values->data;
    if (!data)
        return FAIL(error, "there is no memory to read it");
    const size_t count = fread(data, 1, bytes, stream);
    if (count == bytes && header->is_big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
        reverse_bytes(data, bytes, (size_t)dtype_size(values->dtype));
    if (header->is_fortran) {
        // Here a 4-bit value has a whole byte.
        struct layout layout =
            layout_dense(dtype_size(values->dtype) == 1 ? DTYPE_U8 : values->dtype, &values->shape);
        for (int axis = 0; axis < layout.shape.rank; axis++)
            layout.strides[axis] = shape_count_between(&layout.shape, 0, axis);
        if (count == bytes)
            pack_extract(data, &layout, values);
        free(data);
    }
    return count == bytes ||
           FAIL(error, "%s", ferror(stream) ? strerror(errno) : "it has shrunk while it was read");
}

static bool convert_exactly(const struct tensor *from, struct tensor *to, struct error *error) {
    for (int64_t i = 0; i < shape_count(&to->shape); i++) {
        const double value = tensor_get(from, i);
        tensor_set(to, i, value);
        if (tensor_get(to, i) != value && !(isnan(value) && isnan(tensor_get(to, i))))
            return FAIL(error, "element %" PRId64 " is %.9g, which %s cannot hold exactly", i,
                        value, dtype_name(to->dtype));
    }
    return true;
}

static bool read_stream(FILE *stream, struct tensor *tensor, struct error *error) {
    struct header header;
    enum dtype stored = DTYPE_UNDEF;
    if (!read_header(stream, &header, error) || !check_header(&header, tensor, &stored, error))
        return false;
    if (stored == tensor->dtype)
        return read_values(stream, &header, tensor, error);
    struct tensor wide;
    const bool ok =
        tensor_create(&wide, stored, &tensor->shape)
            ? read_values(stream, &header, &wide, error) && convert_exactly(&wide, tensor, error)
            : FAIL(error, "there is no memory to read it");
    tensor_free(&wide);
    return ok;
}

bool npy_read(const char *path, struct tensor *tensor, struct error *error) {
    if (!file_can_be_reread(path, error))
        return false;
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return FAIL(error, "cannot read %s: %s", path, strerror(errno));
    const bool ok = read_stream(stream, tensor, error);
    fclose(stream);
    return ok || FAIL_IN(error, "%s", path);
}

enum dtype npy_float_type(const char *path) {
    struct error ignored;
    FILE *stream = file_can_be_reread(path, &ignored) ? fopen(path, "rbe") : NULL;
    if (!stream)
        return DTYPE_UNDEF;
    struct header header = {0};
    const bool is_float = read_header(stream, &header, &ignored) && header.code[0] == 'f';
    fclose(stream);
    const int row = is_float ? names_find(NAMES_IN(types, code), header.code) : -1;
    return row < 0 ? DTYPE_UNDEF : types[row].dtype;
}

bool npy_locate(const char *path, enum dtype dtype, const struct shape *shape, size_t *offset,
                struct tag *order) {
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return false;
    struct header header = {0};
    struct error ignored;
    enum dtype stored = DTYPE_UNDEF;
    const struct tensor wanted = {dtype, *shape};
    const bool ok = read_header(stream, &header, &ignored) &&
                    check_header(&header, &wanted, &stored, &ignored) &&
                    check_size(stream, tensor_bytes(&wanted), &ignored);
    *offset = (size_t)ftell(stream);
    fclose(stream);
    *order = (struct tag){""};
    for (int64_t i = 0; i < shape->rank; i++)
        order->text[i] = (char)('a' + (header.is_fortran ? shape->rank - 1 - i : i));
    return ok && stored == dtype && dtype_info(dtype)->bits >= 8 && *offset % 16 == 0 &&
           shape_count(shape) > 0 &&
           (dtype_size(dtype) == 1 ||
            header.is_big_endian == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__));
}

static void write_header(FILE *stream, const char *code, const struct shape *shape) {
    struct text header = {0};
    text_printf(&header, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                code[1] == '1'                           ? '|'
                : __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '>'
                                                         : '<',
                code);
    for (int axis = 0; axis < shape->rank; axis++)
        text_printf(&header, "%" PRId64 ", ", shape->dims[axis]);
    text_add(&header, "), }");
    // The data starts at a multiple of 64 bytes.
    text_printf(&header, "%*s\n", (int)(63 - (header.length + 10) % 64), "");
    const unsigned char start[] = {1, 0, (unsigned char)header.length,
                                   (unsigned char)(header.length >> 8)};
    fputs(magic, stream);
    fwrite(start, 1, sizeof start, stream);
    fputs(header.data, stream);
    text_free(&header);
}

bool npy_write(const char *path, const struct tensor *tensor, struct error *error) {
    struct output_file file;
    if (!output_begin(&file, path, error))
        return false;
    const int row = stored_as(tensor->dtype);
    write_header(file.stream, types[row].code, &tensor->shape);
    const int64_t total = shape_count(&tensor->shape);
    for (int64_t start = 0; start < total; start += RUN_LENGTH) {
        const int64_t count = number_min(RUN_LENGTH, total - start);
        double values[RUN_LENGTH];
        unsigned char stored[sizeof values] __attribute__((aligned(8)));
        dtype_load(tensor->dtype, tensor->data, start, 1, count, values);
        dtype_store(types[row].dtype, stored, 0, count, values);
        fwrite(stored, (size_t)dtype_size(types[row].dtype), (size_t)count, file.stream);
    }
    return output_commit(&file, error);
}
