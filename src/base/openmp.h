// The OpenMP runtimes in this process. GNU's, LLVM's and Intel's can each serve dnnprobe's code.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Whose runtime serves dnnprobe: "GNU", "LLVM" or "Intel".
const char *openmp_vendor(void);

// The real path of that runtime.
void openmp_path(char *path, size_t size);

// Finds a runtime that a loaded library calls in place of dnnprobe's, and gives its real path.
bool openmp_find_second(char *path, size_t size);

// Under OMP_PROC_BIND, GNU's runtime binds the first thread to one place as it loads. Threads and
// processes that it does not start itself would stay there. This gives the caller all places.
void openmp_unbind_thread(void);
