// The process in which the library under test runs.
#pragma once

#include <stdbool.h>

// Serves cases until the supervisor hangs up. False if this process was not started by one.
bool worker_serve(void);
