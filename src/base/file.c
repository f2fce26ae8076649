#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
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
