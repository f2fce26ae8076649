// Several stored results as one.
#pragma once

#include "results/document.h"
#include "results/history.h"

// Adds the files' cases to an open document. Shards go back into the order of their whole run.
// What is missing from a set of shards is added to `gaps`, and makes the document partial. A file
// or a shard that is given twice is an error. A case that was run on several dates becomes one
// entry, after `judge` has seen each of its earlier runs.
bool merge_files(const struct words *paths, struct document *document, struct words *gaps,
                 struct history_judge judge, struct error *error);
