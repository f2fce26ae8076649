// Puts a program together: its head comment, helpers, tables and functions.
#pragma once

#include "export/export.h"
#include "export/subject.h"

bool program_write(const struct subject *subject, struct exported *exported, struct error *error);
