// A logged call as a case.
#pragma once

#include "log/translation.h"

// Fails if the record is not one that the library could have printed.
bool call_translate(const struct log_record *record, struct logged_call *call, struct error *error);
