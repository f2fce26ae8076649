#include "backend/onednn/loading/object_file.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

// NULL if the file cannot be read, which every function of libelf accepts.
static Elf *map_file(const char *path) {
    elf_version(EV_CURRENT);
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return NULL;
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    elf_cntl(elf, ELF_C_FDREAD);
    close(descriptor);
    return elf;
}

struct section {
    Elf_Data *data; // NULL if the file has no such section
    size_t strings; // the number of the section with its names
};

static struct section find_section(Elf *elf, GElf_Word type) {
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (gelf_getshdr(section, &header) && header.sh_type == type)
            return (struct section){elf_getdata(section, NULL), header.sh_link};
    }
    return (struct section){0};
}

static const char *string_at(Elf *elf, struct section section, size_t offset) {
    const char *string = elf_strptr(elf, section.strings, offset);
    return string ? string : "";
}

bool object_file_fits_processor(const char *path) {
    static const char part_of_this_program;
    Dl_info program;
    GElf_Ehdr header;
    Elf *elf = map_file(path);
    const bool is_known = gelf_getehdr(elf, &header) && dladdr(&part_of_this_program, &program);
    elf_end(elf);
    return !is_known || header.e_machine == ((const ElfW(Ehdr) *)program.dli_fbase)->e_machine;
}

bool object_file_is_truncated(const char *path) {
    Elf *elf = map_file(path);
    size_t size = 0;
    elf_rawfile(elf, &size);
    GElf_Phdr segment;
    bool is_truncated = false;
    for (int i = 0; !is_truncated && gelf_getphdr(elf, i, &segment); i++)
        is_truncated = segment.p_type == PT_LOAD && segment.p_filesz &&
                       segment.p_offset + segment.p_filesz > size;
    elf_end(elf);
    return is_truncated;
}

void object_file_read_needs(const char *path, struct words *names, struct text *run_path) {
    Elf *elf = map_file(path);
    const struct section section = find_section(elf, SHT_DYNAMIC);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(section.data, i, &entry); i++) {
        if (entry.d_tag == DT_NEEDED)
            words_add(names, string_at(elf, section, entry.d_un.d_val), 0);
        if (entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH)
            text_printf(run_path, ":%s", string_at(elf, section, entry.d_un.d_val));
    }
    elf_end(elf);
}

bool object_file_imports(const char *path, const char *name) {
    Elf *elf = map_file(path);
    const struct section section = find_section(elf, SHT_DYNSYM);
    GElf_Sym symbol;
    bool is_found = false;
    for (int i = 0; !is_found && gelf_getsym(section.data, i, &symbol); i++)
        is_found = symbol.st_shndx == SHN_UNDEF &&
                   strcmp(string_at(elf, section, symbol.st_name), name) == 0;
    elf_end(elf);
    return is_found;
}

bool object_file_has_bytes(const char *path, const char *string) {
    Elf *elf = map_file(path);
    size_t size = 0;
    const char *bytes = elf_rawfile(elf, &size);
    const bool is_found = bytes && memmem(bytes, size, string, strlen(string));
    elf_end(elf);
    return is_found;
}

struct symbol_table object_file_read_functions(const char *path, const char *prefix) {
    Elf *elf = map_file(path);
    const struct section section = find_section(elf, SHT_SYMTAB);
    struct symbol_table table = {.is_stripped = !section.data};
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(section.data, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
            continue;
        const char *name = string_at(elf, section, symbol.st_name);
        // A name with a dot is a piece that the compiler has split off a function.
        if (!text_starts_with(name, prefix) || strchr(name, '.') ||
            strlen(name) >= sizeof table.at->name)
            continue;
        table.at = memory_make_room(table.at, table.count, sizeof *table.at);
        struct function_symbol *function = &table.at[table.count++];
        text_copy(function->name, sizeof function->name, name);
        function->offset = symbol.st_value;
        function->is_hidden = GELF_ST_BIND(symbol.st_info) == STB_LOCAL ||
                              GELF_ST_VISIBILITY(symbol.st_other) == STV_HIDDEN;
    }
    elf_end(elf);
    return table;
}

const struct function_symbol *object_file_find_function(const struct symbol_table *table,
                                                        const char *name) {
    for (int i = 0; i < table->count; i++) {
        if (strcmp(table->at[i].name, name) == 0)
            return &table->at[i];
    }
    return NULL;
}
