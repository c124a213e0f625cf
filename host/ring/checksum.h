/* The part of an entry's checksum that covers its body. */
#ifndef DEVLOG_RING_CHECKSUM_H
#define DEVLOG_RING_CHECKSUM_H

#include <stdint.h>

/* The sum of `count` records' checksums. The body is whole columns, of which `fixed_words` a record are fixed. */
uint32_t checksum_body(uint32_t fixed_words, uint32_t count, const uint8_t *body, uint32_t bytes);

#endif
