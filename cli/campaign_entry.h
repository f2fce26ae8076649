// Adds a finished case to a run: applies the gate, counts it, and stores its entry.
#pragma once

#include "campaign.h"

// True if the document has taken the entry.
bool campaign_add_entry(struct campaign *run, json_t *entry, const struct annotation *annotation,
                        bool is_to_be_judged);
