// Cuts helper code down to what a program uses. The code has blocks, which may nest:
//
//     //[ fill !is_graph
//     ...
//     //]
//
// A block stays if any of its words holds. A word holds if the program, or a block that stays, has
// it as an identifier. With '!' it holds if the program itself does not.
#pragma once

#include "base/text.h"

// Adds the lines of `helpers` that stay. `program` is the code that uses them, and any words that
// say what it needs.
void excerpt_add(struct text *text, const char *helpers, const char *program);
