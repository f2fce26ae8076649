// What lets a run be stopped and continued: its journal, and the results that --resume keeps.
#pragma once

#include "campaign.h"
#include "cli.h"

// Reads the results that --resume names, if it is given.
enum exit_code continuation_load(struct campaign *run, struct error *error);

// Holds those results against the libraries, and starts the journal. The head must be described.
enum exit_code continuation_begin(struct campaign *run, struct error *error);

// Adds the case that was reported last to the journal.
void continuation_keep(struct campaign *run);

// Judges a case that --resume has kept, and adds it to the reports.
void continuation_report(struct campaign *run, int index);

// The JSON report, if a later run could resume from it, or NULL.
const char *continuation_report_path(const struct campaign *run);
