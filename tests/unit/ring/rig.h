/* A ring with its control block, and an audit of what a reader gives. */
#ifndef DEVLOG_TESTS_RIG_H
#define DEVLOG_TESTS_RIG_H

#include "ring/reader.h"
#include "ring/store.h"
#include "statements.h"
#include "warp.h"

#define RIG_WARP_SLOTS 4U

struct rig {
    char folder[32];
    int folder_fd;
    struct store store;
    struct devlog_control *control;
    struct devlog_overflow *overflow; /* NULL until rig_serve_overflow has opened it. */
    struct devlog_channel *log;
    uint32_t depths[RIG_WARP_SLOTS * 32];
    uint64_t logged;
};

/* Makes a ring of the smallest size, in a file. */
struct rig *rig_open(enum devlog_when_full when_full);
void rig_close(struct rig *rig);

/* Opens a view of the ring's file, as another process would. */
struct ring *rig_open_file(struct rig *rig);

/* Claims all that is left of the fixed table of sites. */
void rig_fill_sites(struct rig *rig);

/* Opens the overflow table if writers have asked for it, as the watcher thread does. It can be a warp's in_nap. */
void rig_serve_overflow(void *rig);

/* One warp of a one-dimensional block. */
struct warp rig_warp(const struct rig *rig, uint32_t lanes);

/* A record's id tells its shape and its lane. Each call takes new ids, and returns the first. */
uint32_t rig_log(struct rig *rig, const struct warp *warp, unsigned shape);

struct audit {
    uint64_t shown;
    uint64_t lost;
    uint64_t wrong; /* Records whose text, lane or seq is not what was logged. */
    uint32_t last_id;
    uint32_t sought_id; /* Records with ids from this one to 31 more are counted in `found`. */
    uint64_t found;
};

/* Reads all that the reader has for now. */
void audit_read(struct audit *audit, struct reader *reader);

/* Reads a whole ring, as a dump does. */
struct audit audit_dump(struct ring *ring, uint32_t sought_id);

#endif
