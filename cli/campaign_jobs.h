// Which of a run's cases are checked ahead of their turn, by how many jobs.
#pragma once

#include "campaign.h"

// `device` is that of the first case, or NULL.
void campaign_jobs_start(struct campaign *run, const struct device_info *device);

// As supervisor_run, for the case whose turn it is. It also finds the causes of a failure.
const struct device_info *campaign_jobs_run(struct campaign *run, int index,
                                            const struct problem *problem, struct result *result,
                                            struct error *error);
