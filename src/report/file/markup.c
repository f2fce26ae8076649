#include "report/file/markup.h"

#include "base/text.h"

void markup_write(FILE *stream, const char *text, bool keeps_lines) {
    for (const char *at = text; *at; at++) {
        const unsigned char letter = (unsigned char)*at;
        if (letter == '&' || letter == '<' || letter == '>' || letter == '"') {
            fputs(letter == '&'   ? "&amp;"
                  : letter == '<' ? "&lt;"
                  : letter == '>' ? "&gt;"
                                  : "&quot;",
                  stream);
        } else if (letter == '\t' || letter == '\r' || (letter == '\n' && !keeps_lines)) {
            fprintf(stream, "&#%d;", letter);
        } else if (letter < 0x20 && letter != '\n') {
            fprintf(stream, "\\x%02x", letter);
        } else if (text_starts_with(at, "\xEF\xBF\xBE") || text_starts_with(at, "\xEF\xBF\xBF")) {
            at += 2;
            fputs(*at == '\xBE' ? "\\ufffe" : "\\uffff", stream);
        } else {
            fputc(letter, stream);
        }
    }
}
