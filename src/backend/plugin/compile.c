#include "backend/plugin/compile.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/plugin/locate.h"
#include "base/file.h"
#include "base/lookup.h"

// The header travels inside the program, so that a source compiles wherever dnnprobe runs.
static const unsigned char header[] = {
#include "plugin.h.inc"
};

// Shell commands, since the variables may hold several words. $1 is the source, and $2 the folder.
#define FILES " -shared -I\"$2\" -o \"$2/plugin.so\" \"$1\" "
#define LIBRARIES " $LDFLAGS $LDLIBS -lm >&2 </dev/null"
#define NATIVE "-O3 -march=native -fopenmp -g -Wall"
#define C_COMMAND "${CC:-cc} -fPIC" FILES "${CFLAGS:-" NATIVE "}" LIBRARIES
#define CXX_COMMAND "${CXX:-c++} -fPIC" FILES "${CXXFLAGS:-" NATIVE "}" LIBRARIES
#define CUDA_COMMAND                                                                               \
    "${NVCC:-nvcc} -Xcompiler -fPIC" FILES "${NVCCFLAGS:--O3 -arch=native}" LIBRARIES

static const struct {
    const char *suffix, *command;
} languages[] = {
    {".c", C_COMMAND},     {".cc", CXX_COMMAND},  {".cpp", CXX_COMMAND},
    {".cxx", CXX_COMMAND}, {".cu", CUDA_COMMAND},
};

static bool write_header(const char *folder) {
    char path[PATH_SIZE + 32];
    text_format(path, sizeof path, "%s/dnnprobe", folder);
    if (mkdir(path, 0700) != 0)
        return false;
    text_append(path, sizeof path, "/plugin.h");
    FILE *file = fopen(path, "we");
    const bool is_written = file && fputs((const char *)header, file) >= 0;
    return file && fclose(file) == 0 && is_written;
}

static bool run_compiler(const char *command, const char *source, const char *folder,
                         struct error *error) {
    const char *arguments[] = {"sh", "-c", command, "sh", source, folder, NULL};
    pid_t child = 0;
    int status = 0;
    const int cause = posix_spawn(&child, "/bin/sh", NULL, NULL, (char *const *)arguments, environ);
    if (cause)
        return FAIL(error, "cannot start the compiler: %s", strerror(cause));
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return status == 0 || FAIL(error, "the plug-in %s does not compile", source);
}

// A file in memory outlives the folder, and can be loaded where that forbids execution.
static bool keep_in_memory(const char *folder, int *descriptor, struct error *error) {
    char path[PATH_SIZE + 32];
    struct text library = {0};
    text_format(path, sizeof path, "%s/plugin.so", folder);
    bool ok = file_read(path, INT32_MAX, &library, error) ||
              FAIL_IN(error, "the compiler has left no library");
    if (ok) {
        *descriptor = memfd_create("plugin.so", MFD_CLOEXEC);
        ok = write(*descriptor, library.data, library.length) == (ssize_t)library.length ||
             FAIL(error, "cannot keep the compiled plug-in: %s", strerror(errno));
    }
    text_free(&library);
    return ok;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind,
                        UNUSED struct FTW *walk) {
    return remove(path);
}

static bool compile(const char *command, const char *source, int *descriptor, struct error *error) {
    const char *temporary = getenv("TMPDIR");
    char folder[PATH_SIZE];
    text_format(folder, sizeof folder, "%s/dnnprobe-XXXXXX",
                temporary && *temporary ? temporary : "/tmp");
    const bool has_folder = mkdtemp(folder) != NULL;
    const bool ok = ((has_folder && write_header(folder)) ||
                     FAIL(error, "cannot compile in %s: %s", folder, strerror(errno))) &&
                    run_compiler(command, source, folder, error) &&
                    keep_in_memory(folder, descriptor, error);
    if (has_folder)
        nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    return ok;
}

bool plugin_compile(struct environment *environment, struct error *error) {
    static struct lookup compiled; // for each source, its library's descriptor plus one
    struct plugin_file file;
    if (!plugin_locate(environment->plugin, &file, error))
        return false;
    // The path stays when an editor replaces the file during the run.
    char real_path[PATH_MAX];
    const char *identity = realpath(file.path, real_path) ? real_path : file.path;
    for (int i = 0; i < COUNT_OF(languages); i++) {
        if (!text_ends_with(file.path, languages[i].suffix))
            continue;
        int descriptor = lookup_get(&compiled, identity) - 1;
        if (descriptor < 0 && !compile(languages[i].command, file.path, &descriptor, error))
            return false;
        *lookup_at(&compiled, identity) = descriptor + 1;
        text_format(environment->compiled_plugin, sizeof environment->compiled_plugin,
                    "/proc/%ld/fd/%d", (long)getpid(), descriptor);
    }
    return true;
}
