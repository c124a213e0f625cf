/* Wraps the driver from inside a process that `devlog run` didn't start.
 *
 * Two changes do what preloading would have. The driver's table of symbols is made to point at the wrappers, so that
 * later look-ups find them. And where another library has already looked a function up, its copy of the address is
 * replaced. Nothing else in the process is touched. */
#include "cuda/build_variant.h"
#include "preload/entry_points.h"
#include "session/inspector.h"
#include "session/session.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* An address of the driver's, and the wrapper that takes its place. */
struct swap {
    uintptr_t real;
    uintptr_t wrapper;
    size_t entry;
};

static struct {
    size_t count;
    struct swap *swaps; /* In order of `real`. */
    bool patched_symbols;
    bool replaced_launch;
} wrapping;

static int by_real(const void *a, const void *b) {
    const uintptr_t first = ((const struct swap *)a)->real;
    const uintptr_t second = ((const struct swap *)b)->real;
    return (first > second) - (first < second);
}

static void *unwrap(void *found) {
    for (size_t entry = 0; found != NULL && entry < entry_count(); ++entry) {
        if (entry_wrapper(entry) == found)
            return (void *)(uintptr_t)entry_real(entry);
    }
    return found;
}

/* dlsym and cuGetProcAddress need not give the same address for one function, so each entry point may have two. */
static bool list_swaps(void *library) {
    wrapping.swaps = calloc(2 * entry_count(), sizeof *wrapping.swaps);
    for (size_t entry = 0; wrapping.swaps != NULL && entry < entry_count(); ++entry) {
        const struct entry_row *row = entry_row(entry);
        void *addresses[2] = {dlsym(library, row->symbol), NULL};
        entry_real(entry);
        REAL(address_2)
        (row->base, &addresses[1], row->version,
         row->per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : CU_GET_PROC_ADDRESS_LEGACY_STREAM, NULL);
        for (size_t i = 0; addresses[0] != NULL && i < 2 && addresses[i] != NULL; ++i)
            wrapping.swaps[wrapping.count++] =
                (struct swap){(uintptr_t)addresses[i], (uintptr_t)entry_wrapper(entry), entry};
    }
    (void)dlerror(); /* Otherwise the program would take a missing symbol's error for its own. */
    if (wrapping.swaps != NULL)
        qsort(wrapping.swaps, wrapping.count, sizeof *wrapping.swaps, by_real);
    return wrapping.count > 0;
}

static const ElfW(Phdr) * segment_at(const struct dl_phdr_info *object, ElfW(Word) type, uintptr_t address) {
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; ++segment) {
        if (segment->p_type == type &&
            (address == 0 || address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz))
            return segment;
    }
    return NULL;
}

/* Stores a word in a loaded object, even where the loader has made it read-only. */
static bool store_word(const struct dl_phdr_info *object, uintptr_t *word, uintptr_t value) {
    const uintptr_t page_bytes = (uintptr_t)sysconf(_SC_PAGESIZE);
    const uintptr_t page = (uintptr_t)word / page_bytes * page_bytes;
    const ElfW(Phdr) *segment = segment_at(object, PT_LOAD, (uintptr_t)word);
    /* The loader protects a relocated segment only up to its last whole page. */
    const bool is_relocated = segment_at(object, PT_GNU_RELRO, page + page_bytes - 1) != NULL;
    if (segment == NULL)
        return false;
    const int protection = PROT_READ | ((segment->p_flags & PF_X) != 0 ? PROT_EXEC : 0);
    const bool is_protected = (segment->p_flags & PF_W) == 0 || is_relocated;
    /* An old linker puts code on the same pages, and other threads may be running it. */
    // NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec)
    if (is_protected && mprotect((void *)page, page_bytes, protection | PROT_WRITE) != 0)
        return false;
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
    if (is_protected)
        mprotect((void *)page, page_bytes, protection);
    return true;
}

/* A table has no stated length, but its hash table reaches its last symbol. */
static size_t count_symbols(const uint32_t *hash, const uint32_t *gnu_hash) {
    if (gnu_hash == NULL)
        return hash != NULL ? hash[1] : 0;
    const ElfW(Addr) *bloom_filter = (const void *)(gnu_hash + 4);
    const uint32_t *buckets = (const void *)(bloom_filter + gnu_hash[2]);
    uint32_t last = 0;
    for (uint32_t i = 0; i < gnu_hash[0]; ++i)
        last = buckets[i] > last ? buckets[i] : last;
    while (last >= gnu_hash[1] && (buckets[gnu_hash[0] + last - gnu_hash[1]] & 1) == 0)
        ++last;
    return last + 1;
}

static void *dynamic_entry(const struct dl_phdr_info *object, ElfW(Sxword) tag) {
    const ElfW(Phdr) *segment = segment_at(object, PT_DYNAMIC, 0);
    for (const ElfW(Dyn) *entry = segment != NULL ? (void *)(object->dlpi_addr + segment->p_vaddr) : NULL;
         entry != NULL && entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == tag)
            return (void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < object->dlpi_addr ? object->dlpi_addr : 0));
    }
    return NULL;
}

static void patch_symbols(const struct dl_phdr_info *object) {
    ElfW(Sym) *symbols = dynamic_entry(object, DT_SYMTAB);
    const char *names = dynamic_entry(object, DT_STRTAB);
    const size_t count = count_symbols(dynamic_entry(object, DT_HASH), dynamic_entry(object, DT_GNU_HASH));
    wrapping.patched_symbols = symbols != NULL && names != NULL && count > 0;
    for (size_t i = 0; wrapping.patched_symbols && i < count; ++i) {
        for (size_t entry = 0; symbols[i].st_shndx != SHN_UNDEF && entry < entry_count(); ++entry) {
            if (strcmp(names + symbols[i].st_name, entry_row(entry)->symbol) == 0)
                wrapping.patched_symbols &= store_word(object, (uintptr_t *)&symbols[i].st_value,
                                                       (uintptr_t)entry_wrapper(entry) - object->dlpi_addr);
        }
    }
}

/* The words are any of a library's variables, whose redzones and races a sanitizer would report. */
__attribute__((no_sanitize("address", "thread"))) static void replace_addresses(const struct dl_phdr_info *object,
                                                                                const ElfW(Phdr) * segment) {
    const uintptr_t start = object->dlpi_addr + segment->p_vaddr;
    const uintptr_t lowest = wrapping.swaps[0].real;
    const uintptr_t span = wrapping.swaps[wrapping.count - 1].real - lowest;
    uintptr_t *end = (uintptr_t *)((start + segment->p_memsz) / sizeof *end * sizeof *end);
    for (uintptr_t *word = (uintptr_t *)((start + sizeof *word - 1) / sizeof *word * sizeof *word); word < end;
         ++word) {
        const struct swap *swap = *word - lowest <= span ? bsearch(&(struct swap){.real = *word}, wrapping.swaps,
                                                                   wrapping.count, sizeof *swap, by_real)
                                                         : NULL;
        if (swap != NULL && store_word(object, word, swap->wrapper))
            wrapping.replaced_launch |= strcmp(entry_row(swap->entry)->base, "cuLaunchKernel") == 0;
    }
}

static int visit_object(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    if (segment_at(object, PT_LOAD, wrapping.swaps[0].real) != NULL) {
        patch_symbols(object);
    } else if (segment_at(object, PT_LOAD, (uintptr_t)&wrapping) == NULL) {
        for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum;
             ++segment) {
            if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W) != 0)
                replace_addresses(object, segment);
        }
    }
    return 0;
}

static enum wrapping wrap_in_place(void) {
    void *library = dlopen(DRIVER_FILE_NAME, RTLD_NOW);
    CUresult (*current_context)(CUcontext *) =
        library != NULL ? (CUresult(*)(CUcontext *))(uintptr_t)dlsym(library, "cuCtxGetCurrent") : NULL;
    if (current_context == NULL || !list_swaps(library)) {
        (void)dlerror();
        return WRAPPING_IMPOSSIBLE;
    }
    const bool is_initialised = current_context(&(CUcontext){NULL}) != CUDA_ERROR_NOT_INITIALIZED;
    driver_unwrap = unwrap;
    dl_iterate_phdr(visit_object, NULL);
    /* With launches that nobody sees there would be no gates. */
    if (!wrapping.patched_symbols)
        inspector_forbid("the system doesn't let devlog change the driver's symbols; use `devlog run`");
    else if (is_initialised && !wrapping.replaced_launch)
        inspector_forbid("CUDA had started before devlog did; start devlog first");
    return is_initialised ? WRAPPED_AFTER_INIT : WRAPPED_BEFORE_INIT;
}

__attribute__((constructor)) static void offer_wrappers(void) {
    session_offer_wrappers(wrap_in_place);
}
