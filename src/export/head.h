// The comment at the top of a program: the case, what went wrong, and how to build it.
#pragma once

#include "export/draft.h"
#include "export/subject.h"

// `code` is the rest of the program.
void head_add(struct text *text, const struct subject *subject, const struct draft *draft,
              const char *code);
