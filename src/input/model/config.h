// Reads the config.json of a Hugging Face model.
#pragma once

#include "base/words.h"
#include "input/model/decoder.h"

// An error names the key at fault, or the architecture that is not known.
bool config_parse(const char *text, struct decoder *decoder, struct words *warnings,
                  struct error *error);
