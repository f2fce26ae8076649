#include "base/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

// A process has one standard output.
static int reserved = -1;
static const char *reserved_path;

// The descriptor that is open on the file that `path` names, or -1. Opening /dev/stdout anew would
// lose the shell's offset and its O_APPEND, and fails for a socket.
static int find_descriptor(const char *path) {
    if (strcmp(path, STREAM_STANDARD_OUTPUT) == 0 ||
        (reserved_path && strcmp(path, reserved_path) == 0))
        return reserved;
    const char *slash = strrchr(path, '/');
    const bool is_numbered =
        text_starts_with(path, "/dev/fd/") || text_starts_with(path, "/proc/self/fd/");
    const int candidates[] = {is_numbered ? (int)strtol(slash + 1, NULL, 10) : -1, STDOUT_FILENO,
                              STDERR_FILENO};
    struct stat named;
    struct stat opened;
    for (int i = 0; i < COUNT_OF(candidates); i++) {
        if (candidates[i] >= 0 && stat(path, &named) == 0 && fstat(candidates[i], &opened) == 0 &&
            named.st_dev == opened.st_dev && named.st_ino == opened.st_ino &&
            !S_ISCHR(named.st_mode))
            return candidates[i];
    }
    return -1;
}

static bool is_new_standard_output(const char *path) {
    struct stat status;
    return find_descriptor(path) == STDOUT_FILENO && fstat(STDOUT_FILENO, &status) == 0 &&
           S_ISREG(status.st_mode) && !status.st_size &&
           !(fcntl(STDOUT_FILENO, F_GETFL) & O_APPEND);
}

void stream_reserve_if_standard_output(const char *path) {
    fflush(stdout);
    if (reserved >= 0 ||
        (strcmp(path, STREAM_STANDARD_OUTPUT) != 0 && !is_new_standard_output(path)))
        return;
    reserved = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    reserved_path = memory_copy_string(path);
    dup2(STDERR_FILENO, STDOUT_FILENO);
}

bool stream_is_named(const char *path) {
    return strcmp(path, STREAM_STANDARD_OUTPUT) == 0 || file_is_stream(path) ||
           find_descriptor(path) >= 0;
}

bool stream_needs_reader(const char *path) {
    struct stat status;
    return find_descriptor(path) < 0 && stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

static int duplicate(int descriptor) {
    // Descriptors that close on exec were not inherited: they are this process's own files.
    const bool is_own = descriptor != reserved && fcntl(descriptor, F_GETFD) & FD_CLOEXEC;
    if (is_own || (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY) {
        errno = EBADF;
        return -1;
    }
    fflush(stdout);
    return fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
}

static int open_without_waiting(const char *path) {
    const int descriptor = open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (descriptor >= 0)
        fcntl(descriptor, F_SETFL, 0);
    return descriptor;
}

FILE *stream_open(const char *path) {
    const int given = find_descriptor(path);
    const int descriptor = given >= 0 ? duplicate(given) : open_without_waiting(path);
    return descriptor < 0 ? NULL : fdopen(descriptor, "w");
}
