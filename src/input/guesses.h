// What people call options and keys before they have looked them up.
#pragma once

// The option or the key of a case file that `word` most likely means, or NULL. This knows other
// words for the same thing, where names_nearest knows typos.
const char *guesses_find(const char *word);
