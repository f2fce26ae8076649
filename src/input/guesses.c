#include "input/guesses.h"

#include <ctype.h>
#include <string.h>

#include "problem/option.h"

// A name, and other words for it.
static const char *const guesses[][8] = {
    {"labels", "tags", "label", "markers", "marks", "categories"},
    {"dt", "dtype", "type", "datatype", "precision", "cfg"},
    {"sdt", "srcdt", "srcdtype", "srctype", "inputdtype"},
    {"ddt", "dstdt", "dstdtype", "dsttype", "outputdtype", "outdtype"},
    {"bia-dt", "bias", "biasdt", "biasdtype", "biastype"},
    {"attr-post-ops", "fusion", "fusedops", "epilogue"},
    {"attr-scales", "scales"},
    {"attr-zero-points", "zp", "zps"},
    {"attr-acc-mode", "accumulation", "accumulationmode"},
    {"attr-fpmath", "fpmathmode", "mathmode"},
    {"stag", "layout", "srctag", "srclayout", "srcformat", "memoryformat"},
    {"wtag", "weitag", "weightstag", "weightslayout"},
    {"dtag", "dsttag", "dstlayout", "dstformat"},
    {"op", "driver", "primitive", "operation", "operator", "kind"},
    {"problems", "shape", "dims", "size", "desc", "descriptor"},
    {"args", "cmd", "command", "arguments", "options"},
    {"name", "description", "title", "id"},
    {"expect", "expected", "expectation", "assert"},
    {"alg", "algo", "algorithm"},
    {"dir", "propkind", "pass"},
    {"mb", "batchsize", "minibatch"},
    {"threads", "nthreads", "numthreads", "ompnumthreads"},
    {"isa", "maxcpuisa", "cpuisa", "arch"},
    {"lib", "library"},
    {"engine", "device", "backend"},
    {"impl", "implementation"},
    {"repeats-per-prb", "repeat", "iterations"},
};

struct letters {
    char text[64];
};

// Without separators, case or a plural's s, so that post_ops, postOp and post-ops are equal.
static struct letters letters_of(const char *word) {
    struct letters letters = {""};
    size_t length = 0;
    for (; *word && length + 1 < sizeof letters.text; word++) {
        if (!strchr("-_ ", *word) && (word[1] || *word != 's'))
            letters.text[length++] = (char)tolower((unsigned char)*word);
    }
    return letters;
}

static bool sounds_like(const struct letters *letters, const char *name) {
    return name && strcmp(letters->text, letters_of(name).text) == 0;
}

const char *guesses_find(const char *word) {
    const struct letters letters = letters_of(word);
    for (int row = 0; row < COUNT_OF(guesses); row++) {
        for (int i = 1; i < COUNT_OF(guesses[row]); i++) {
            if (sounds_like(&letters, guesses[row][i]))
                return guesses[row][0];
        }
    }
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id)) {
        const char *name = option_get(id)->name;
        if (sounds_like(&letters, name) ||
            (text_starts_with(name, "attr-") && sounds_like(&letters, name + strlen("attr-"))))
            return name;
    }
    return NULL;
}
