// The arguments of benchdnn 1 and 2, in today's spelling.
#pragma once

#include "base/words.h"
#include "problem/op.h"

// Whether the word is an option of an old benchdnn, and whether it is one that changes problems.
bool old_spelling_is_option(const char *word);
bool old_spelling_changes_problems(const char *word);

// What the meaning of a word depends on.
struct old_context {
    const struct op *op; // or NULL
    // Pasted words are translated even where a typed one would be taken for a mistake.
    bool is_pasted;
    bool *has_output_scale; // kept from word to word: --attr-scales stands for --attr-oscale now
};

// Adds the words that mean today what `word` meant, and a note that says so. It adds nothing for a
// word that needs no translation, and may add only the note. Fails if there is no equal.
bool old_spelling_translate(const char *word, struct old_context context, struct words *today,
                            struct text *note, struct error *error);
