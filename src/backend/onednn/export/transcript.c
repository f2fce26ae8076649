#include "backend/onednn/export/transcript.h"

#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"
#include "base/memory.h"

// Gives an array one more element, which is the value.
#define APPENDED(array, count)                                                                     \
    (*((array) = memory_make_room(array, count, sizeof *(array)), &(array)[(count)++]))

static int next_number(char **cursor) {
    const char *field = text_next_field(cursor, '\t');
    return field ? (int)strtol(field, NULL, 10) : 0;
}

static void read_line(char *line, struct transcript *transcript) {
    const char *event = text_next_field(&line, '\t');
    const int64_t first = strtoll(text_next_field(&line, '\t'), NULL, 10);
    const int number = (int)first;
    if (strcmp(event, "handle") == 0) {
        APPENDED(transcript->handles, transcript->handle_count) =
            (struct handle){(enum parameter_kind)next_number(&line)};
    } else if (strcmp(event, "call") == 0 || strcmp(event, "query") == 0) {
        APPENDED(transcript->calls, transcript->call_count) =
            (struct recorded_call){number, *event == 'q', line};
        transcript->handles[number].has_runtime_dims |= strstr(line, "RUNTIME_DIM") != NULL;
    } else if (strcmp(event, "name") == 0) {
        transcript->handles[number].tensor = line;
    } else if (strcmp(event, "failed") == 0) {
        // Later refusals are those of the nearby cases that the back end tries for a cause.
        transcript->goal = transcript->goal ? transcript->goal : number;
    } else if (strcmp(event, "logical") == 0) {
        APPENDED(transcript->logicals, transcript->logical_count) =
            (struct recorded_logical){first, line};
    } else if (strcmp(event, "argument") == 0) {
        struct recorded_argument argument = {number, text_next_field(&line, '\t')};
        argument.descriptor = next_number(&line);
        argument.outer = next_number(&line);
        argument.packed = next_number(&line);
        APPENDED(transcript->arguments, transcript->argument_count) = argument;
    } else {
        transcript->is_ready = true;
        transcript->goal = number;
        transcript->hint = next_number(&line);
        transcript->has_workspace = next_number(&line);
        transcript->unread_id = next_number(&line);
    }
}

// Goes backwards, since a call needs only handles that were there before it.
static void mark_needed(struct transcript *transcript) {
    struct handle *handles = transcript->handles;
    handles[transcript->goal].is_needed = true;
    for (int i = 0; i < transcript->argument_count; i++) {
        const struct recorded_argument *argument = &transcript->arguments[i];
        handles[argument->descriptor].is_needed = true;
        handles[argument->outer].is_needed = true;
        handles[argument->packed].is_needed = true;
    }
    for (int i = transcript->call_count - 1; i >= 0; i--) {
        const struct recorded_call *call = &transcript->calls[i];
        for (const char *at = call->code;
             handles[call->subject].is_needed && (at = strchr(at, '$'));)
            handles[strtol(++at, NULL, 10)].is_needed = true;
    }
    handles[0].is_needed = false;
}

static void name_variable(const struct transcript *transcript, int number, const char *prefix,
                          struct handle *handle) {
    static const char *const names[] = {
        [KIND_NEW_MD] = "packed_md", [KIND_NEW_ATTR] = "attr",   [KIND_NEW_POST_OPS] = "post_ops",
        [KIND_NEW_PD] = "other_pd",  [KIND_NEW_GRAPH] = "graph", [KIND_NEW_OP] = "op",
        [KIND_MD] = "chosen_md",
    };
    const bool is_pd = handle->kind == KIND_NEW_PD;
    if (handle->tensor)
        text_format(handle->variable, sizeof handle->variable, "%s%s%s_md", prefix,
                    *handle->tensor ? handle->tensor : "other",
                    handle->has_runtime_dims ? "_runtime" : "");
    else
        text_copy(handle->variable, sizeof handle->variable,
                  is_pd && number == transcript->goal   ? "pd"
                  : is_pd && number == transcript->hint ? "forward_pd"
                                                        : names[handle->kind]);
}

// The latest handle with a name keeps it, and earlier ones get a number. A graph's ops are added
// one by one, so they share a variable.
static void name_variables(struct transcript *transcript, const char *prefix) {
    struct lookup uses = {0};
    for (int number = transcript->handle_count - 1; number > 0; number--) {
        struct handle *handle = &transcript->handles[number];
        if (!handle->is_needed)
            continue;
        name_variable(transcript, number, prefix, handle);
        const int earlier_uses = (int)(*lookup_at(&uses, handle->variable))++;
        if (earlier_uses && handle->kind != KIND_NEW_OP)
            text_append(handle->variable, sizeof handle->variable, "%d", earlier_uses + 1);
    }
    lookup_free(&uses);
}

bool transcript_read(char *text, const char *prefix, struct transcript *transcript) {
    *transcript = (struct transcript){0};
    APPENDED(transcript->handles, transcript->handle_count) = (struct handle){0};
    if (!text_ends_with(text, "\n"))
        return false;
    for (char *cursor = text; *cursor;)
        read_line(text_next_field(&cursor, '\n'), transcript);
    if (!transcript->call_count)
        return false;
    if (!transcript->goal)
        transcript->goal = transcript->calls[transcript->call_count - 1].subject;
    if (prefix)
        transcript->goal = 0;
    mark_needed(transcript);
    name_variables(transcript, prefix ? prefix : "");
    return true;
}

void transcript_add_code(struct text *text, const struct transcript *transcript, const char *code) {
    for (const char *mark = strchr(code, '$'); mark; mark = strchr(code, '$')) {
        char *end = NULL;
        text_add_bytes(text, code, (size_t)(mark - code));
        text_add(text, transcript->handles[strtol(mark + 1, &end, 10)].variable);
        code = end;
    }
    text_add(text, code);
}

void transcript_free(struct transcript *transcript) {
    free(transcript->handles);
    free(transcript->calls);
    free(transcript->logicals);
    free(transcript->arguments);
}
