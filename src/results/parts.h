// The files of a merge: which are shards of one run, and what is missing from them.
#pragma once

#include "results/stored.h"

struct part {
    const char *path;
    struct stored_file file;
    int first, end; // its entries
    int group;      // the first part of the same sharded run
    bool recurs;    // its list of cases was run in the same shards on several dates
    int place;      // among the files as they were given
    double start;   // of its run, by which the latest is put first
};

// Sets each part's `group` and `recurs`. A file or a shard that is there twice is an error.
bool parts_group(struct part *parts, int count, struct error *error);

// Adds a sentence for each missing shard, and for each run that has not reached its end.
void parts_find_gaps(const struct part *parts, int count, struct words *gaps);
