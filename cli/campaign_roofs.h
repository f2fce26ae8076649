// Roofs for the timed cases of a campaign.
#pragma once

#include "campaign.h"

// False if the user has given peaks that cannot be read. It measures nothing.
bool campaign_roofs_open(struct campaign *run, struct error *error);

// Adds the roof to the record's entry, if some report would show it.
void campaign_roofs_add(struct campaign *run, const struct record *record);

// Completes the head of the document, which must be open.
void campaign_roofs_conclude(struct campaign *run);
