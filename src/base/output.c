#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/stream.h"

struct descriptor_path {
    char text[40];
};

static struct descriptor_path path_of(int descriptor) {
    struct descriptor_path path;
    text_format(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

// A file without a name goes with its process, however that ends. NULL if the system has none.
static FILE *open_unnamed(const char *path) {
    struct text folder = {0};
    file_find_beside(path, ".", &folder);
    const int descriptor = open(folder.data, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    text_free(&folder);
    if (descriptor < 0)
        return NULL;
    FILE *stream = access(path_of(descriptor).text, F_OK) == 0 ? fdopen(descriptor, "w") : NULL;
    if (!stream)
        close(descriptor);
    return stream;
}

static FILE *open_temporary(struct output_file *file) {
    struct text name = {0};
    text_printf(&name, "%s.%ld.tmp", file->path, (long)getpid());
    file->temporary = name.data;
    // A name that is too long has to show now, and not once the work is done.
    if (unlink(name.data) != 0 && errno != ENOENT)
        return NULL;
    FILE *stream = open_unnamed(file->path);
    file->is_unnamed = stream;
    return stream ? stream : fopen(name.data, "wxe");
}

void output_copy_mode(struct output_file *file, const char *model) {
    struct stat status;
    const int descriptor = fileno(file->stream);
    if (stat(model, &status) != 0)
        return;
    // Only root may give a file away, but any member of a group may give it to that group.
    const bool keeps_group = fchown(descriptor, status.st_uid, status.st_gid) == 0 ||
                             fchown(descriptor, (uid_t)-1, status.st_gid) == 0;
    const mode_t others = status.st_mode & S_IRWXO;
    const mode_t group = keeps_group ? status.st_mode & S_IRWXG : others << 3;
    fchmod(descriptor, (status.st_mode & S_IRWXU) | group | others);
}

static FILE *open_replacement(struct output_file *file) {
    if (file_is_folder(file->path)) {
        errno = EISDIR;
        return NULL;
    }
    file->stream = open_temporary(file);
    if (file->stream)
        output_copy_mode(file, file->path);
    return file->stream;
}

bool output_begin(struct output_file *file, const char *path, struct error *error) {
    const bool is_stream = stream_is_named(path);
    // Renaming over a symbolic link would replace the link, not the file that it names.
    *file = (struct output_file){.path = is_stream ? NULL : realpath(path, NULL)};
    if (!file->path)
        file->path = memory_copy_string(path);
    file->stream = is_stream ? stream_open(path) : open_replacement(file);
    if (file->stream)
        return true;
    const int cause = errno;
    error_set(error, "cannot write %s: %s", path,
              cause == ENXIO && stream_needs_reader(path) ? "no process reads this pipe"
                                                          : strerror(cause));
    output_discard(file);
    errno = cause;
    return false;
}

bool output_can_be_written(const char *path, struct error *error) {
    // Opening a pipe and closing it again would end its reader.
    if (stream_needs_reader(path))
        return access(path, W_OK) == 0 || FAIL(error, "cannot write %s: %s", path, strerror(errno));
    struct output_file file;
    if (!output_begin(&file, path, error))
        return false;
    output_discard(&file);
    return true;
}

int output_flush(FILE *stream) {
    if (fflush(stream) != 0)
        return errno;
    if (!ferror(stream))
        return 0;
    // A stream does not keep the cause of an earlier failure, but another write meets it again.
    return write(fileno(stream), "\n", 1) < 0 ? errno : EIO;
}

bool output_commit(struct output_file *file, struct error *error) {
    int cause = output_flush(file->stream);
    if (!cause && file->is_unnamed &&
        linkat(AT_FDCWD, path_of(fileno(file->stream)).text, AT_FDCWD, file->temporary,
               AT_SYMLINK_FOLLOW) != 0)
        cause = errno;
    if (fclose(file->stream) != 0 && !cause)
        cause = errno;
    file->stream = NULL;
    if (!cause && file->temporary && rename(file->temporary, file->path) != 0)
        cause = errno;
    if (cause)
        error_set(error, "cannot write %s: %s", file->path, strerror(cause));
    output_discard(file);
    return !cause;
}

void output_discard(struct output_file *file) {
    if (file->stream)
        fclose(file->stream);
    if (file->temporary)
        unlink(file->temporary);
    free(file->temporary);
    free(file->path);
    *file = (struct output_file){0};
}

FILE *output_open_scratch(void) {
    const char *folder = getenv("TMPDIR");
    int descriptor = open(folder ? folder : "/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (descriptor < 0)
        descriptor = memfd_create("dnnprobe-scratch", MFD_CLOEXEC);
    return descriptor < 0 ? NULL : fdopen(descriptor, "w+");
}

bool output_make_folder(const char *path, struct error *error) {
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
