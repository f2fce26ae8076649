// Pasted text in the words that a shell would make of it. Nothing is expanded or run.
#pragma once

#include "base/words.h"

// An empty word stands wherever a shell would end a command: at a line's end, ';', '&' or '|'. Its
// `line` is 1 for a line's end, and 0 otherwise. Comments and redirections are left out. What a web
// page or a terminal does to text, such as curled quotes and colours, is undone.
void shell_words_split(const char *text, struct words *words);
