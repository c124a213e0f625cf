/* Declares what writers and the library share for the filter, beyond the control block's own words. Like layout.h, it
 * is an ABI. docs/filters.md explains how a change reaches a running kernel. */
#ifndef DEVLOG_DETAIL_FILTER_LAYOUT_H
#define DEVLOG_DETAIL_FILTER_LAYOUT_H

#include "layout.h"

/* A tick is 2^24 ns, or 17 ms. A thread trusts the settings only during the tick in which it read them. */
#define DEVLOG_TICK_SHIFT 24U

/* The bits of the control block's `filtered`. Writers built against release 1.0 only ask whether it is 0. */
#define DEVLOG_BY_THREAD 1U /* This is set for every filter. The ranges, the lanes and the warps apply. */
#define DEVLOG_BY_FILE 2U
#define DEVLOG_BY_LAUNCH 4U      /* The launch's number and its kernel apply. */
#define DEVLOG_REVISION_SHIFT 8U /* The bits from here on count the filter's changes. */

/* A hash of the last part of a path | a hash of the folder that holds it << 32. The second is 0 if the path names no
 * such folder. */
DEVLOG_INLINE DEVLOG_CONSTEXPR devlog_u64 devlog_file_key(const char *path) {
    devlog_u32 folder = 0;
    devlog_u32 name = 0;
    devlog_u32 dots = 0; /* How many characters of this part are dots. */
    devlog_u32 size = 0;
    for (; *path != 0; ++path) {
        if (*path != '/') {
            name = devlog_mix(name + 1U, DEVLOG_CAST(devlog_u8, *path));
            dots += *path == '.' ? 1U : 0U;
            ++size;
            continue;
        }
        /* An empty part or "." leaves the folder as it is, and after ".." it is unknown. */
        folder = dots != size ? name | 1U : size < 2U ? folder : 0U;
        name = dots = size = 0;
    }
    return DEVLOG_CAST(devlog_u64, folder) << 32 | name;
}

/* Says what is running, for the keys kernel and launch. There is one for each tag, and the tag's marker stores it. */
struct devlog_running {
    devlog_u32 grid;   /* In an even slot a devlog_grid_key, and in an odd one a devlog_shape_key, or else 0. */
    devlog_u32 kernel; /* The number that the library has given to the kernel's name. */
    devlog_u64 launch; /* This is 0 if it is unknown. */
};
DEVLOG_SIZE_IS(devlog_running, 16);

/* Tells a stream's launch from any other, by its devlog_shape_key and the low half of its grid's id. */
DEVLOG_INLINE DEVLOG_CONSTEXPR devlog_u32 devlog_grid_key(devlog_u32 shape, devlog_u32 grid_id) {
    return devlog_mix(devlog_mix(0, grid_id), shape);
}

/* A copy to the control block can be held up until a kernel ends, so the library first posts new settings in the ring,
 * laid out as in the control block. */
#define DEVLOG_POSTED 0x646574736f70ULL /* "posted", which a stray store is unlikely to write. */

#endif
