// YAML case files and folders of them: their documents, defaults and includes.
#pragma once

#include "input/yaml/case_scope.h"

enum { CASE_FILE_VERSION = 1 };

enum file_key { FILE_VERSION, FILE_INCLUDE, FILE_DEFAULTS, FILE_CASES, FILE_KEY_COUNT };
extern const struct case_key case_file_keys[FILE_KEY_COUNT];

// Adds the cases of a file or a folder, and every error in them, to the suite.
void case_file_read(const char *path, const struct presets *fallbacks,
                    const struct presets *overrides, struct suite *suite);
