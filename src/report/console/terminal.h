// Text for a terminal: its width, and lines that fit it.
#pragma once

#include <stdio.h>

#include "base/text.h"

// COLUMNS if that is set, else the terminal's width, else 120.
int terminal_width(FILE *stream);

// The columns that UTF-8 text takes.
int terminal_columns(const char *text);

// How many bytes of `text` fit in `columns`, in whole characters.
size_t terminal_fit(const char *text, int columns);

// Adds each line of `paragraphs`, broken at spaces to fit `width`. What is carried over is
// indented by `hang`. The cursor is at `column` to begin with.
void terminal_wrap(struct text *text, const char *paragraphs, int column, int hang, int width);

// The same for one line, which it frees. Control characters are spelled out.
void terminal_move_wrapped(struct text *text, struct text *line, int hang, int width);
