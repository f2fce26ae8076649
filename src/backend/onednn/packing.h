// Weights that the library packs: at once into the kernel's layout, or first into one that was
// chosen earlier, as under --prepack and --load-packed.
#pragma once

#include "backend/onednn/plan.h"

// Finds the earlier layout, if the problem has one, and pins the plan's weights to it if it says
// so. It comes after the plan's descriptors are made, and before its primitive descriptor.
bool packing_choose_layout(struct plan *plan, struct outcome *outcome);

// Turns the refusal of a pinned layout into a skip, if the library takes the problem without the
// pin.
void packing_explain_refusal(const struct plan *plan, struct outcome *outcome);

// Fills the bound weights at `place`, or those of a depthwise post-op.
bool packing_import(struct plan *plan, int place, void *dense, struct outcome *outcome);

// These are the back end's `describe_packing` and `export_weights`.
void packing_describe(const struct plan *plan, struct packing *packing);
void packing_export(struct plan *plan, struct packed_file *file);

// Whether a reorder can start from the layout in which the weights were packed.
bool packing_can_be_unpacked(struct plan *plan);
