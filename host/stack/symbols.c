/* Names the native frames at a return address, with libbacktrace if the build has it, and otherwise with dladdr. */
#include "stack/symbols.h"

#include "base/demangle.h"
#include "base/library_hold.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef LIBBACKTRACE_HEADER
#include LIBBACKTRACE_HEADER
#endif

#define OWN_PROGRAM "/proc/self/exe"

/* What the loader says of the binary that holds an address. */
struct binary {
    uintptr_t address;
    bool is_found;
    bool is_program;
    bool is_devlogs;
    uintptr_t base;
    char path[PATH_MAX];
    size_t notes_offset; /* The notes hold the build id, by which a file is known to be the one that was loaded. */
    size_t notes_bytes;
    char notes[256];
};

static int describe_if_inside(struct dl_phdr_info *info, size_t size, void *user) {
    (void)size;
    struct binary *binary = user;
    if (!library_has_address(info, binary->address))
        return 0;
    binary->is_found = true;
    binary->is_program = info->dlpi_name[0] == '\0';
    binary->is_devlogs = !binary->is_program && library_has_address(info, (uintptr_t)symbols_find);
    binary->base = info->dlpi_addr;
    (void)snprintf(binary->path, sizeof binary->path, "%s", info->dlpi_name);
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum; ++part) {
        if (part->p_type != PT_NOTE || part->p_align != 4 ||
            !library_has_address(info, info->dlpi_addr + part->p_vaddr))
            continue;
        binary->notes_offset = part->p_offset;
        binary->notes_bytes = part->p_filesz < sizeof binary->notes ? part->p_filesz : sizeof binary->notes;
        memcpy(binary->notes, (const void *)(info->dlpi_addr + part->p_vaddr), binary->notes_bytes);
        break;
    }
    return 1;
}

static int copy_counts(struct dl_phdr_info *info, size_t size, void *user) {
    (void)size;
    *(struct loader_counts *)user = (struct loader_counts){info->dlpi_adds, info->dlpi_subs};
    return 1;
}

struct loader_counts symbols_loader_counts(void) {
    struct loader_counts counts = {0};
    dl_iterate_phdr(copy_counts, &counts);
    return counts;
}

/* The frames of one address, as they are found. */
struct naming {
    struct stack_frame plain; /* What is known without debugging information. */
    uint32_t count;
    const struct stack_frame *frames[SYMBOLS_MOST_INLINED];
};

static void add_frame(struct naming *naming, const char *symbol, const char *file, int line) {
    struct stack_frame frame = naming->plain;
    char *function = symbol != NULL ? demangle(symbol) : NULL;
    frame.function = function;
    frame.file = file;
    frame.line = file != NULL && line > 0 ? (uint32_t)line : 0;
    /* The outermost frames are the program's own, so the innermost give way. */
    if (naming->count == SYMBOLS_MOST_INLINED)
        memmove(naming->frames, naming->frames + 1, --naming->count * sizeof(const struct stack_frame *));
    naming->frames[naming->count++] = interned_frame(frame);
    free(function);
}

#ifdef LIBBACKTRACE_HEADER

/* libbacktrace reads every library in the process at its first use, and never sees one that is loaded later. With
 * PyTorch that is gigabytes. So each binary gets a state of its own, and while libbacktrace is at work it is told that
 * the process has only that binary, at address 0. The linker sends its calls of dl_iterate_phdr here. */
typedef int phdr_callback(struct dl_phdr_info *info, size_t size, void *user);
int wrapped_iterate(phdr_callback *callback, void *user) __asm__("__wrap_dl_iterate_phdr");
int real_iterate(phdr_callback *callback, void *user) __asm__("__real_dl_iterate_phdr");

static _Thread_local bool is_in_libbacktrace;

int wrapped_iterate(phdr_callback *callback, void *user) {
    return is_in_libbacktrace ? callback(&(struct dl_phdr_info){.dlpi_name = ""}, sizeof(struct dl_phdr_info), user)
                              : real_iterate(callback, user);
}

struct known_binary {
    struct interned interned;
    struct backtrace_state *state; /* This is NULL if the file is not the one that was loaded. */
};

/* A file may have been rebuilt since it was loaded, and then its lines would be wrong. */
static bool is_same_file(const struct binary *binary, const char *path) {
    char notes[sizeof binary->notes];
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    const bool same =
        pread(fd, notes, binary->notes_bytes, (off_t)binary->notes_offset) == (ssize_t)binary->notes_bytes &&
        memcmp(notes, binary->notes, binary->notes_bytes) == 0;
    close(fd);
    return same;
}

static void ignore_error(void *user, const char *message, int number) {
    (void)user, (void)message, (void)number;
}

static struct backtrace_state *state_of(const struct binary *binary) {
    static struct interned_table binaries;
    const char *path = binary->is_program ? OWN_PROGRAM : interned_text(binary->path);
    uint64_t key = interned_mix(0, (uintptr_t)path);
    for (size_t i = 0; i < binary->notes_bytes; ++i)
        key = interned_mix(key, (unsigned char)binary->notes[i]);
    const struct known_binary *known = interned_find(&binaries, key);
    if (known != NULL)
        return known->state;
    struct known_binary *added = interned_allocate(sizeof *added);
    if (added == NULL)
        return NULL;
    added->state = is_same_file(binary, path) ? backtrace_create_state(path, 0, ignore_error, NULL) : NULL;
    interned_add(&binaries, &added->interned, key);
    return added->state;
}

static void take_symbol(void *user, uintptr_t address, const char *symbol, uintptr_t start, uintptr_t bytes) {
    (void)address, (void)start, (void)bytes;
    ((struct naming *)user)->plain.function = symbol;
}

static int take_line(void *user, uintptr_t address, const char *file, int line, const char *symbol) {
    (void)address;
    struct naming *naming = user;
    if (file != NULL || symbol != NULL)
        add_frame(naming, symbol != NULL ? symbol : naming->plain.function, file, line);
    return 0;
}

static void name_from_file(struct naming *naming, const struct binary *binary) {
    struct backtrace_state *state = state_of(binary);
    if (state == NULL)
        return;
    is_in_libbacktrace = true;
    backtrace_syminfo(state, binary->address - binary->base, take_symbol, ignore_error, naming);
    backtrace_pcinfo(state, binary->address - binary->base, take_line, ignore_error, naming);
    is_in_libbacktrace = false;
}

static const char *exported_symbol(uintptr_t address) {
    (void)address;
    return NULL;
}

#else

static void name_from_file(struct naming *naming, const struct binary *binary) {
    (void)naming, (void)binary;
}

static const char *exported_symbol(uintptr_t address) {
    Dl_info info;
    return dladdr((const void *)address, &info) != 0 ? info.dli_sname : NULL;
}

#endif

static bool is_interpreter(const char *path) {
    const char *name = strrchr(path, '/') != NULL ? strrchr(path, '/') + 1 : path;
    return strncmp(name, "python", strlen("python")) == 0 || strncmp(name, "libpython3", strlen("libpython3")) == 0;
}

/* The C library's debugging information is often installed, is slow to unpack, and says nothing of use here. */
static bool is_worth_reading(const struct binary *binary) {
    return binary->is_found && !binary->is_devlogs && strstr(binary->path, "/libc.so.") == NULL &&
           !is_interpreter(binary->path);
}

const struct code_place *symbols_find(uintptr_t return_address, uint64_t era) {
    static struct interned_table places;
    const uint64_t key = interned_mix(interned_mix(0, era), return_address);
    const struct code_place *known = interned_find(&places, key);
    if (known != NULL)
        return known;

    /* The call is the instruction before the one that it returns to. */
    struct binary binary = {.address = return_address - 1};
    dl_iterate_phdr(describe_if_inside, &binary);
    if (binary.is_program && readlink(OWN_PROGRAM, binary.path, sizeof binary.path - 1) < 0)
        binary.path[0] = '\0';
    struct naming naming = {.plain = {.function = exported_symbol(binary.address),
                                      .binary = binary.path,
                                      .address = binary.is_found ? (uint32_t)(binary.address - binary.base) : 0}};
    free(demangle("_Z1fv")); /* The demangler's first use takes the loader's lock. */

    interned_lock();
    if (is_worth_reading(&binary))
        name_from_file(&naming, &binary);
    if (naming.count == 0)
        add_frame(&naming, naming.plain.function, NULL, 0);
    const size_t bytes = naming.count * sizeof(const struct stack_frame *);
    struct code_place *place = interned_allocate(sizeof *place + bytes);
    if (place != NULL) {
        place->is_devlogs = binary.is_devlogs;
        place->is_interpreter = is_interpreter(binary.path);
        place->count = naming.count;
        memcpy(place->frames, naming.frames, bytes);
        interned_add(&places, &place->interned, key);
    }
    interned_unlock();
    return place;
}
