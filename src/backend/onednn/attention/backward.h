// Attention's backward pass as the pattern of ops that oneDNN Graph fuses.
#pragma once

#include "backend/onednn/attention/pattern.h"

// False, with a skip, for a case that the library's pattern does not allow.
bool backward_add_attention(struct pattern *pattern, struct outcome *outcome);
