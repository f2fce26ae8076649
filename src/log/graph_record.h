// The verbose messages of oneDNN Graph: a partition, or one of its steps that is no primitive.
#pragma once

#include "log/record.h"

// Cuts the message up in place, from its operation on.
void graph_record_read(char *cursor, const struct log_header *header, struct log_record *record);
