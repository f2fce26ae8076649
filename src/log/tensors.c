#include "log/tensors.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static int mask_after(const char *text, const char *prefix) {
    return (int)(strtol(text + strlen(prefix), NULL, 10) & 0xFFF);
}

// Before 3.6, an underscore joined a name and a type, and both may have one of their own.
static char *split_name(char *joined) {
    char *at = strstr(joined, "_f8_") ? strstr(joined, "_f8_") : strstr(joined, "_f4_");
    at = at ? at : strrchr(joined, '_');
    if (at)
        *at++ = '\0';
    return at;
}

static void read_extras(char *cursor, struct logged_tensor *tensor) {
    while (cursor) {
        const char *field = text_next_field(&cursor, ':');
        if (*field == 'f')
            tensor->has_extras = field[1] && field[1] != '0';
        else if (text_starts_with(field, "s8m"))
            tensor->signed_mask = mask_after(field, "s8m");
        else if (text_starts_with(field, "zpm"))
            tensor->zero_point_mask = mask_after(field, "zpm");
    }
}

// NAME:TYPE:MARKS:KIND:TAG[:STRIDES]:fFLAGS[:EXTRA]...[_maskN]
static bool parse_tensor(char *cursor, struct logged_tensor *tensor) {
    char *mask = strstr(cursor, "_mask");
    *tensor = (struct logged_tensor){
        .encoding = "", .strides = "", .mask = mask ? mask_after(mask, "_mask") : -1};
    if (mask)
        *mask = '\0';
    char *name = text_next_field(&cursor, ':');
    if (!cursor)
        return false;
    tensor->name = name;
    const bool marks_follow = cursor[strspn(cursor, "apo0")] == ':';
    tensor->dtype = marks_follow ? split_name(name) : text_next_field(&cursor, ':');
    const char *marks = text_next_field(&cursor, ':');
    tensor->kind = text_next_field(&cursor, ':');
    if (!tensor->dtype || !cursor || marks[strspn(marks, "apo0")])
        return false;
    tensor->was_any = strchr(marks, 'a');
    tensor->has_offset = strpbrk(marks, "o0");
    const bool is_blocked = strcmp(tensor->kind, "blocked") == 0;
    tensor->tag = is_blocked ? text_next_field(&cursor, ':') : "";
    if (strcmp(tensor->kind, "sparse") == 0)
        tensor->encoding = text_next_field(&cursor, ':');
    if (!is_blocked)
        return true;
    if (!cursor)
        return false;
    tensor->may_be_any = *cursor == 'f';
    if (!tensor->may_be_any)
        tensor->strides = text_next_field(&cursor, ':');
    read_extras(cursor, tensor);
    return isalpha((unsigned char)*name) && *tensor->tag;
}

bool tensors_parse(char *text, struct logged_tensors *tensors, struct error *error) {
    tensors->count = 0;
    while (text && tensors->count < MOST_LOGGED_TENSORS) {
        char *word = text_next_field(&text, ' ');
        struct logged_tensor *tensor = &tensors->at[tensors->count];
        char shown[100];
        if (!*word)
            continue;
        text_copy(shown, sizeof shown, word);
        if (!parse_tensor(word, tensor))
            return FAIL(error, "'%s' is not a memory descriptor", shown);
        tensors->count += strcmp(tensor->dtype, "undef") != 0;
    }
    return true;
}

const struct logged_tensor *tensors_find(const struct logged_tensors *tensors, const char *name,
                                         int skipped) {
    for (int i = 0; i < tensors->count; i++) {
        const char *own = tensors->at[i].name;
        own += text_starts_with(own, "diff_") ? strlen("diff_") : 0;
        if (strcmp(own, name) == 0 && skipped-- == 0)
            return &tensors->at[i];
    }
    return NULL;
}
