// The changes that a refusal names, such as the option in "it needs --dir=FWD_I".
#pragma once

#include "problem/editor.h"

void cures_offer(struct editor *editor, const char *refusal);
