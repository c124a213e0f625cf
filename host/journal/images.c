/* Remembers which architectures each module or library was built for. */
#include "journal/images.h"

#include "base/buffer.h"

#include <elf.h>
#include <pthread.h>
#include <stdlib.h>

#define KEPT_IMAGES 4096U
#define WRAPPER_MAGIC 0x466243b1U
#define FATBIN_MAGIC 0xba55ed50U
#define NEW_CUBIN_ABI 8U

/* The toolkit's fatbinary_section.h describes this wrapper. NVIDIA doesn't document the two structures after it. */
struct fatbin_wrapper {
    uint32_t magic;
    uint32_t version;
    const void *fatbin;
};

struct fatbin_header {
    uint32_t magic;
    uint16_t version;
    uint16_t header_bytes;
    uint64_t bytes;
};

struct fatbin_entry {
    uint16_t kind;
    uint16_t version;
    uint32_t header_bytes;
    uint64_t bytes;
    uint32_t unread[3];
    uint32_t sm;
    uint32_t name[2];
    uint64_t flags;
};

enum { ENTRY_PTX = 1, ENTRY_CUBIN = 2, FLAG_ONE_ARCHITECTURE = 0x100000, FLAG_ONE_FAMILY = 0x200000 };

static char suffix_of(uint64_t flags) {
    if ((flags & FLAG_ONE_ARCHITECTURE) != 0)
        return 'a';
    return (char)((flags & FLAG_ONE_FAMILY) != 0 ? 'f' : '\0');
}

static struct image_targets read_fatbin(const char *fatbin) {
    struct image_targets targets = {0};
    struct fatbin_header header;
    memcpy(&header, fatbin, sizeof header);
    struct fatbin_entry entry;
    size_t count = 0;
    for (uint64_t at = 0; header.magic == FATBIN_MAGIC && at + sizeof entry <= header.bytes;
         at += entry.header_bytes + entry.bytes) {
        memcpy(&entry, fatbin + header.header_bytes + at, sizeof entry);
        if (entry.header_bytes < sizeof entry || entry.bytes > header.bytes || count == IMAGE_MOST_TARGETS)
            return (struct image_targets){0};
        if (entry.kind == ENTRY_PTX || entry.kind == ENTRY_CUBIN)
            targets.of[count++] =
                (struct image_target){(uint16_t)entry.sm, entry.kind == ENTRY_PTX, suffix_of(entry.flags)};
    }
    return targets;
}

struct image_targets image_read_targets(const void *image) {
    uint32_t magic;
    memcpy(&magic, image, sizeof magic);
    if (magic == WRAPPER_MAGIC || magic == FATBIN_MAGIC)
        return read_fatbin(magic == WRAPPER_MAGIC ? ((const struct fatbin_wrapper *)image)->fatbin : image);
    struct image_targets targets = {0};
    if (memcmp(image, ELFMAG, SELFMAG) == 0) {
        Elf64_Ehdr header;
        memcpy(&header, image, sizeof header);
        targets.of->sm = (header.e_ident[EI_ABIVERSION] >= NEW_CUBIN_ABI ? header.e_flags >> 8 : header.e_flags) & 0xff;
        return targets;
    }
    /* PTX is text, and begins with a comment, a directive or white space. */
    const char *target = strchr("/. \t\r\n", *(const char *)image) != NULL ? strstr(image, ".target sm_") : NULL;
    char *end = NULL;
    if (target != NULL)
        *targets.of = (struct image_target){(uint16_t)strtoul(target + strlen(".target sm_"), &end, 10), true, '\0'};
    if (end != NULL && (*end == 'a' || *end == 'f'))
        targets.of->suffix = *end;
    return targets;
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t added;
static struct {
    const void *handle;
    struct image_targets targets;
} kept[KEPT_IMAGES];

void images_add(const void *handle, const struct image_targets *targets) {
    pthread_mutex_lock(&lock);
    kept[added % KEPT_IMAGES].handle = handle;
    kept[added++ % KEPT_IMAGES].targets = *targets;
    pthread_mutex_unlock(&lock);
}

/* The newest comes first, since a handle may have been used before. */
struct image_targets images_find(const void *handle) {
    struct image_targets targets = {0};
    pthread_mutex_lock(&lock);
    for (size_t age = 1; age <= added && age <= KEPT_IMAGES; ++age) {
        if (kept[(added - age) % KEPT_IMAGES].handle == handle) {
            targets = kept[(added - age) % KEPT_IMAGES].targets;
            break;
        }
    }
    pthread_mutex_unlock(&lock);
    return targets;
}

static void add_targets(struct buffer *text, const struct image_targets *targets, bool is_ptx) {
    const size_t start = text->size;
    for (const struct image_target *target = targets->of; target->sm != 0; ++target) {
        if (target->is_ptx == is_ptx)
            buffer_printf(text, "%s%s_%u%.1s",
                          text->size > start ? ", "
                          : is_ptx           ? "PTX for "
                                             : "machine code for ",
                          is_ptx ? "compute" : "sm", target->sm, &target->suffix);
    }
    if (text->size == start)
        buffer_add_text(text, is_ptx ? "no PTX" : "no machine code");
}

void images_explain(const struct image_targets *targets, uint32_t sm, struct problem *reason) {
    struct buffer text = {0};
    if (targets->of->sm != 0) {
        buffer_add_text(&text, "its binary has ");
        add_targets(&text, targets, false);
        buffer_add_text(&text, " and ");
        add_targets(&text, targets, true);
    }
    problem_set(reason, "%s, %s this GPU is sm_%u; add -gencode arch=compute_%u,code=sm_%u to the build",
                text.size > 0 ? buffer_text(&text) : "the kernel was not built for this GPU",
                text.size > 0 ? "but" : "and", sm, sm, sm);
    buffer_free(&text);
}
