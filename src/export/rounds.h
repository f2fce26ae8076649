// The rounds of a program: the execution that fails, and those that must come before or beside it.
#pragma once

#include "export/draft.h"
#include "export/subject.h"

// Adds their functions and tables to the draft, and the statements that call them, one a line.
bool rounds_add(struct draft *draft, const struct subject *subject, struct text *calls,
                struct error *error);
