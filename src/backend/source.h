// A case as C source for oneDNN's public API. A worker records the calls with which the back end
// describes the case, and the supervisor turns that transcript into the parts of a program.
#pragma once

#include "backend/backend.h"
#include "base/words.h"

// For a worker. From here on, each call that describes a problem goes to the file before it is
// made, so that a crash loses nothing.
bool source_start_recording(struct device *device, const char *path, struct error *error);

// For a worker: ends the transcript with the plan's arguments.
void source_finish_recording(struct plan *plan, const struct problem *problem);

// How the program passes one tensor. All members but the last are C expressions.
struct source_argument {
    char id[96];         // empty if the kernel is not given this tensor
    char descriptor[64]; // of the kernel's layout
    char outer[64];      // if set, the values are in this layout, and a reorder lies between
    char packed[64];     // if set, that reorder goes through this layout
    bool is_host_scalar;
};

// Zero-initialise it, and release it with source_free.
struct source {
    struct text handles;               // declarations at file scope
    struct text creation;              // the statements that create the kernel
    bool can_execute;                  // the library accepted the case; if not, the rest is empty
    struct source_argument *arguments; // by place in the signature
    struct source_argument scratchpad, workspace;
    struct text unread_id; // if set, the library demands this argument, and never reads it
    char forward_pass[64]; // if set, the primitive descriptor that writes the workspace first
};

// Reads a transcript, and spoils it. With a `prefix`, the source only describes the arguments, for
// the kernel that another source creates, and its variables start with that.
bool source_read(char *transcript, const struct problem *problem, const struct signature *signature,
                 const char *prefix, struct source *source, struct error *error);
void source_free(struct source *source);

// Adds the library's includes, the function create(), and the helper functions that a program
// chooses from. export/excerpt.h has their format.
void source_add_code(struct text *text, const struct source *source, const struct problem *problem,
                     const struct device_info *device);

// Whether the program must give the library a pool of threads. The helpers' word for that is
// has_pool.
bool source_has_pool(const struct device_info *device);

// Adds that pool, which is C++.
void source_add_pool(struct text *text);

// Whether the helper set_threads reaches the library.
bool source_can_set_threads(const struct device_info *device);

// Adds the library's name for a type.
void source_add_type(struct text *text, enum dtype dtype);

// Adds the compiler's arguments that find the library's headers, and link to it.
void source_add_build_words(struct words *words, const struct device_info *device);
