// The manual: commands, drivers and options, from their tables, in any format.
#pragma once

#include "base/text.h"
#include "commands.h"
#include "problem/op.h"

struct manual {
    const struct manual_format *format;
    struct commands commands;
    const struct op *only; // if set, the options of other drivers are left out
    int width;             // of a terminal
    int column;            // where a terminal shows the meanings of this section
    struct text text;
};

// A section holds entries or examples, and then any paragraphs.
struct manual_format {
    void (*begin)(struct manual *manual, const char *summary);
    // `term` says what the entries are, and is NULL before examples.
    void (*section)(struct manual *manual, const char *title, const char *term);
    void (*entry)(struct manual *manual, const char *term, const char *meaning);
    void (*examples)(struct manual *manual, const char *const *lines, int count);
    void (*paragraph)(struct manual *manual, const char *words);
    void (*end)(struct manual *manual); // may be NULL
};

extern const struct manual_format manual_terminal;
extern const struct manual_format manual_roff;
extern const struct manual_format manual_markdown;

void manual_write(struct manual *manual);

// About a screen: the commands, the drivers' names and a few examples.
void manual_write_overview(struct manual *manual);

void manual_write_driver(struct manual *manual, const struct op *op);
void manual_write_command(struct manual *manual, const struct command *command);
