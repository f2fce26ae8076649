#include "tensor/packed_file.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/memory_limits.h"
#include "base/output.h"

enum { VERSION = 1, HEADER_RANK = 12 };
static const char magic[8] = "DNNPPACK";

// As it lies in the file. No later version may change the first two fields.
struct header {
    char magic[8];
    uint64_t version;
    uint64_t descriptor_bytes, packed_bytes, plain_bytes;
    uint64_t rank, dims[HEADER_RANK];
    char dtype[16], build[128], layout[160];
};

_Static_assert(sizeof(struct header) == 448 && HEADER_RANK == (int)MAX_RANK, "the format is fixed");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

uint64_t packed_file_checksum(uint64_t crc, struct span span) {
    uint64_t table[256];
    for (uint64_t byte = 0; byte < 256; byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xC96C5795D7870F42U : 0);
    }
    crc = ~crc;
    for (size_t i = 0; i < span.bytes; i++)
        crc = table[(crc ^ span.data[i]) & 0xFF] ^ crc >> 8;
    return ~crc;
}

bool packed_file_write(const char *path, const struct packed_file *file, struct error *error) {
    struct header header = {.version = VERSION,
                            file->descriptor.bytes,
                            file->packed.bytes,
                            file->plain.bytes,
                            (uint64_t)file->shape.rank};
    memcpy(header.magic, magic, sizeof magic);
    memcpy(header.dims, file->shape.dims, (size_t)file->shape.rank * sizeof *header.dims);
    text_copy(header.dtype, sizeof header.dtype, dtype_name(file->dtype));
    text_copy(header.build, sizeof header.build, file->build);
    text_copy(header.layout, sizeof header.layout, file->layout);

    const struct span parts[] = {{(const unsigned char *)&header, sizeof header},
                                 file->descriptor,
                                 file->packed,
                                 file->plain};
    struct output_file output;
    uint64_t crc = 0;
    if (!output_begin(&output, path, error))
        return false;
    for (int i = 0; i < COUNT_OF(parts); i++) {
        crc = packed_file_checksum(crc, parts[i]);
        if (parts[i].bytes)
            fwrite(parts[i].data, 1, parts[i].bytes, output.stream);
    }
    fwrite(&crc, sizeof crc, 1, output.stream);
    return output_commit(&output, error);
}

// `bytes` is the size of the file.
static bool check_header(const struct header *header, size_t bytes, struct error *error) {
    if (memcmp(header->magic, magic, bytes < sizeof magic ? bytes : sizeof magic) != 0)
        return FAIL(error, "it is not a file from --save-packed");
    if (header->version > VERSION)
        return FAIL(error,
                    "it has version %llu, so it is altered or needs a newer dnnprobe; this one "
                    "reads version %d",
                    (unsigned long long)header->version, VERSION);
    const double stated = (double)(sizeof *header + sizeof(uint64_t)) +
                          (double)header->descriptor_bytes + (double)header->packed_bytes +
                          (double)header->plain_bytes;
    return stated == (double)bytes ||
           FAIL(error, "it is %s: it has %zu bytes, and should have %s%.0f",
                stated > (double)bytes ? "cut short or altered" : "altered", bytes,
                bytes < sizeof *header ? "at least " : "", stated);
}

// A file that is none of ours is refused by its first bytes, however large it is.
static bool read_header(const char *path, struct header *header, struct error *error) {
    struct stat status = {0};
    FILE *stream = fopen(path, "rbe");
    const bool is_read = stream && fstat(fileno(stream), &status) == 0 &&
                         (fread(header, 1, sizeof *header, stream) || !ferror(stream));
    if (!is_read)
        error_set(error, "cannot read %s: %s", path, strerror(errno));
    if (stream)
        fclose(stream);
    return is_read &&
           (check_header(header, (size_t)status.st_size, error) || FAIL_IN(error, "%s", path));
}

static bool check_sum(struct span whole, struct error *error) {
    uint64_t crc = 0;
    memcpy(&crc, whole.data + whole.bytes - sizeof crc, sizeof crc);
    return crc == packed_file_checksum(0, (struct span){whole.data, whole.bytes - sizeof crc}) ||
           FAIL(error, "it is altered: its checksum does not match");
}

static bool read_fields(struct header *header, struct packed_file *file, struct error *error) {
    header->dtype[sizeof header->dtype - 1] = header->build[sizeof header->build - 1] =
        header->layout[sizeof header->layout - 1] = '\0';
    text_copy(file->build, sizeof file->build, header->build);
    text_copy(file->layout, sizeof file->layout, header->layout);
    bool ok = header->version == VERSION && header->rank <= HEADER_RANK &&
              dtype_parse(header->dtype, &file->dtype, error);
    for (uint64_t axis = 0; ok && axis < header->rank; axis++) {
        ok = header->dims[axis] <= MAX_ELEMENTS;
        shape_append(&file->shape, ok ? (int64_t)header->dims[axis] : 0);
    }
    return (ok && shape_is_addressable(&file->shape) &&
            layout_dense(file->dtype, &file->shape).bytes == header->plain_bytes) ||
           FAIL(error, "its header does not describe its contents");
}

bool packed_file_read(const char *path, struct packed_file *file, struct error *error) {
    struct header header = {0};
    *file = (struct packed_file){0};
    if (!file_can_be_reread(path, error) || !read_header(path, &header, error) ||
        !file_read(path, (size_t)(memory_available() / 4), &file->contents, error))
        return false;
    const unsigned char *data = (const unsigned char *)text_string(&file->contents);
    if (!check_header(&header, file->contents.length, error) ||
        !check_sum((struct span){data, file->contents.length}, error) ||
        !read_fields(&header, file, error))
        return FAIL_IN(error, "%s", path);
    file->descriptor = (struct span){data + sizeof header, header.descriptor_bytes};
    file->packed =
        (struct span){file->descriptor.data + file->descriptor.bytes, header.packed_bytes};
    file->plain = (struct span){file->packed.data + file->packed.bytes, header.plain_bytes};
    return true;
}

void packed_file_free(struct packed_file *file) {
    text_free(&file->contents);
    *file = (struct packed_file){0};
}
