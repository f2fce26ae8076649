#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"

bool file_read(const char *path, size_t limit, struct text *contents, struct error *error) {
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return FAIL(error, "cannot read %s: %s", path, strerror(errno));
    char block[65536];
    size_t count = 0;
    while (contents->length <= limit && (count = fread(block, 1, sizeof block, stream)) > 0)
        text_add_bytes(contents, block, count);
    const int cause = ferror(stream) ? errno : 0;
    fclose(stream);
    if (cause)
        return FAIL(error, "cannot read %s: %s", path, strerror(cause));
    if (contents->length > limit)
        return FAIL(error, "%s is larger than the limit of %s", path,
                    number_size_text((double)limit).text);
    return true;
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
    if (!file_read(path, limit, contents, error))
        return false;
    const char *text = text_string(contents);
    if ((text_starts_with(text, "\xFF\xFE") || text_starts_with(text, "\xFE\xFF")) &&
        !convert_utf16(contents, error))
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

static FILE *open_temporary(struct output_file *file) {
    struct text name = {0};
    text_printf(&name, "%s.%ld.tmp", file->path, (long)getpid());
    unlink(name.data);
    FILE *stream = fopen(name.data, "wxe");
    file->temporary = name.data;
    return stream;
}

bool file_begin(struct output_file *file, const char *path, struct error *error) {
    *file = (struct output_file){0};
    if (strcmp(path, "-") == 0)
        return FAIL(error, "cannot write to -: standard output holds the report, so name a file");
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    // Renaming over a symbolic link would replace the link, not the file that it names.
    file->path = exists && S_ISREG(status.st_mode) ? realpath(path, NULL) : NULL;
    if (!file->path)
        file->path = memory_copy_string(path);
    file->stream = exists && !S_ISREG(status.st_mode) ? fopen(path, "we") : open_temporary(file);
    if (file->stream)
        return true;
    error_set(error, "cannot write %s: %s", path, strerror(errno));
    file_discard(file);
    return false;
}

bool file_can_be_written(const char *path, struct error *error) {
    struct stat status;
    // Opening a pipe and closing it again would end its reader.
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
        return access(path, W_OK) == 0 || FAIL(error, "cannot write %s: %s", path, strerror(errno));
    struct output_file file;
    if (!file_begin(&file, path, error))
        return false;
    file_discard(&file);
    return true;
}

bool file_commit(struct output_file *file, struct error *error) {
    errno = 0;
    bool written = fflush(file->stream) == 0 && !ferror(file->stream);
    written = fclose(file->stream) == 0 && written;
    file->stream = NULL;
    if (written && file->temporary)
        written = rename(file->temporary, file->path) == 0;
    if (!written)
        error_set(error, "cannot write %s: %s", file->path, strerror(errno ? errno : EIO));
    file_discard(file);
    return written;
}

void file_discard(struct output_file *file) {
    if (file->stream)
        fclose(file->stream);
    if (file->temporary)
        unlink(file->temporary);
    free(file->temporary);
    free(file->path);
    *file = (struct output_file){0};
}

FILE *file_open_scratch(void) {
    const char *folder = getenv("TMPDIR");
    int descriptor = open(folder ? folder : "/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (descriptor < 0)
        descriptor = memfd_create("dnnprobe-scratch", MFD_CLOEXEC);
    return descriptor < 0 ? NULL : fdopen(descriptor, "w+");
}

bool file_make_folder(const char *path, struct error *error) {
    struct text inside = {0};
    text_printf(&inside, "%s/.", path);
    int cause = 0;
    for (char *slash = strchr(inside.data + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        cause = mkdir(inside.data, 0777) == 0 || errno == EEXIST ? 0 : errno;
        *slash = '/';
    }
    if (!cause && access(inside.data, W_OK) != 0)
        cause = errno;
    text_free(&inside);
    return !cause || FAIL(error, "cannot write to the folder %s: %s", path, strerror(cause));
}
