// The line of a logged call that dnnprobe cannot run.
#pragma once

#include "base/text.h"
#include "log/record.h"
#include "log/tensors.h"

// Adds a canonical line that is always skipped. For a driver that only benchdnn has, it names the
// call's direction, types, layouts and sizes in that driver's terms, without its attributes.
void unsupported_call_print(struct text *line, const struct log_record *record,
                            const struct logged_tensors *tensors);

// The same for a call of which only the primitive is known.
void unsupported_call_print_unknown(struct text *line, const char *primitive);
