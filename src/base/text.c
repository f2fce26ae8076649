#include "base/text.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static void reserve(struct text *text, size_t extra) {
    if (text->data && text->length + extra < text->capacity)
        return;
    text->capacity = 2 * (text->length + extra) + 64;
    text->data = memory_resize(text->data, text->capacity, 1);
}

void text_add_bytes(struct text *text, const char *bytes, size_t count) {
    reserve(text, count);
    memcpy(text->data + text->length, bytes, count);
    text->length += count;
    text->data[text->length] = '\0';
}

void text_add(struct text *text, const char *string) {
    text_add_bytes(text, string, strlen(string));
}

void text_printf(struct text *text, const char *format, ...) {
    // Most pieces fit at the first try.
    for (size_t needed = 0;;) {
        reserve(text, needed);
        const size_t room = text->capacity - text->length;
        va_list arguments;
        va_start(arguments, format);
        const int length = vsnprintf(text->data + text->length, room, format, arguments);
        va_end(arguments);
        needed = length < 0 ? 0 : (size_t)length;
        if (needed < room) {
            text->length += needed;
            text->data[text->length] = '\0';
            return;
        }
    }
}

void text_clear(struct text *text) {
    text->length = 0;
    if (text->data)
        text->data[0] = '\0';
}

void text_free(struct text *text) {
    free(text->data);
    *text = (struct text){0};
}

const char *text_string(const struct text *text) {
    return text->data ? text->data : "";
}

bool text_copy(char *buffer, size_t size, const char *string) {
    // The rest is zeroed, so that equal values are equal byte for byte.
    const size_t length = strnlen(string, size - 1);
    memmove(buffer, string, length);
    const bool fits = string[length] == '\0';
    memset(buffer + length, 0, size - length);
    return fits;
}

void text_format(char *buffer, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(buffer, size, format, arguments);
    va_end(arguments);
}

void text_append(char *buffer, size_t size, const char *format, ...) {
    const size_t used = strlen(buffer);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(buffer + used, size - used, format, arguments);
    va_end(arguments);
}

bool text_starts_with(const char *string, const char *prefix) {
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *string, const char *suffix) {
    const size_t length = strlen(string);
    return length >= strlen(suffix) && strcmp(string + length - strlen(suffix), suffix) == 0;
}

void text_drop_escapes(char *string) {
    char *out = strchr(string, '\033');
    if (!out)
        return;
    for (const char *at = out; *at;) {
        if (at[0] != '\033' || (at[1] != '[' && at[1] != '(')) {
            *out++ = *at++;
            continue;
        }
        at += 2 + strspn(at + 2, "0123456789;:?");
        at += *at >= '@' && *at <= '~';
    }
    *out = '\0';
}

char *text_next_field(char **cursor, char separator) {
    const char separators[] = {separator, '\0'};
    return strsep(cursor, separators);
}

int text_utf8_length(const char *string) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)string;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xC0 || bytes[0] >= 0xF8)
        return 0;
    const int length = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
    uint32_t code = bytes[0] & (0x7FU >> length);
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < smallest[length] || code > 0x10FFFF || surrogate ? 0 : length;
}

void text_add_utf8(struct text *text, const char *string) {
    while (*string) {
        const int length = text_utf8_length(string);
        if (length)
            text_add_bytes(text, string, (size_t)length);
        else
            text_add(text, "\xEF\xBF\xBD");
        string += length ? length : 1;
    }
}

void text_add_visible(struct text *text, const char *string) {
    struct text valid = {0};
    text_add_utf8(&valid, string);
    text_add(text, "");
    for (const unsigned char *at = (const unsigned char *)text_string(&valid); *at; at++) {
        if (*at == '\n' || *at == '\r' || *at == '\t')
            text_add(text, *at == '\n' ? "\\n" : *at == '\r' ? "\\r" : "\\t");
        else if (*at < 0x20 || *at == 0x7F)
            text_printf(text, "\\x%02x", *at);
        else if (at[0] == 0xC2 && at[1] < 0xA0)
            text_printf(text, "\\x%02x", *++at);
        else
            text_add_bytes(text, (const char *)at, 1);
    }
    text_free(&valid);
}
