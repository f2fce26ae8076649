// The two kinds of memory in a oneDNN that is built for SYCL. With any other build these abort.
#pragma once

#include <oneapi/dnnl/dnnl.h>

dnnl_status_t sycl_create_buffer(dnnl_memory_t *memory, const_dnnl_memory_desc_t descriptor,
                                 dnnl_engine_t engine);

// Asks oneDNN for the memory's kind, and adds the line "usm" or "buffer" to the file that
// DNNPROBE_TEST_MEMORY_LOG names, if it names one.
void sycl_log_kind(const_dnnl_memory_t memory);
