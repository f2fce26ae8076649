// The parts that the consoles of run, compare and explain have in common.
#pragma once

#include "report/report.h"

// One line, or none without a device.
void console_print_device(FILE *stream, const struct device_info *device);

// Room for any status of a case that goes well.
int console_status_width(const struct suite *suite);

// A blank line, and a case's name and problem.
void console_print_title(struct text *text, const char *name, const char *problem, int width);

// The reason and the details under a case's row, and its reproducer if it fails the run.
void console_print_notes(struct text *text, const json_t *entry, int width);

// The lists of what went wrong or changed, and the counts.
void console_print_closing(FILE *stream, const struct run_end *run);
