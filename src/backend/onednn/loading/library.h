// A shared library that holds oneDNN, which may keep its functions to itself, as PyTorch's does.
#pragma once

#include "backend/onednn/loading/object_file.h"

typedef void any_function(void);

struct loaded_library {
    void *handle;
    const char *path; // as the loader knows it
    char *base;       // the address that its symbols count from
    struct symbol_table functions;
    bool hides_onednn; // so the linker may have dropped the functions that it had no use for
};

// Opens the library that `path` names, for the life of the process; see locate.h.
bool library_open(const char *path, struct loaded_library *library, struct error *error);

// The same for a file, or for a name that the loader is to seek.
bool library_open_file(const char *file, struct loaded_library *library, struct error *error);

// One of oneDNN's functions, exported or not. NULL if there is none.
any_function *library_find(const struct loaded_library *library, const char *name);

// A function that the library or one of its dependencies exports, or NULL.
any_function *library_find_exported(const struct loaded_library *library, const char *name);

// The function that the library's own calls of `name` reach, or NULL if it makes none. The loader
// prefers one that this program had already to that of a dependency.
any_function *library_find_imported(const struct loaded_library *library, const char *name);

// The same two facts of a file that is not loaded.
struct symbol_table library_read_functions(const char *path);
bool library_hides_onednn(const struct symbol_table *functions);

// Says why a library has no dnnl_version. Always false.
bool library_explain_absence(const struct loaded_library *library, struct error *error);
