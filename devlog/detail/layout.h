/* The memory that writers and the library share. docs/protocol.md explains it.
 *
 * Writers are inlined into users' binaries, so this is an ABI: a change needs a new DEVLOG_LAYOUT, and the library
 * goes on serving the old one. It is both C11 and C++17, and includes nothing, since NVRTC has no standard headers. */
#ifndef DEVLOG_DETAIL_LAYOUT_H
#define DEVLOG_DETAIL_LAYOUT_H

#ifdef __CUDACC_RTC__
typedef unsigned long long devlog_u64;
#else
typedef __UINT64_TYPE__ devlog_u64;
#endif
typedef unsigned int devlog_u32;
typedef unsigned char devlog_u8;

#ifdef __CUDACC__
#define DEVLOG_INLINE __host__ __device__ __forceinline__
#elif defined(__cplusplus)
#define DEVLOG_INLINE inline __attribute__((always_inline))
#else
#define DEVLOG_INLINE static inline
#endif

#ifdef __cplusplus
#define DEVLOG_CONSTEXPR constexpr
#define DEVLOG_CAST(type, value) static_cast<type>(value)
#define DEVLOG_SIZE_IS(type, bytes) static_assert(sizeof(struct type) == (bytes), #type)
#else
#define DEVLOG_CONSTEXPR
#define DEVLOG_CAST(type, value) ((type)(value))
#define DEVLOG_SIZE_IS(type, bytes) _Static_assert(sizeof(struct type) == (bytes), #type)
#endif

#define DEVLOG_LAYOUT 1U

#define DEVLOG_UNIT_BYTES 16U /* Positions count these. */
#define DEVLOG_LINE_UNITS 4U  /* An entry takes whole cache lines of the host. */
#define DEVLOG_MAX_ARGS 32U
#define DEVLOG_MAX_STRING_BYTES 256U
#define DEVLOG_MAX_ENTRY_BYTES 12288U
#define DEVLOG_TIMEOUT_MS 2000U /* How long writers wait for a drain thread that stands still. */

/* ---- Sites ---- */

#define DEVLOG_SITE_BITS 12U /* A site's number is the granule where it starts. 0 is no site. */
#define DEVLOG_SITE_COUNT (1U << DEVLOG_SITE_BITS)
#define DEVLOG_SITE_MASK (DEVLOG_SITE_COUNT - 1U)
#define DEVLOG_SITE_LIMIT (1U << 18) /* Every site's number is below this, in the overflow table too. */
/* Failures that have no site are counted in the first granule, or in the last if they are fatal. No site takes either.
 */
#define DEVLOG_SITE_NONE_FATAL DEVLOG_SITE_MASK
#define DEVLOG_SITE_GRANULE_BYTES 64U
#define DEVLOG_SITE_CACHE_SLOTS 8192U

enum devlog_site_kind {
    DEVLOG_SITE_LOG = 1,
    DEVLOG_SITE_ASSERT = 2,
    DEVLOG_SITE_EXPECT = 3,
    DEVLOG_SITE_MARK = 4,
    DEVLOG_SITE_PROGRESS = 5,
    DEVLOG_SITE_NOTE = 6
};

/* A type byte is a scalar, plus its number of components (or a short string's words) in the top three bits. */
enum devlog_scalar {
    DEVLOG_SCALAR_NONE = 0,
    DEVLOG_SCALAR_I32 = 1,
    DEVLOG_SCALAR_U32 = 2,
    DEVLOG_SCALAR_BOOL = 3,
    DEVLOG_SCALAR_CHAR = 4,
    DEVLOG_SCALAR_F16 = 5,
    DEVLOG_SCALAR_BF16 = 6,
    DEVLOG_SCALAR_F32 = 7,
    DEVLOG_SCALAR_STRING = 8,       /* A length word. The bytes follow the entry's fixed columns. */
    DEVLOG_SCALAR_SHORT_STRING = 9, /* In a mark: the bytes themselves, cut unless the last is NUL. */
    DEVLOG_SCALAR_I64 = 16,         /* From here on a component takes two words. */
    DEVLOG_SCALAR_U64 = 17,
    DEVLOG_SCALAR_F64 = 18,
    DEVLOG_SCALAR_POINTER = 19
};
#define DEVLOG_TYPE_SHIFT 5U
#define DEVLOG_SCALAR_MASK 31U

#define DEVLOG_STRING_LENGTH_MASK 0xffffU
#define DEVLOG_STRING_CUT 0x10000U
#define DEVLOG_STRING_NULL 0x20000U

DEVLOG_INLINE DEVLOG_CONSTEXPR devlog_u32 devlog_type_words(devlog_u32 type) {
    return (type >> DEVLOG_TYPE_SHIFT) * ((type & DEVLOG_SCALAR_MASK) >= DEVLOG_SCALAR_I64 ? 2U : 1U);
}

/* It is followed by a type byte for each argument, then four strings that end in NUL: the function, the file, the
 * macro's arguments as they were written, and the format. */
struct devlog_site {
    devlog_u64 tally; /* Failures so far, or a bar's counter. Stores can land out of order, so it is a lower bound. */
    devlog_u64 total; /* A bar's total. For failures the host stores it: the tally when they were last taken. */
    devlog_u64 key;   /* devlog_key_add over all that follows, with the number of granules in its low bits. */
    devlog_u32 line;
    devlog_u32 traits; /* kind | level << 8 | arguments << 16 */
};
DEVLOG_SIZE_IS(devlog_site, 32);

#define DEVLOG_KEY_SEED 0xcbf29ce484222325ULL

DEVLOG_INLINE DEVLOG_CONSTEXPR devlog_u64 devlog_key_add(devlog_u64 key, devlog_u32 value) {
    key = (key ^ value) * 0x9e3779b97f4a7c15ULL;
    return key ^ (key >> 29);
}

#define DEVLOG_KEPT_FAILURES 4U /* How many failures of a site keep their values. */
#define DEVLOG_ROUND_SHIFT 48U  /* A bar's counter is its round above this bit, and what is done below it. */

/* ---- Entries ---- */

struct devlog_entry {
    devlog_u32 check;
    devlog_u32 place; /* The position, with its low DEVLOG_SITE_BITS replaced by the site. */
    devlog_u32 count; /* The high half of the ticket. */
    devlog_u32 lanes;
    devlog_u32 time_low;
    devlog_u32 time_high; /* 26 more bits of time | the warp's index in its block << 26 | DEVLOG_ENTRY_WIDE */
    devlog_u32 block_x;   /* For host code, the thread's id. */
    devlog_u32 grid_id;
};
DEVLOG_SIZE_IS(devlog_entry, 32);

#define DEVLOG_ENTRY_WARP_SHIFT 26U
#define DEVLOG_ENTRY_WIDE 0x80000000U

/* Follows a wide header. After a narrow one its place means nothing, which saves finding the tag. */
struct devlog_entry_extension {
    devlog_u32 block_yz; /* y | z << 16 */
    devlog_u32 shape;    /* blockDim.x | blockDim.y << 11 | ten more bits of the grid's id << 22 */
    devlog_u32 tag_low;
    devlog_u32 tag_high;
};
DEVLOG_SIZE_IS(devlog_entry_extension, 16);

/* With a lane for each of its units, the first line is sent in one store, so the body begins after it. */
DEVLOG_INLINE DEVLOG_CONSTEXPR devlog_u32 devlog_body_offset(devlog_u32 records) {
    return records >= DEVLOG_LINE_UNITS ? 64U : 48U;
}

DEVLOG_INLINE DEVLOG_CONSTEXPR devlog_u32 devlog_entry_units(devlog_u32 records, devlog_u32 body_bytes) {
    return (devlog_body_offset(records) + body_bytes + 63U) / 64U * DEVLOG_LINE_UNITS;
}

#define DEVLOG_MULTIPLIER 0x9e3779b1U

/* One step of an entry's checksum. */
DEVLOG_INLINE DEVLOG_CONSTEXPR devlog_u32 devlog_mix(devlog_u32 state, devlog_u32 word) {
    const devlog_u64 product = DEVLOG_CAST(devlog_u64, state ^ word) * DEVLOG_MULTIPLIER;
    return DEVLOG_CAST(devlog_u32, product) ^ DEVLOG_CAST(devlog_u32, product >> 32);
}

DEVLOG_INLINE DEVLOG_CONSTEXPR devlog_u32 devlog_lane_seed(devlog_u32 rank) {
    return (rank + 1U) * 0xc2b2ae35U;
}

/* `sum` is of each record's checksum, and of devlog_fold_unit over the header's second half and its extension. */
DEVLOG_INLINE DEVLOG_CONSTEXPR devlog_u32 devlog_entry_check(devlog_u32 sum, devlog_u32 lanes, devlog_u32 site,
                                                             devlog_u32 position, devlog_u32 count) {
    return devlog_mix(sum ^ devlog_mix(devlog_mix(lanes, site), position), count);
}

/* A cheaper step, for words that are seldom alike. */
DEVLOG_INLINE DEVLOG_CONSTEXPR devlog_u32 devlog_fold(devlog_u32 state, devlog_u32 word) {
    return state * DEVLOG_MULTIPLIER + word;
}

DEVLOG_INLINE DEVLOG_CONSTEXPR devlog_u32 devlog_fold_unit(devlog_u32 x, devlog_u32 y, devlog_u32 z, devlog_u32 w) {
    return devlog_fold(devlog_fold(devlog_fold(x, y), z), w);
}

/* ---- Marks ---- */

#define DEVLOG_MARK_LEVELS 4U
#define DEVLOG_MARK_ARGS 3U
#define DEVLOG_MARK_WORDS 6U
#define DEVLOG_MARK_TIME_SHIFT 20U

struct devlog_mark {
    devlog_u32 place; /* A checksum of the warp and the rest of this, with its low bits replaced by the site. */
    devlog_u32 time;  /* Nanoseconds >> DEVLOG_MARK_TIME_SHIFT */
    devlog_u32 words[DEVLOG_MARK_WORDS];
    devlog_u8 inside[32]; /* Each lane stores its own: devlog_mark_tag on entry, 0 when the scope ends. */
};

struct devlog_warp {
    devlog_u32 block_x;
    devlog_u32 block_yz;
    devlog_u32 grid_id;
    devlog_u32 index;
    struct devlog_mark marks[DEVLOG_MARK_LEVELS]; /* A stack, outermost first. */
};
DEVLOG_SIZE_IS(devlog_warp, 272);

DEVLOG_INLINE DEVLOG_CONSTEXPR devlog_u32 devlog_mark_tag(devlog_u32 site) {
    return (site * 0x01010102U + 0x01000000U) >> 24; /* site % 255 + 1, in two instructions */
}

/* ---- Flow control ---- */

/* The words of a ring's header that writers touch. */
struct devlog_ring_words {
    devlog_u64 drain; /* The host stores it: how far writers may go | an even heartbeat << 32. */
    devlog_u64 reserved[7];
    devlog_u64 near_position; /* Writers store these: the halves of a recent ticket, each widened to 64 bits. */
    devlog_u64 near_count;
    devlog_u32 sites_full;
    devlog_u32 reserved_too[11];
};
DEVLOG_SIZE_IS(devlog_ring_words, 128);

enum devlog_when_full {
    DEVLOG_FULL_WAIT = 0,
    DEVLOG_FULL_OVERWRITE = 1,
    DEVLOG_FULL_DROP = 2,
    DEVLOG_FULL_FROZEN = 3 /* An assertion has failed. */
};

/* A place to write entries. Its three parts are on separate cache lines, as they are used so differently. */
struct devlog_channel {
    devlog_u64 data;
    devlog_u32 unit_mask;
    devlog_u32 step_units; /* The most that `limit` moves at a time. */
    devlog_u64 reserved[14];

    devlog_u64 ticket; /* position | records << 32 */
    devlog_u64 reserved_ticket[15];

    devlog_u32 limit; /* An entry that ends at or before this position may be written. */
    devlog_u32 when_full;
    devlog_u64 heard; /* The drain's last heartbeat << 32 | when it was first seen, in 2^20 ns. */
    devlog_u64 near_position;
    devlog_u64 near_count;
    devlog_u64 reserved_limit[12];
};
DEVLOG_SIZE_IS(devlog_channel, 384);

enum devlog_channel_index { DEVLOG_CHANNEL_KEPT = 0, DEVLOG_CHANNEL_LOG = 1, DEVLOG_CHANNELS = 2 };

/* Says which journalled launch a stream is running. Stream writes set it before the launch and clear it after. */
struct devlog_tag {
    devlog_u32 shape; /* devlog_shape_key, or 0 between launches. */
    devlog_u32 low;
    devlog_u32 high;
    devlog_u32 used; /* 0 ends the list. */
};
#define DEVLOG_TAG_SLOTS 128U

DEVLOG_INLINE DEVLOG_CONSTEXPR devlog_u32 devlog_shape_key(devlog_u32 grid_x, devlog_u32 grid_y, devlog_u32 grid_z,
                                                           devlog_u32 block_x, devlog_u32 block_y, devlog_u32 block_z) {
    const devlog_u32 grid = devlog_fold(devlog_fold(grid_x, grid_y), grid_z);
    return devlog_fold(devlog_fold(devlog_fold(grid, block_x), block_y), block_z) * 2U + 1U;
}

struct devlog_range {
    devlog_u32 first;
    devlog_u32 span; /* last - first */
};

#define DEVLOG_STOPPED 255U /* As a level: nothing at all is recorded. */

/* One for each context, in device memory, and one for host code. Addresses are as the writers see them. */
struct devlog_control {
    devlog_u32 level;
    devlog_u32 filtered;
    devlog_u32 warp_slots; /* A kernel has this in its binding, and finds the depths right after this block. */
    devlog_u32 reserved_half;
    devlog_u64 words;              /* struct devlog_ring_words, in the ring */
    devlog_u64 sites;              /* in the ring */
    devlog_u64 warps;              /* struct devlog_warp for each slot, in the ring */
    devlog_u64 depths;             /* A word for each lane of each slot: whose it is, and its depth in marks. */
    struct devlog_range filter[6]; /* blockIdx, then threadIdx */
    devlog_u64 reserved[20];

    struct devlog_channel channels[DEVLOG_CHANNELS];
    struct devlog_tag tags[DEVLOG_TAG_SLOTS + 8U];
    devlog_u64 site_cache[DEVLOG_SITE_CACHE_SLOTS]; /* Published sites: a key, with the site in its low bits. */
    devlog_u64 site_owners[DEVLOG_SITE_COUNT];      /* The key of the site that starts at each granule. */
    devlog_u64 tallies[DEVLOG_SITE_COUNT];
    devlog_u64 taken[DEVLOG_SITE_COUNT]; /* The host stores it: a site's tally when its failures were last taken. */
};
DEVLOG_SIZE_IS(devlog_control, 167040);

/* ---- Binding ---- */

/* The variable `devlog_binding` of each device module. */
struct devlog_binding_words {
    devlog_u64 control;
    devlog_u64 layout;
    /* Fixed for a context. A mark needs them to know what to load, so they can't wait for a load themselves. */
    devlog_u32 warp_slots;
    devlog_u32 warps_per_sm;
};

#ifndef __CUDACC_RTC__

/* A source file that includes devlog.cuh. */
struct devlog_module {
    devlog_u32 layout;
    /* Finds devlog_binding in the current context, and returns a cudaError_t. NULL in plain C++. */
    int (*locate)(void **address);
};

struct devlog_launch_call {
    void *function;   /* A CUfunction, or NULL if the runtime has none. */
    const char *name; /* As the caller wrote it. */
    void *stream;
    devlog_u32 grid[3];
    devlog_u32 block[3];
    devlog_u64 shared_bytes;
    int (*launch)(void *context); /* Returns a cudaError_t. */
    void *context;
};

/* What the library gives a module. The header finds it at run time, so that it links without the library. */
struct devlog_library {
    struct devlog_control *control;
    devlog_u32 (*thread_id)(void);
    devlog_u32 (*thread_slot)(void);
    int (*launch)(const struct devlog_launch_call *call);
    void (*before_abort)(void);
    void (*remove_module)(const struct devlog_module *module);
};

#define DEVLOG_LIBRARY_NAME "libdevlog.so.1"
#define DEVLOG_ADD_MODULE_NAME "devlog_add_module"
/* Returns NULL, and says why, if the module's layout is too new. */
typedef const struct devlog_library *(*devlog_add_module_function)(const struct devlog_module *module);

#endif

#endif
