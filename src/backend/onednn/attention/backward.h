// Attention's backward pass as the pattern of ops that oneDNN Graph fuses.
#pragma once

#include "backend/onednn/attention/pattern.h"

void backward_add_attention(struct pattern *pattern);
