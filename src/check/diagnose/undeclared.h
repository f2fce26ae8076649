// Looks for words of `.arithmetic` with which a plug-in's failed case would pass.
#pragma once

#include "check/check_result.h"
#include "check/trial.h"

// Checks the case again under each likely word, and adds what it finds to the advice or the note.
void undeclared_suggest(struct trial *trial, struct check_result *check);
