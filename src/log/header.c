#include "log/header.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/architecture.h"
#include "base/names.h"
#include "base/number.h"

static const char *const column_names[FIELD_UNKNOWN] = {
    "operation",          "engine",     "primitive", "implementation", "prop_kind",
    "memory_descriptors", "attributes", "auxiliary", "problem_desc",   "exec_time",
};

// Two parts of the library's words for an instruction set, and its --isa. The widest of an
// architecture is first.
static const char *const isas[][3] = {
    {"AVX10.2", "AMX", "avx10_2_512_amx_2"},
    {"AMX with bfloat16, float16", "", "avx512_core_amx_fp16"},
    {"AMX", "", "avx512_core_amx"},
    {"AVX10.2", "", "avx10_2_512"},
    {"AVX", "10.1", "avx512_core_fp16"},
    {"AVX-512", " float16", "avx512_core_fp16"},
    {"AVX-512", "bfloat16", "avx512_core_bf16"},
    {"AVX-512", "Boost", "avx512_core_vnni"},
    {"AVX-512", "", "avx512_core"},
    {"AVX2", "float16", "avx2_vnni_2"},
    {"AVX2", "Boost", "avx2_vnni"},
    {"AVX2", "", "avx2"},
    {"AVX", "", "avx"},
    {"SSE4", "", "sse41"},
    {"AArch64", "512 bits", "sve_512"},
    {"AArch64", "256 bits", "sve_256"},
    {"AArch64", "128 bits", "sve_128"},
    {"AArch64", "Advanced SIMD", "advanced_simd"},
};

static void read_template(char *names, struct log_header *header) {
    unsigned seen = 0;
    header->column_count = 0;
    while (names && header->column_count < MOST_COLUMNS) {
        char *name = text_next_field(&names, ',');
        name[strcspn(name, " \t\"'\\")] = '\0';
        const int field = names_find(NAMES(column_names), name);
        // A leading timestamp is known by its look, since lines from other processes may lack it.
        if (!header->column_count && strcmp(name, "timestamp") == 0)
            continue;
        header->columns[header->column_count++] = field < 0 ? FIELD_UNKNOWN : (enum log_field)field;
        seen |= field < 0 ? 0 : 1U << field;
    }
    // A template that is itself cut short would spoil every line after it.
    const unsigned needed = 1U << FIELD_OPERATION | 1U << FIELD_PROBLEM | 1U << FIELD_TIME;
    if ((seen & needed) != needed)
        header->column_count = 0;
}

// Whatever wrapped the line, such as a notebook or a spreadsheet, may have left something after it.
static void read_isa(const char *text, struct log_header *header) {
    int length = 0;
    while (isalnum((unsigned char)text[length]) ||
           (text[length] && strchr(" ,.-+/()_&", text[length])))
        length++;
    while (length && strchr(" ,", text[length - 1]))
        length--;
    text_format(header->isa, sizeof header->isa, "%.*s", length, text);
}

bool header_read(char *text, struct log_header *header) {
    const char *version = strstr(text, "DNN v") ? strstr(text, "DNN v") : strstr(text, "DNNL v");
    const char *threads = strstr(text, ",nthr:");
    if (version) {
        version = strchr(version, 'v') + 1;
        *header = (struct log_header){0};
        text_format(header->version, sizeof header->version, "%.*s",
                    (int)strspn(version, "0123456789."), version);
    } else if (text_starts_with(text, "template:") || text_starts_with(text, "prim_template:")) {
        read_template(strchr(text, ':') + 1, header);
    } else if (text_starts_with(text, "cpu,isa:")) {
        read_isa(text + strlen("cpu,isa:"), header);
    } else if (text_starts_with(text, "Detected ISA is ")) {
        read_isa(text + strlen("Detected ISA is "), header);
    } else if (text_starts_with(text, "cpu,") && threads) {
        header->threads =
            (int)number_max(0, number_min(strtol(threads + strlen(",nthr:"), NULL, 10), INT32_MAX));
    }
    return version;
}

const char *header_isa_limit(const struct log_header *header) {
    for (int i = 0; i < COUNT_OF(isas); i++) {
        if (strstr(header->isa, isas[i][0]) && strstr(header->isa, isas[i][1]))
            return isas[i][2];
    }
    return NULL;
}

bool header_isa_is_narrower(const char *limit, const char *other) {
    bool has_passed_other = false;
    for (int i = 0; i < COUNT_OF(isas); i++) {
        if (strcmp(limit, isas[i][2]) == 0)
            return has_passed_other && architecture_has_isa(ARCHITECTURE_AARCH64, limit) ==
                                           architecture_has_isa(ARCHITECTURE_AARCH64, other);
        has_passed_other = has_passed_other || strcmp(other, isas[i][2]) == 0;
    }
    return false;
}
