// What a shared library's file says that the dynamic loader does not tell. A file that is no ELF
// object reads as an empty one.
#pragma once

#include <stdint.h>

#include "base/words.h"

// False if the file is an ELF object for another processor than this program's.
bool object_file_fits_processor(const char *path);

// Whether the file ends before a part that the loader maps, which would crash on it.
bool object_file_is_truncated(const char *path);

// Adds the names of the libraries that it needs, and the folders in which it has them sought, with
// ':' between.
void object_file_read_needs(const char *path, struct words *names, struct text *run_path);

// Whether it uses a symbol that another library must define.
bool object_file_imports(const char *path, const char *name);

bool object_file_has_bytes(const char *path, const char *string);

// The functions of a symbol table, which also has those that are not exported.
struct symbol_table {
    bool is_stripped;
    int count;
    struct function_symbol {
        char name[80];
        uintptr_t offset; // from the address at which the file is loaded
        bool is_hidden;
    } * at; // to be freed
};

// Reads the functions whose names start with `prefix`.
struct symbol_table object_file_read_functions(const char *path, const char *prefix);

// NULL if there is none.
const struct function_symbol *object_file_find_function(const struct symbol_table *table,
                                                        const char *name);
