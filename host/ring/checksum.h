/* Computes the part of an entry's checksum that covers its body. Any thread may call this. */
#ifndef DEVLOG_RING_CHECKSUM_H
#define DEVLOG_RING_CHECKSUM_H

#include <stdint.h>

/* Returns the sum of `count` records' checksums. The body is whole columns. Each record has `fixed_words` words, and
 * then its strings. */
uint32_t checksum_body(uint32_t fixed_words, uint32_t count, const uint8_t *body, uint32_t bytes);

#endif
