/* Hashes text. The hash is no defence against an adversary. */
#ifndef DEVLOG_BASE_HASH_H
#define DEVLOG_BASE_HASH_H

#include <devlog/detail/layout.h>

#include <stddef.h>
#include <stdint.h>

/* Mixes the text into `hash`, which may start as anything. */
static inline uint64_t hash_text(uint64_t hash, const char *text, size_t bytes) {
    for (size_t i = 0; i < bytes; i++)
        hash = devlog_key_add(hash, (unsigned char)text[i]);
    return devlog_key_add(hash, (uint32_t)bytes);
}

#endif
