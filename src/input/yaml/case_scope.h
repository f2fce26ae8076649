// The keys of a case, or of `defaults`.
#pragma once

#include "input/presets.h"
#include "input/yaml/case_expect.h"

enum case_key_id {
    CASE_NAME,
    CASE_LABELS,
    CASE_EXPECT,
    CASE_CALLS,
    CASE_OP,
    CASE_PROBLEMS,
    CASE_PROBLEM,
    CASE_ARGS,
    CASE_BATCH,
    CASE_GRAPH_FILE,
    CASE_INCLUDE,
    CASE_KEY_COUNT
};

// The keys that are not options.
extern const struct case_key case_keys[CASE_KEY_COUNT];

// Whether a key is one of those above, or an option.
bool case_scope_knows(const char *key);

// Whether a case file may have the option as a key.
bool case_scope_takes(enum option_id id, bool in_defaults);

// What holds at one point of a case file. Release it with case_scope_free.
struct case_scope {
    struct presets options;
    struct annotation annotation;
    struct words ops, problems;
    bool is_broken; // a key had an error, so errors in its cases would mislead
};

// Lays a map's keys over the scope. Errors go to the suite.
void case_scope_apply(struct case_scope *scope, const struct node *map, bool is_defaults,
                      struct suite *suite);

struct case_scope case_scope_copy(const struct case_scope *scope, struct suite *suite);
void case_scope_free(struct case_scope *scope);
