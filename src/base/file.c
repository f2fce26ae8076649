#include "base/file.h"

#include <dlfcn.h>
#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"

// A file's size is known beforehand, but a pipe's only once it has been read into memory.
enum { LARGEST_PIPE = 128 * 1000 * 1000 };

static bool starts_as_utf16(const char *text) {
    return text_starts_with(text, "\xFF\xFE") || text_starts_with(text, "\xFE\xFF");
}

// Text is read only as far as a zero byte, which is enough to refuse it.
static bool read_blocks(FILE *stream, size_t limit, bool is_text, struct text *contents) {
    char block[65536];
    for (size_t count = 0; (count = fread(block, 1, sizeof block, stream)) > 0;) {
        text_add_bytes(contents, block, count);
        if (contents->length > limit ||
            (is_text && memchr(block, '\0', count) && !starts_as_utf16(contents->data)))
            break;
    }
    return !ferror(stream);
}

static bool read_whole(const char *path, size_t limit, bool is_text, struct text *contents,
                       struct error *error) {
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return FAIL(error, "cannot read %s: %s", path, strerror(errno));
    struct stat status = {0};
    const bool has_size = fstat(fileno(stream), &status) == 0 && S_ISREG(status.st_mode);
    const size_t most = has_size || limit < LARGEST_PIPE ? limit : LARGEST_PIPE;
    const bool is_too_large = has_size && (size_t)status.st_size > most;
    const int cause = is_too_large || read_blocks(stream, most, is_text, contents) ? 0 : errno;
    fclose(stream);
    if (cause)
        return FAIL(error, "cannot read %s: %s", path, strerror(cause));
    return (!is_too_large && contents->length <= most) ||
           FAIL(error, "%s is larger than the limit of %s%s", path,
                number_size_text((double)most).text,
                most < limit ? " for a pipe; save it to a file" : "");
}

bool file_read(const char *path, size_t limit, struct text *contents, struct error *error) {
    return read_whole(path, limit, false, contents, error);
}

bool file_is_stream(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

bool file_can_be_reread(const char *path, struct error *error) {
    return !file_is_stream(path) ||
           FAIL(error,
                "%s is a pipe or a device, but has to be read more than once; save it to "
                "a file",
                path);
}

static bool convert_utf16(struct text *contents, struct error *error) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return FAIL(error, "this system cannot convert UTF-16; save the file as UTF-8");
    struct text converted = {.capacity = 2 * contents->length + 1};
    converted.data = memory_new(converted.capacity, 1);
    char *in = contents->data;
    char *out = converted.data;
    size_t in_left = contents->length;
    size_t out_left = converted.capacity - 1;
    const bool ok = iconv(converter, &in, &in_left, &out, &out_left) != (size_t)-1;
    iconv_close(converter);
    converted.length = (size_t)(out - converted.data);
    text_free(contents);
    *contents = converted;
    return ok || FAIL(error, "it starts as UTF-16, but is cut or damaged");
}

bool file_read_text(const char *path, size_t limit, struct text *contents, struct error *error) {
    if (!read_whole(path, limit, true, contents, error))
        return false;
    if (starts_as_utf16(text_string(contents)) && !convert_utf16(contents, error))
        return FAIL_IN(error, "%s", path);
    if (text_starts_with(text_string(contents), "\xEF\xBB\xBF")) {
        contents->length -= 3;
        memmove(contents->data, contents->data + 3, contents->length + 1);
    }
    return strlen(text_string(contents)) == contents->length ||
           FAIL(error,
                "%s has zero bytes in it: it is not text, or is UTF-16 with no "
                "byte-order mark",
                path);
}

bool file_find_beside(const char *neighbour, const char *name, struct text *path) {
    const char *slash = strrchr(neighbour, '/');
    text_clear(path);
    if (slash && *name != '/')
        text_add_bytes(path, neighbour, (size_t)(slash + 1 - neighbour));
    text_add(path, name);
    return access(path->data, F_OK) == 0;
}

bool file_find_beside_program(const char *name, struct text *path) {
    char *self = realpath("/proc/self/exe", NULL);
    const bool found = self && file_find_beside(self, name, path);
    free(self);
    return found;
}

void file_find_library(const char *symbol, char *path, size_t size) {
    Dl_info owner;
    char *real =
        dladdr(dlsym(RTLD_DEFAULT, symbol), &owner) ? realpath(owner.dli_fname, NULL) : NULL;
    text_copy(path, size, real ? real : "");
    free(real);
}

bool file_is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

struct file_identity file_identify(const char *path) {
    struct file_identity identity = {""};
    struct stat status;
    struct text folder = {0};
    const char *slash = strrchr(path, '/');
    if (stat(path, &status) == 0)
        text_format(identity.text, sizeof identity.text, "%jx:%jx", (uintmax_t)status.st_dev,
                    (uintmax_t)status.st_ino);
    else if (file_find_beside(path, ".", &folder) && stat(folder.data, &status) == 0)
        text_format(identity.text, sizeof identity.text, "%jx:%jx/%s", (uintmax_t)status.st_dev,
                    (uintmax_t)status.st_ino, slash ? slash + 1 : path);
    else
        text_copy(identity.text, sizeof identity.text, path);
    text_free(&folder);
    return identity;
}

bool file_is_same(const char *path, const char *other) {
    return strcmp(file_identify(path).text, file_identify(other).text) == 0;
}

bool file_find_line(const char *path, const char *key, char *rest, size_t size) {
    FILE *stream = fopen(path, "re");
    if (!stream)
        return false;
    char line[1024];
    bool found = false;
    while (!found && fgets(line, sizeof line, stream))
        found = text_starts_with(line, key);
    fclose(stream);
    if (found) {
        line[strcspn(line, "\n")] = '\0';
        text_copy(rest, size, line + strlen(key));
    }
    return found;
}

double file_find_number(const char *path, const char *key, double otherwise) {
    char line[64];
    if (!file_find_line(path, key, line, sizeof line))
        return otherwise;
    char *end = NULL;
    const double number = strtod(line, &end);
    return end == line ? otherwise : number;
}
