#include "report/console/terminal.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <wchar.h>

#include "base/number.h"

int terminal_width(FILE *stream) {
    const char *stated = getenv("COLUMNS");
    int64_t columns = 0;
    struct error ignored;
    struct winsize size;
    if (stated && number_parse_integer(stated, 20, 10000, &columns, &ignored))
        return (int)columns;
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col >= 20 ? size.ws_col : 120;
}

// Where the locale does not know a character, it counts as one column.
static int character_columns(const char *text, size_t *length) {
    *length = (size_t)number_max(text_utf8_length(text), 1);
    wchar_t character = 0;
    mbstate_t state = {0};
    const int columns =
        mbrtowc(&character, text, *length, &state) == *length ? wcwidth(character) : 1;
    return columns < 0 ? 1 : columns;
}

int terminal_columns(const char *text) {
    int columns = 0;
    for (size_t length = 0; *text; text += length)
        columns += character_columns(text, &length);
    return columns;
}

size_t terminal_fit(const char *text, int columns) {
    size_t used = 0;
    for (size_t length = 0; text[used]; used += length) {
        columns -= character_columns(text + used, &length);
        if (columns < 0)
            break;
    }
    return used;
}

// A word that is longer than a whole line is left whole, so that it can be copied.
static void wrap_line(struct text *text, char *line, int column, int hang, int width) {
    const int indent = (int)strspn(line, " ");
    text_printf(text, "%*s", indent, "");
    column += indent;
    bool fresh = true;
    for (char *cursor = line + indent; cursor; fresh = false) {
        const char *word = text_next_field(&cursor, ' ');
        const int columns = terminal_columns(word);
        if (!fresh && column + 1 + columns > width) {
            text_printf(text, "\n%*s", hang, "");
            column = hang;
        } else if (!fresh) {
            text_add(text, " ");
            column++;
        }
        text_add(text, word);
        column += columns;
    }
    text_add(text, "\n");
}

void terminal_wrap(struct text *text, const char *paragraphs, int column, int hang, int width) {
    struct text copy = {0};
    text_add(&copy, paragraphs);
    for (char *cursor = copy.data; cursor && *cursor; column = 0)
        wrap_line(text, text_next_field(&cursor, '\n'), column, hang, width);
    text_free(&copy);
}

void terminal_move_wrapped(struct text *text, struct text *line, int hang, int width) {
    struct text visible = {0};
    text_add_visible(&visible, text_string(line));
    terminal_wrap(text, visible.data, 0, hang, width);
    text_free(&visible);
    text_free(line);
}
