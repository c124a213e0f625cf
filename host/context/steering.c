/* Carries the level and the filter to a context's writers. */
#include "context/steering.h"

#include "base/loader_lock.h"
#include "context/context.h"

#include <devlog/detail/filter_layout.h>

#define REVISIONS (1U << (32U - DEVLOG_REVISION_SHIFT))

/* The parts of a control block that hold the settings. */
struct control_settings {
    _Alignas(uint64_t) uint32_t gate[2]; /* `level` and `filtered` */
    struct devlog_range ranges[6];
    struct devlog_keys keys;
};

static struct devlog_range range_of(const struct statement_filter *filter, enum filter_key key) {
    const uint64_t first = filter_has(filter, key) ? filter->ranges[key].first : 0;
    const uint64_t last = filter_has(filter, key) ? filter->ranges[key].last : UINT32_MAX;
    return (struct devlog_range){(uint32_t)first, (uint32_t)((last < UINT32_MAX ? last : UINT32_MAX) - first)};
}

static uint32_t mask_outside(struct devlog_range range) {
    return ~((range.span < 31 ? (2U << range.span) - 1U : UINT32_MAX) << range.first);
}

static bool shows_kernel(const struct context *context, uint32_t name) {
    return filter_shows_kernel(&context->steering.filter, ring_heap_text(context->store.ring, name));
}

static void describe_launches(const struct context *context, struct devlog_keys *keys) {
    const struct steering *steering = &context->steering;
    const struct statement_filter *filter = &steering->filter;
    keys->launch_span = UINT64_MAX;
    if (filter_has(filter, KEY_LAUNCH)) {
        /* No range holds 0, which stands for a launch whose number is unknown. */
        keys->first_launch = filter->ranges[KEY_LAUNCH].first > 0 ? filter->ranges[KEY_LAUNCH].first : 1;
        keys->launch_span = filter->ranges[KEY_LAUNCH].last - keys->first_launch;
    }
    if (!filter_has(filter, KEY_KERNEL)) {
        memset(keys->kernels, 0xff, sizeof keys->kernels);
        return;
    }
    for (size_t i = 0; i < ITEM_COUNT(uint32_t, steering->kernel_names); ++i) {
        const size_t bit = (i + 1) % DEVLOG_KERNEL_BITS;
        if (shows_kernel(context, ITEMS(uint32_t, steering->kernel_names)[i]))
            keys->kernels[bit / 32] |= 1U << bit % 32;
    }
}

/* Call it with the lock held. */
static struct control_settings describe(const struct context *context) {
    const struct steering *steering = &context->steering;
    const struct statement_filter *filter = &steering->filter;
    struct control_settings settings = {.gate = {steering->level, 0},
                                        .keys = {.revision = steering->revision,
                                                 .hidden_lanes = mask_outside(range_of(filter, KEY_LANE)),
                                                 .hidden_warps = mask_outside(range_of(filter, KEY_WARP)),
                                                 .file = devlog_file_key(filter->file),
                                                 .lines = range_of(filter, KEY_FILE)}};
    for (enum filter_key key = KEY_BLOCK_X; key <= KEY_THREAD_Z; ++key)
        settings.ranges[key] = range_of(filter, key);
    describe_launches(context, &settings.keys);
    if (filter->given != 0)
        settings.gate[1] = DEVLOG_BY_THREAD | (filter_has(filter, KEY_FILE) ? DEVLOG_BY_FILE : 0U) |
                           (filter_needs_launch(filter) ? DEVLOG_BY_LAUNCH : 0U) |
                           steering->revision << DEVLOG_REVISION_SHIFT;
    return settings;
}

static void set_pending(struct context *context, bool pending) {
    context->steering.is_pending = pending;
    __atomic_store_n(&context->store.ring->header->words.posted, pending ? DEVLOG_POSTED : 0, __ATOMIC_RELEASE);
}

/* Call it with the lock held. A writer may take a mixture of these settings and the last. It takes them again in every
 * tick until the host's own copy has arrived, and that copy is whole. */
static void post(struct context *context) {
    const struct control_settings settings = describe(context);
    char *posted = (char *)context->store.ring->header + RING_POSTED_OFFSET;
    context_copy_words(posted + offsetof(struct devlog_control, keys), &settings.keys, sizeof settings.keys);
    context_copy_words(posted + offsetof(struct devlog_control, filter), settings.ranges, sizeof settings.ranges);
    context_copy_words(posted, settings.gate, sizeof settings.gate);
    ++context->steering.posts;
    set_pending(context, true);
}

static void revise(struct steering *steering) {
    steering->revision = (steering->revision + 1) % REVISIONS;
}

void steering_post(struct context *context, uint32_t level, const struct statement_filter *filter) {
    struct steering *steering = &context->steering;
    pthread_mutex_lock(&steering->lock);
    steering->level = level;
    if (filter != NULL) {
        steering->filter = *filter;
        /* Host code has files, but no blocks, warps or launches. */
        steering->filter.given &= context->ordinal >= 0 ? ~0U : 1U << KEY_FILE;
        steering->needs_launch = filter_needs_launch(&steering->filter);
        steering->needs_number = filter_has(&steering->filter, KEY_LAUNCH);
        revise(steering);
    }
    post(context);
    pthread_mutex_unlock(&steering->lock);
}

/* The level goes last, so that it never meets an older filter. */
static bool copy_to_control(struct context *context, const struct control_settings *settings, int64_t timeout_ns) {
    const uint32_t filtered = settings->gate[1];
    if (filtered != 0 && filtered != context->steering.sent_filtered) {
        if (!context_write_within(context, CONTROL_ADDRESS(context, keys), &settings->keys, sizeof settings->keys,
                                  timeout_ns) ||
            !context_write_within(context, CONTROL_ADDRESS(context, filter), settings->ranges, sizeof settings->ranges,
                                  timeout_ns))
            return false;
        context->steering.sent_filtered = filtered;
    }
    return context_write_within(context, CONTROL_ADDRESS(context, level), settings->gate, sizeof settings->gate,
                                timeout_ns);
}

bool steering_send(struct context *context, int64_t timeout_ns) {
    struct steering *steering = &context->steering;
    if (!steering->is_pending || !lock_unless_loading(&steering->sending))
        return !steering->is_pending;
    pthread_mutex_lock(&steering->lock);
    for (bool copied = true; copied && steering->is_pending;) {
        const struct control_settings settings = describe(context);
        const uint64_t posts = steering->posts;
        pthread_mutex_unlock(&steering->lock);
        copied = copy_to_control(context, &settings, timeout_ns);
        pthread_mutex_lock(&steering->lock);
        if (copied && posts == steering->posts)
            set_pending(context, false);
    }
    const bool sent = !steering->is_pending;
    pthread_mutex_unlock(&steering->lock);
    pthread_mutex_unlock(&steering->sending);
    return sent;
}

uint32_t steering_number_kernel(struct context *context, uint32_t name) {
    struct steering *steering = &context->steering;
    pthread_mutex_lock(&steering->lock);
    const size_t count = ITEM_COUNT(uint32_t, steering->kernel_names);
    size_t index = 0;
    while (index < count && ITEMS(uint32_t, steering->kernel_names)[index] != name)
        ++index;
    if (index == count)
        buffer_add(&steering->kernel_names, &name, sizeof name);
    const bool is_news = index == count && filter_has(&steering->filter, KEY_KERNEL) && shows_kernel(context, name);
    if (is_news) {
        revise(steering);
        post(context);
    }
    pthread_mutex_unlock(&steering->lock);
    if (is_news)
        steering_send(context, CONTEXT_TRANSFER_TIMEOUT_NS);
    return (uint32_t)index + 1;
}
