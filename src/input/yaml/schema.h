// The JSON Schema of case files, for editors.
#pragma once

#include <stdio.h>

// Writes it from the option table and the tables of keys.
void schema_write(FILE *stream);
