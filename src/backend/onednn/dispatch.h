// oneDNN's dispatch messages, which it prints to standard output under ONEDNN_VERBOSE=dispatch.
#pragma once

#include "backend/onednn/device.h"

// Turns the messages on, and diverts standard output. It must come before the library is loaded.
void dispatch_start(struct device *device);

void dispatch_take_declines(struct device *device, struct declines *declines);
