// Files that are taken for case files, since JSON is YAML too: results, and graphs.
#pragma once

#include "input/yaml/yaml_tree.h"

// Both are true if it is such a file. The run is then refused with one error, which says what takes
// the file. The first knows results as dnnprobe writes them, however large they are.
bool other_files_reject_path(const char *path, struct suite *suite);
bool other_files_reject_document(const struct node *document, struct suite *suite);
