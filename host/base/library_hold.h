/* Keeps a shared library loaded while its code is in use. Both functions take the loader's lock, so call them with no
 * lock held that a constructor may wait for. */
#ifndef DEVLOG_BASE_LIBRARY_HOLD_H
#define DEVLOG_BASE_LIBRARY_HOLD_H

#include <stdbool.h>
#include <stdint.h>

/* Takes a reference to the shared library that contains `address`. Returns NULL if the address is in the program
 * itself, which is never unloaded, or in no library. */
void *library_hold(uintptr_t address);

/* Drops the reference, unless it is NULL. If the program has closed the library meanwhile, it is unloaded now. */
void library_release(void *library);

/* Whether an object that dl_iterate_phdr describes has loaded this address. */
struct dl_phdr_info;
bool library_has_address(const struct dl_phdr_info *object, uintptr_t address);

#endif
