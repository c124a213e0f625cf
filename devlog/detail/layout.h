/* Declares the memory that writers and the library share. docs/protocol.md explains how it is used.
 *
 * Writers are inlined into users' binaries, so this file is an ABI. A reserved word may be given a meaning, if zero
 * keeps the old behaviour. Any other change needs a new DEVLOG_LAYOUT, and the library must go on serving the old one.
 * The file is both C11 and C++17, and includes nothing, since NVRTC has no standard headers. */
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

#define DEVLOG_UNIT_BYTES 16U /* A position in the log counts units of this size. */
#define DEVLOG_LINE_UNITS 4U  /* An entry takes whole cache lines of the host, each of this many units. */
#define DEVLOG_MAX_ARGS 32U
#define DEVLOG_MAX_STRING_BYTES 256U
#define DEVLOG_MAX_ENTRY_BYTES 12288U
#define DEVLOG_TIMEOUT_MS 2000U /* How long writers wait for a thread of the library that does not respond. */

/* ---- Sites ----
 *
 * A site is a statement's description in the ring. Its number is the granule at which it starts, and 0 means no site.
 * Numbers below DEVLOG_SITE_COUNT are in the fixed table, which every ring has. Higher ones are in the overflow table,
 * which the library opens only when a program has nearly filled the fixed one. */

#define DEVLOG_SITE_BITS 12U
#define DEVLOG_SITE_COUNT (1U << DEVLOG_SITE_BITS)
#define DEVLOG_SITE_MASK (DEVLOG_SITE_COUNT - 1U)
#define DEVLOG_SITE_LIMIT_BITS 18U
#define DEVLOG_SITE_LIMIT (1U << DEVLOG_SITE_LIMIT_BITS) /* Every site's number is below this. */
#define DEVLOG_SITE_GRANULE_BYTES 64U
#define DEVLOG_SITE_CACHE_SLOTS 8192U

/* No site takes the first or the last granule of the fixed table. The first counts the failed expectations that found
 * no room for a site, and the last counts such assertions. */
#define DEVLOG_SITE_NONE_FATAL DEVLOG_SITE_MASK

/* The overflow table is divided into buckets of this many granules. No site takes a bucket's first or last granule. */
#define DEVLOG_SITE_BUCKET_GRANULES 512U

/* A reader takes a kind that it doesn't know for DEVLOG_SITE_LOG, so a new kind must write ordinary entries. */
enum devlog_site_kind {
    DEVLOG_SITE_LOG = 1,
    DEVLOG_SITE_ASSERT = 2,
    DEVLOG_SITE_EXPECT = 3,
    DEVLOG_SITE_MARK = 4,
    DEVLOG_SITE_PROGRESS = 5,
    DEVLOG_SITE_NOTE = 6,
    DEVLOG_SITE_TILE = 7,    /* Its format is a label, and its one argument a matrix. */
    DEVLOG_SITE_SPAN = 8,    /* DEVLOG_SPAN_WORDS follow the words of its arguments. */
    DEVLOG_SITE_COUNTER = 9, /* It writes no entries. Its tally counts for DEVLOG_ONCE or DEVLOG_EVERY. */
    DEVLOG_SITE_SAMPLED = 10 /* The record of a DEVLOG_ONCE or DEVLOG_EVERY, which any thread may have written. */
};

/* An argument's type byte holds a scalar, and its number of components in the top three bits. A component takes one
 * word if the scalar is below 16, and otherwise two. Later scalars must keep to that rule, because it is how a reader
 * finds the size of a type that it doesn't know. */
enum devlog_scalar {
    DEVLOG_SCALAR_NONE = 0,
    DEVLOG_SCALAR_I32 = 1,
    DEVLOG_SCALAR_U32 = 2,
    DEVLOG_SCALAR_BOOL = 3,
    DEVLOG_SCALAR_CHAR = 4,
    DEVLOG_SCALAR_F16 = 5,
    DEVLOG_SCALAR_BF16 = 6,
    DEVLOG_SCALAR_F32 = 7,
    DEVLOG_SCALAR_STRING = 8,       /* The word holds the length. The text follows the entry's fixed columns. */
    DEVLOG_SCALAR_SHORT_STRING = 9, /* A mark's words hold the text itself, which was cut unless it ends in NUL. */
    DEVLOG_SCALAR_COMPOSITE = 10,   /* An array or a struct. composite_layout.h says how its site describes it. */
    DEVLOG_SCALAR_E4M3 = 11,
    DEVLOG_SCALAR_E5M2 = 12,
    DEVLOG_SCALAR_I64 = 16,
    DEVLOG_SCALAR_U64 = 17,
    DEVLOG_SCALAR_F64 = 18,
    DEVLOG_SCALAR_POINTER = 19,
    DEVLOG_SCALAR_I128 = 20, /* This and U128 have two components, which are the low half and the high half. */
    DEVLOG_SCALAR_U128 = 21
};
#define DEVLOG_TYPE_SHIFT 5U
#define DEVLOG_SCALAR_MASK 31U

#define DEVLOG_STRING_LENGTH_MASK 0xffffU
#define DEVLOG_STRING_CUT 0x10000U
#define DEVLOG_STRING_NULL 0x20000U

DEVLOG_INLINE DEVLOG_CONSTEXPR devlog_u32 devlog_type_words(devlog_u32 type) {
    return (type >> DEVLOG_TYPE_SHIFT) * ((type & DEVLOG_SCALAR_MASK) >= DEVLOG_SCALAR_I64 ? 2U : 1U);
}

/* The start of a site. A type byte for each argument follows, then four strings that end in NUL: the function, the
 * file, the macro's arguments as they were written, and the format. */
struct devlog_site {
    devlog_u64 tally; /* The failures so far, or a bar's counter. It is a lower bound: stores can land out of order. */
    devlog_u64 total; /* A bar's total. For failures, the host stores here the tally when they were last taken. */
    devlog_u64 key;   /* A hash of all that follows, with the site's size in granules in its low DEVLOG_SITE_BITS. */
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
#define DEVLOG_ROUND_SHIFT 48U  /* A bar's counter is its round << this, plus the amount done in that round. */

/* A tally of failures counts them in its low bits. In the rest it counts the samples, which wrap. */
#define DEVLOG_SAMPLE_SHIFT 56U
#define DEVLOG_FAILURES_MASK ((1ULL << DEVLOG_SAMPLE_SHIFT) - 1U)

/* A span's own words: the two halves of the time at which it ended, the low half of its duration in nanoseconds, and
 * then 16 more bits of its duration | the SM << 16 | the warp's slot in that SM << 26. */
#define DEVLOG_SPAN_WORDS 4U

/* ---- Entries ---- */

/* The header of an entry, which holds the records that the lanes of one warp write together. */
struct devlog_entry {
    devlog_u32 check; /* See devlog_entry_check. */
    devlog_u32 place; /* devlog_place of the entry's position and its site. */
    devlog_u32 count; /* The high half of the ticket, which counts the records before this entry. */
    devlog_u32 lanes; /* A mask of the lanes that have a record here. */
    devlog_u32 time_low;
    devlog_u32 time_high; /* 26 more bits of time | the warp's index in its block << 26 | DEVLOG_ENTRY_WIDE */
    devlog_u32 block_x;   /* blockIdx.x, or a host thread's id. */
    devlog_u32 grid_id;
};
DEVLOG_SIZE_IS(devlog_entry, 32);

#define DEVLOG_ENTRY_WARP_SHIFT 26U
#define DEVLOG_ENTRY_WIDE 0x80000000U

/* Packs a site's number into a word whose high bits the reader can work out: a position, or a checksum. Given that
 * word and the result, it returns the site's number again. */
DEVLOG_INLINE DEVLOG_CONSTEXPR devlog_u32 devlog_place(devlog_u32 word, devlog_u32 site) {
    return (word & ~DEVLOG_SITE_MASK) ^ site;
}

/* This follows a header that has DEVLOG_ENTRY_WIDE set. Otherwise these bytes mean nothing, and the writer is spared
 * the search for its launch's tag. */
struct devlog_entry_extension {
    devlog_u32 block_yz; /* y | z << 16 */
    devlog_u32 shape;    /* blockDim.x | blockDim.y << 11 | ten more bits of the grid's id << 22 */
    devlog_u32 tag_low;
    devlog_u32 tag_high;
};
DEVLOG_SIZE_IS(devlog_entry_extension, 16);

/* Where an entry's values start. Four or more lanes send the first line in one store, so it then holds no values. */
DEVLOG_INLINE DEVLOG_CONSTEXPR devlog_u32 devlog_body_offset(devlog_u32 records) {
    return records >= DEVLOG_LINE_UNITS ? 64U : 48U;
}

DEVLOG_INLINE DEVLOG_CONSTEXPR devlog_u32 devlog_entry_units(devlog_u32 records, devlog_u32 body_bytes) {
    return (devlog_body_offset(records) + body_bytes + 63U) / 64U * DEVLOG_LINE_UNITS;
}

#define DEVLOG_MULTIPLIER 0x9e3779b1U

/* Takes one word into a checksum. */
DEVLOG_INLINE DEVLOG_CONSTEXPR devlog_u32 devlog_mix(devlog_u32 state, devlog_u32 word) {
    const devlog_u64 product = DEVLOG_CAST(devlog_u64, state ^ word) * DEVLOG_MULTIPLIER;
    return DEVLOG_CAST(devlog_u32, product) ^ DEVLOG_CAST(devlog_u32, product >> 32);
}

/* The value from which the checksum of an entry's record number `rank` starts. */
DEVLOG_INLINE DEVLOG_CONSTEXPR devlog_u32 devlog_lane_seed(devlog_u32 rank) {
    return (rank + 1U) * 0xc2b2ae35U;
}

/* An entry's checksum. `sum` adds up each record's checksum, and devlog_fold_unit of the header's second half and of
 * its extension. */
DEVLOG_INLINE DEVLOG_CONSTEXPR devlog_u32 devlog_entry_check(devlog_u32 sum, devlog_u32 lanes, devlog_u32 site,
                                                             devlog_u32 position, devlog_u32 count) {
    return devlog_mix(sum ^ devlog_mix(devlog_mix(lanes, site), position), count);
}

/* Takes one word into a checksum, more cheaply than devlog_mix. It suits words that are seldom alike. */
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
    devlog_u32 place; /* devlog_place of a checksum, which covers the warp and this mark, and of the site. */
    devlog_u32 time;  /* Nanoseconds >> DEVLOG_MARK_TIME_SHIFT */
    devlog_u32 words[DEVLOG_MARK_WORDS];
    devlog_u8 inside[32]; /* Each lane stores its own byte: devlog_mark_tag on entry, and 0 on exit. */
};

/* The slot in which one resident warp, or one host thread, says where it is. */
struct devlog_warp {
    devlog_u32 block_x;
    devlog_u32 block_yz;
    devlog_u32 grid_id;
    devlog_u32 index;
    struct devlog_mark marks[DEVLOG_MARK_LEVELS]; /* A stack, outermost first. */
};
DEVLOG_SIZE_IS(devlog_warp, 272);

/* Computes site % 255 + 1 in two instructions. */
DEVLOG_INLINE DEVLOG_CONSTEXPR devlog_u32 devlog_mark_tag(devlog_u32 site) {
    return (site * 0x01010101U + 0x01008000U) >> 24;
}

/* ---- Flow control ---- */

#define DEVLOG_OVERFLOW_REFUSED 1U

/* The words of a ring's header that writers touch. */
struct devlog_ring_words {
    devlog_u64 drain; /* The drain thread stores how far writers may go | a heartbeat, which is even, << 32. */
    devlog_u64 overflow_answer; /* The library stores the overflow table's address, or DEVLOG_OVERFLOW_REFUSED. */
    devlog_u64 posted;          /* DEVLOG_POSTED while the ring has settings that the control block may still lack. */
    devlog_u64 reserved[5];

    /* Writers store the rest. */
    devlog_u64 near_position; /* This and near_count are the halves of a recent ticket, each widened to 64 bits. */
    devlog_u64 near_count;
    devlog_u32 sites_full;      /* Nonzero once a statement has found no room for its site. */
    devlog_u32 overflow_wanted; /* Nonzero once writers have asked the library to open the overflow table. */
    devlog_u32 waiting_site;    /* This and waiting_position belong to the last entry that had to wait at the limit. */
    devlog_u32 waiting_position;
    devlog_u32 reserved_too[8];
};
DEVLOG_SIZE_IS(devlog_ring_words, 128);

/* What a writer does when its entry would end past the limit. */
enum devlog_when_full {
    DEVLOG_FULL_WAIT = 0,
    DEVLOG_FULL_OVERWRITE = 1,
    DEVLOG_FULL_DROP = 2,
    DEVLOG_FULL_FROZEN = 3 /* An assertion has failed, so writers wait for the context to die. */
};

/* A place to write entries. Its constants, its ticket and its limit are on separate cache lines, because the first
 * never change, every writer changes the second, and every writer reads the third. */
struct devlog_channel {
    devlog_u64 data;       /* The address of the entries, in the ring. */
    devlog_u32 unit_mask;  /* Their size in units, less one. */
    devlog_u32 step_units; /* The most that `limit` moves at a time. */
    devlog_u64 reserved[14];

    devlog_u64 ticket; /* The next entry's position | the number of records before it << 32. */
    devlog_u64 reserved_ticket[15];

    devlog_u32 limit;         /* An entry that ends at or before this position may be written. */
    devlog_u32 when_full;     /* enum devlog_when_full */
    devlog_u64 heard;         /* Writers built against release 1.0 time the drain thread's heartbeat in this word. */
    devlog_u64 near_position; /* This and near_count are the originals of those in devlog_ring_words. */
    devlog_u64 near_count;
    devlog_u64 stall;    /* ~(the last heartbeat) << 32 | the time waited on it << 20 | the time of the last look */
    devlog_u64 sleepers; /* How many host threads are asleep before taking a ticket. */
    devlog_u32 blocked;  /* Nonzero while a host thread that holds a ticket is waiting for room. */
    devlog_u32 reserved_half;
    devlog_u64 reserved_limit[9];
};
DEVLOG_SIZE_IS(devlog_channel, 384);

/* The kept channel holds the first failures, and is never overwritten. The log holds every record. */
enum devlog_channel_index { DEVLOG_CHANNEL_KEPT = 0, DEVLOG_CHANNEL_LOG = 1, DEVLOG_CHANNELS = 2 };

/* Says which journalled launch a stream is running. Stream writes set it before the launch and clear it after. */
struct devlog_tag {
    devlog_u32 shape; /* devlog_shape_key, or 0 between launches. */
    devlog_u32 low;
    devlog_u32 high;
    devlog_u32 used; /* The first tag in which this is 0 ends the list. */
};
#define DEVLOG_TAG_SLOTS 128U

DEVLOG_INLINE DEVLOG_CONSTEXPR devlog_u32 devlog_shape_key(devlog_u32 grid_x, devlog_u32 grid_y, devlog_u32 grid_z,
                                                           devlog_u32 block_x, devlog_u32 block_y, devlog_u32 block_z) {
    const devlog_u32 grid = devlog_fold(devlog_fold(grid_x, grid_y), grid_z);
    return devlog_fold(devlog_fold(devlog_fold(grid, block_x), block_y), block_z) * 2U + 1U;
}

/* ---- The level and the filter. filter_layout.h has the rest. ---- */

struct devlog_range {
    devlog_u32 first;
    devlog_u32 span; /* last - first */
};

#define DEVLOG_STOPPED 255U /* As a level, this means that logging is off. */

#define DEVLOG_KERNEL_BITS 512U

/* The keys of a filter other than block and thread. */
struct devlog_keys {
    devlog_u32 revision; /* As in `filtered`. If they differ, one of the two came from a stale line of a cache. */
    devlog_u32 reserved_word;
    devlog_u32 hidden_lanes; /* A bit for each lane that doesn't log. */
    devlog_u32 hidden_warps; /* The same for each warp of a block. */
    devlog_u64 file;         /* devlog_file_key */
    struct devlog_range lines;
    devlog_u64 first_launch;
    devlog_u64 launch_span;
    devlog_u32 kernels[DEVLOG_KERNEL_BITS / 32U]; /* A kernel logs if the bit at its number, modulo the size, is set. */
    devlog_u64 reserved[2];
};
DEVLOG_SIZE_IS(devlog_keys, 128);

/* The writers' own words for the overflow table, in host memory. Each array does for that table what the
 * array of the same name in devlog_control does for the fixed one, and is indexed in the same way. */
struct devlog_overflow {
    devlog_u64 site_cache[DEVLOG_SITE_LIMIT];
    devlog_u64 site_owners[DEVLOG_SITE_LIMIT];
    devlog_u64 tallies[DEVLOG_SITE_LIMIT];
    devlog_u64 taken[DEVLOG_SITE_LIMIT];
};
DEVLOG_SIZE_IS(devlog_overflow, 8388608);

/* The control block. Each CUDA context has one in device memory, and host code has one in the library's memory. Its
 * addresses are as the writers see them. Device code finds the depths directly after it, so it can never grow. */
struct devlog_control {
    devlog_u32 level;      /* The lowest level that is recorded, or DEVLOG_STOPPED. */
    devlog_u32 filtered;   /* 0 if there is no filter. Otherwise the DEVLOG_BY_ bits, and the revision. */
    devlog_u32 warp_slots; /* 0 if marks are off. Host code reads this here, and device code in its binding. */
    devlog_u32 tick;       /* Writers store the present tick, so that a cached copy of these words shows its age. */
    devlog_u64 words;      /* The address of the ring's struct devlog_ring_words. */
    devlog_u64 sites;      /* The address of the ring's fixed table of sites. */
    devlog_u64 warps;      /* The address of the ring's struct devlog_warp for each slot. */
    devlog_u64 depths;     /* The address of a word for each lane of each slot: its depth in marks. */
    struct devlog_range filter[6]; /* The ranges of blockIdx, then of threadIdx, that log. */
    devlog_u64 overflow;           /* The address of a struct devlog_overflow, stored before the library's answer. */
    devlog_u64 overflow_sites;     /* Writers copy the overflow table's address here. Until then it is 0. */
    devlog_u32 overflow_refused;   /* Nonzero if writers must not wait for the overflow table. */
    devlog_u32 posted_offset;      /* How far the posted settings are from the ring's struct devlog_ring_words. */
    devlog_u64 running;            /* The address of a struct devlog_running for each tag. */
    struct devlog_keys keys;

    struct devlog_channel channels[DEVLOG_CHANNELS];
    struct devlog_tag tags[DEVLOG_TAG_SLOTS + 8U];
    devlog_u64 site_cache[DEVLOG_SITE_CACHE_SLOTS]; /* A hash table of published sites. See cached_site. */
    devlog_u64 site_owners[DEVLOG_SITE_COUNT];      /* The key of the site that starts at each granule. */
    devlog_u64 tallies[DEVLOG_SITE_COUNT];          /* Each site's exact count of failures, or its bar's counter. */
    devlog_u64 taken[DEVLOG_SITE_COUNT]; /* The host stores here a site's tally when it takes its failures. */
};
DEVLOG_SIZE_IS(devlog_control, 167040);

/* ---- Binding ---- */

/* The variable `devlog_binding` of each device module. `control` is 0 until the library binds the module. */
struct devlog_binding_words {
    devlog_u64 control;
    devlog_u64 layout;
    /* A mark needs these two to form the addresses that it loads. Here they cost no load from global memory. */
    devlog_u32 warp_slots;
    devlog_u32 warps_per_sm;
};

#ifndef __CUDACC_RTC__

/* Each source file that includes devlog.cuh registers one of these with the library. */
struct devlog_module {
    devlog_u32 layout;
    /* Finds devlog_binding in the current context, and returns a cudaError_t. It is NULL in plain C++. */
    int (*locate)(void **address);
};

/* A launch that DEVLOG_LAUNCH hands to the library, which calls `launch` to make it. */
struct devlog_launch_call {
    void *function;   /* A CUfunction, or NULL if the runtime has none. */
    const char *name; /* The kernel's name, as the caller wrote it. */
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
