/* Reads any bytes as a cubin, and looks up and demangles the functions that it claims to hold. */
#include "binary/cubin.h"
#include "binary/demangle.h"
#include "binary/elf.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span bytes = {(const char *)data, size};
    struct elf elf;
    struct elf_symbols symbols;
    struct error err;
    if (!elf_read(bytes, &elf, &err) || !elf_symbols(&elf, ".symtab", &symbols))
        return 0;
    struct arena *arena = arena_open();
    cubin_survey(arena, bytes);
    cubin_list_services(bytes, &(struct map){.arena = arena});
    for (size_t i = 0; i < symbols.count; i++) {
        struct elf_symbol symbol = elf_symbol(&symbols, i);
        struct cubin_kernel kernel;
        if (symbol.is_function && cubin_find_kernel(bytes, symbol.name, &kernel, &err))
            demangle_kernel(arena, symbol.name);
    }
    arena_close(arena);
    return 0;
}
