#include "log/scanner.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

// LONGEST_MARK is room for the longest library's name with the suffix.
enum { BUFFER_SIZE = 4 * LONGEST_MESSAGE, LONGEST_MARK = 32 };

static const char suffix[] = "_verbose,";
static const char *const libraries[] = {"onednn", "dnnl", "mkldnn", "onednn_graph"};

struct scanner {
    bool (*visit)(struct log_message *message, void *context, struct error *error);
    void *context;
    struct error *error;
    int64_t line;
    const char *next_line; // NULL until the end of this one has been read
};

// The offset at which the first message starts, or -1.
static ptrdiff_t find_mark(const char *text, const char **library) {
    for (const char *at = strstr(text, suffix); at; at = strstr(at + 1, suffix)) {
        for (int i = 0; i < COUNT_OF(libraries); i++) {
            const ptrdiff_t length = (ptrdiff_t)strlen(libraries[i]);
            if (at - text >= length && memcmp(at - length, libraries[i], (size_t)length) == 0) {
                *library = libraries[i];
                return at - length - text;
            }
        }
    }
    return -1;
}

bool scanner_finds_message(const char *text) {
    return find_mark(text, &(const char *){NULL}) >= 0;
}

// Visits the messages of a line, or of the start of one. Returns what has to wait for the rest of
// the line, or NULL if the visitor has stopped.
static char *scan_piece(const struct scanner *scanner, char *piece, bool is_whole) {
    const char *library = "";
    text_drop_escapes(piece);
    for (ptrdiff_t offset = find_mark(piece, &library); offset >= 0;) {
        char *start = piece + offset;
        piece = start + strlen(library) + strlen(suffix);
        struct log_message message = {library, piece, scanner->line};
        offset = find_mark(piece, &library);
        const size_t room = offset < 0 ? strlen(piece) : (size_t)offset;
        // A progress bar goes on after a carriage return, on what is still the same line.
        const char *stop = memchr(piece, '\r', room);
        size_t length = stop ? (size_t)(stop - piece) : room;
        message.is_too_long = length > LONGEST_MESSAGE;
        if (offset < 0 && !stop && !is_whole && !message.is_too_long)
            return start;
        length = message.is_too_long ? LONGEST_MESSAGE : length;
        piece[length] = '\0';
        message.next_line = offset < 0 && scanner->next_line ? scanner->next_line
                            : stop                           ? ""
                                                             : NULL;
        if (!scanner->visit(&message, scanner->context, scanner->error))
            return NULL;
        piece += offset < 0 ? length + (length < room) : 0;
    }
    const size_t length = strlen(piece);
    return piece + (is_whole ? length : length > LONGEST_MARK ? length - LONGEST_MARK : 0);
}

// Messages are ASCII, so this is all that it takes to read them from UTF-16, which is what
// PowerShell redirects into. It also closes the holes that a rotated log has.
static size_t drop_zeros(char *bytes, size_t count) {
    if (count && !*bytes && memcmp(bytes, bytes + 1, count - 1) == 0)
        return 0;
    const char *first = memchr(bytes, '\0', count);
    size_t kept = first ? (size_t)(first - bytes) : count;
    for (size_t i = kept; i < count; i++) {
        bytes[kept] = bytes[i];
        kept += bytes[i] != '\0';
    }
    return kept;
}

// Returns the unfinished line at the end, or NULL if the visitor has stopped.
static char *scan_lines(struct scanner *scanner, char *text) {
    for (char *end = strchr(text, '\n'); end; end = strchr(text, '\n')) {
        *end = '\0';
        scanner->next_line = end + 1;
        if (!scan_piece(scanner, text, true))
            return NULL;
        scanner->line++;
        text = end + 1;
    }
    scanner->next_line = NULL;
    return text;
}

bool scanner_run(FILE *stream,
                 bool (*visit)(struct log_message *message, void *context, struct error *error),
                 void *context, struct error *error) {
    struct scanner scanner = {visit, context, error, 1};
    char *buffer = memory_new(BUFFER_SIZE + 1, 1);
    char *rest = buffer;
    for (size_t count = 1; rest && count;) {
        const size_t kept = strlen(rest);
        memmove(buffer, rest, kept);
        count = fread(buffer + kept, 1, BUFFER_SIZE - kept, stream);
        buffer[kept + drop_zeros(buffer + kept, count)] = '\0';
        if (ferror(stream)) {
            error_set(error, "%s", strerror(errno));
            rest = NULL;
            break;
        }
        rest = scan_lines(&scanner, buffer);
        if (rest && (!count || strlen(rest) > BUFFER_SIZE / 2))
            rest = scan_piece(&scanner, rest, !count);
    }
    const bool ok = rest;
    free(buffer);
    return ok;
}
