// A case's result in words, for people.
#pragma once

#include "results/entry.h"

// Adds whole lines, each after `indent`: wrong elements, where they cluster, the diagnosis, and
// what the gate made of the case. Control characters are spelled out.
void details_print(struct text *text, const json_t *entry, const char *indent);

// The same after the reason, and with the kernel and the reproducer if the case fails the run.
void details_print_all(struct text *text, const json_t *entry);

// The one line that says most.
const char *details_headline(const json_t *entry);

// The status, or what the gate made of it where that says more.
const char *details_status(const json_t *entry);

// The name of the library of an entry or a head.
const char *details_library(const json_t *object);

// " [busy]" for a disturbed time, and else empty.
const char *details_time_mark(const json_t *entry);

// With three digits or more, aligned to the right of `width`.
void details_print_rate(struct text *text, double rate, int width);

// Whether an entry, or the head of a run, is from a plug-in.
bool details_is_plugin(const json_t *object);

// Adds its library and the version, or its plug-in and what that says of itself.
void details_print_library(struct text *text, const json_t *object);

// Adds a line with the entry's reason, if it has one. That may be a plug-in's text.
void details_print_reason(struct text *text, const json_t *entry, const char *indent);
