// The parts of an exported program that only a case on the Graph API has.
#pragma once

#include "backend/onednn/export/transcript.h"
#include "backend/source.h"

// Declares the graph's tensors, and says which of them each argument is.
void graph_source_declare(const struct transcript *transcript, const struct problem *problem,
                          const struct signature *signature, struct source *source);

// Adds the statements that compile the partitions.
void graph_source_compile(const struct problem *problem, struct source *source);
