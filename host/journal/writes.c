/* The words that the GPU stores for the journal. */
#include "journal/writes.h"

static struct journal_write write32(uint64_t address, uint32_t value) {
    return (struct journal_write){address, value, sizeof value};
}

static struct journal_write write64(uint64_t address, uint64_t value) {
    return (struct journal_write){address, value, sizeof value};
}

uint64_t writes_tag_address(const struct context *context, uint32_t tag) {
    return CONTROL_ADDRESS(context, tags) + tag * sizeof(struct devlog_tag);
}

struct journal_write writes_set_tag(const struct context *context, uint32_t tag, const struct ring_kernel *kernel,
                                    uint32_t low) {
    const uint32_t *grid = kernel->grid;
    const uint32_t *block = kernel->block;
    return write64(writes_tag_address(context, tag),
                   (uint64_t)low << 32 | devlog_shape_key(grid[0], grid[1], grid[2], block[0], block[1], block[2]));
}

struct journal_write writes_set_tag_high(const struct context *context, uint32_t tag, uint32_t high) {
    return write32(writes_tag_address(context, tag) + offsetof(struct devlog_tag, high), high);
}

struct journal_write writes_clear_tag(const struct context *context, uint32_t tag) {
    return write32(writes_tag_address(context, tag), 0);
}

struct journal_write writes_set_branch(const struct context *context, uint32_t branch, uint32_t value) {
    return write32(context->address + context->store.ring->geometry.branches_offset + branch * sizeof value, value);
}

struct journal_write writes_finish(const struct context *context, uint32_t index, uint64_t number) {
    return write64(context->address + offsetof(struct ring_header, tracks) + index * sizeof(struct ring_track), number);
}
