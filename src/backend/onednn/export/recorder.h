// Writes the transcript of a case in a worker. It has a line for each event, with tabs between the
// fields, and $N for the Nth handle that the library has made:
//
//     handle   N  KIND                      it is about to be made
//     call     N  CODE                      a call that makes or changes it
//     query    N  CODE                      an expression whose value it is
//     name     N  NAME                      the tensor that it describes
//     failed   N                            the latest call on it did not succeed
//     logical  ID CODE                      a tensor of a graph; the Kth is values[K] in the code
//     argument PLACE ID MD OUTER PACKED     see struct source_argument
//     ready    PD HINT HAS_WORKSPACE        the library has accepted the case
#pragma once

#include "backend/onednn/device.h"
#include "backend/onednn/export/calls.h"

// `name` is without dnnl_. The second returns the status that it is given.
void recorder_begin_call(const char *name, const struct parameter *parameters, int count);
dnnl_status_t recorder_end_call(const struct parameter *parameters, dnnl_status_t status);

void recorder_note_query(const_dnnl_primitive_desc_t primitive_desc, int argument,
                         const_dnnl_memory_desc_t descriptor);

// Says which tensor a descriptor is for. Does nothing unless a case is being recorded.
void recorder_name(const_dnnl_memory_desc_t descriptor, const char *name);

// The number of a handle, or 0 for NULL.
int recorder_number(const void *handle);

void recorder_write(const char *format, ...) PRINTF_LIKE(1);
