/* Keeps a shared library loaded while its code is in use. */
#include "base/library_hold.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

struct search {
    uintptr_t address;
    char name[PATH_MAX]; /* A copy, since another thread may unload the library once the search is over. */
};

bool library_has_address(const struct dl_phdr_info *object, uintptr_t address) {
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; ++part) {
        if (part->p_type == PT_LOAD && address - object->dlpi_addr - part->p_vaddr < part->p_memsz)
            return true;
    }
    return false;
}

static int copy_name_if_inside(struct dl_phdr_info *object, size_t size, void *user) {
    (void)size;
    struct search *search = user;
    if (!library_has_address(object, search->address))
        return 0;
    (void)snprintf(search->name, sizeof search->name, "%s", object->dlpi_name);
    return 1;
}

void *library_hold(uintptr_t address) {
    struct search search = {.address = address};
    dl_iterate_phdr(copy_name_if_inside, &search);
    if (search.name[0] == '\0')
        return NULL;
    void *library = dlopen(search.name, RTLD_LAZY | RTLD_NOLOAD);
    if (library == NULL)
        (void)dlerror(); /* The program would take the error for its own. */
    return library;
}

void library_release(void *library) {
    if (library != NULL)
        dlclose(library);
}
