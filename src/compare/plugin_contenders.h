// The contenders of a case that has plug-ins: the library's first choice, each kernel of a plug-in
// that takes the case, and the scalar reference.
#pragma once

#include "compare/variant_list.h"

// Replaces the list's variants, which are still those of the input, with the contenders. Unless the
// case `runs`, no plug-in is asked for its kernels. False as for supervisor_run.
bool plugin_contenders_make(struct variant_list *list, bool runs, struct supervisor *supervisor,
                            struct error *error);
