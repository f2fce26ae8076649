// Takes out of a failure what it does not need, by trying it as the first execution in a new
// worker.
#pragma once

#include "export/subject.h"
#include "run/supervisor.h"

// A failure that dnnprobe met late in its check rarely needs all that came before. This tries its
// data plainly, and then under more of its conditions. If that fails alike, the subject gets those
// conditions, and `fails_at_once`.
void narrowing_drop_history(struct supervisor *supervisor, struct subject *subject);

// Whether the case has int8 weights of a range on which a CPU without VNNI may saturate.
bool narrowing_needs_vnni(const struct subject *subject);

// Gives the subject weights that suit any CPU, if it ends alike on those.
void narrowing_drop_vnni(struct supervisor *supervisor, struct subject *subject);
