// Gives a statement its site number, and publishes its text in the ring when it first runs.
//
// The loops here read with port::scan, so that they don't yield to the warp's other lanes. port_gpu.cuh explains why.
#ifndef DEVLOG_DETAIL_SITE_CUH
#define DEVLOG_DETAIL_SITE_CUH

#include "statement.cuh"

#ifdef __CUDA_ARCH__
#define DEVLOG_DETAIL_HIDDEN
#else
#define DEVLOG_DETAIL_HIDDEN __attribute__((visibility("hidden")))
#endif

namespace devlog::detail {

// Hashes a function's name, so that it can be a template argument. The low 16 bits are the name's size.
DEVLOG_INLINE constexpr u64 name_key(const char *name) {
    u64 key = DEVLOG_KEY_SEED;
    u32 size = 0;
    do
        key = devlog_key_add(key, static_cast<u8>(name[size]));
    while (name[size++] != '\0');
    return key << 16 | size;
}

// Everything that a site holds but its types. `source` is the bytes of a source_text.
struct site_text {
    u64 key;
    u32 line;
    u32 traits;
    const char *function;
    u32 function_size;
    const char *source;
    u32 source_size;
};

// All of a site, for an inline writer.
template <u32... Types>
struct typed_text : site_text {};

// What a called writer reads from memory when it publishes a site, so that a statement has little to pass.
struct site_description {
    const char *source;
    u32 source_size;
    u32 function_size;
    u32 line;
    u32 traits;
    u8 types[DEVLOG_MAX_ARGS + 1U];
};

// All of a site, for a called writer.
struct stored_text {
    u64 key;
    const site_description *description;
    const char *function;
};

template <u32... Types, class Text>
DEVLOG_INLINE constexpr u64 site_key(u64 function, const Text &text, u32 traits) {
    u64 key = function;
    for (u32 i = 0; i < text.size; ++i)
        key = devlog_key_add(key, static_cast<u8>(text.bytes[i]));
    ((key = devlog_key_add(key, Types)), ...);
    key = devlog_key_add(devlog_key_add(key, text.line), traits);
    const u64 bytes = sizeof(devlog_site) + sizeof...(Types) + (function & 0xffffU) + text.size;
    return (key & ~u64{DEVLOG_SITE_MASK}) | (bytes + DEVLOG_SITE_GRANULE_BYTES - 1U) / DEVLOG_SITE_GRANULE_BYTES;
}

// The address of a site in the ring.
DEVLOG_INLINE u64 site_address(control_ref control, u32 site) {
    const devlog_control *block = control.get();
    return port::load(site < DEVLOG_SITE_COUNT ? &block->sites : &block->overflow_sites) +
           site * DEVLOG_SITE_GRANULE_BYTES;
}

// The address of a site's exact tally, in the writers' own memory.
DEVLOG_INLINE u64 *tally_of(control_ref control, u32 site) {
    return site < DEVLOG_SITE_COUNT ? &control->tallies[site]
                                    : &at<devlog_overflow>(port::load(&control->overflow))->tallies[site];
}

// The address of what a site's tally was when its failures were last taken. That array follows the tallies.
DEVLOG_INLINE const u64 *taken_of(const u64 *tally, u32 site) {
    return at<u64>(reinterpret_cast<u64>(tally) +
                   (site < DEVLOG_SITE_COUNT ? DEVLOG_SITE_COUNT : DEVLOG_SITE_LIMIT) * sizeof(u64));
}

// Asks the library to open the overflow table. Its watcher thread looks for the request 25 times a second.
DEVLOG_INLINE void ask_for_overflow(control_ref control) {
    port::send(port::peek(&control->words) + overflow_wanted_offset, 1U);
}

// Waits until the overflow table is open. If that takes too long, this writer gives up for all the others too. The
// library answers in the ring, because a copy to the control block can be held up until the kernel ends.
DEVLOG_INLINE void await_overflow(control_ref control) {
    DEVLOG_ROLLED
    for (u32 turn = 0; port::scan_latest(&control->overflow_sites) == 0; ++turn) {
        const u64 answer = port::receive(at<u64>(port::peek(&control->words) + overflow_answer_offset));
        if (answer == DEVLOG_OVERFLOW_REFUSED || turn == 2U * DEVLOG_TIMEOUT_MS)
            port::store(&control->overflow_refused, 1U);
        else if (answer != 0 && port::load(&control->overflow) != 0)
            port::store(&control->overflow_sites, answer);
        if (port::scan_latest(&control->overflow_refused) != 0)
            return;
        ask_for_overflow(control);
        port::nap(500000);
    }
}

// Where a key's search of the overflow table starts. The last few buckets only take what spills from the others.
DEVLOG_INLINE constexpr u32 first_overflow_site(u64 key) {
    constexpr u32 buckets = (DEVLOG_SITE_LIMIT - DEVLOG_SITE_COUNT) / DEVLOG_SITE_BUCKET_GRANULES - 8U;
    return DEVLOG_SITE_COUNT + static_cast<u32>(key >> 46) % buckets * DEVLOG_SITE_BUCKET_GRANULES + 1U;
}

// Walks from site to site until it finds this key, or claims the free space after the last. It walks the fixed table
// first, and then the overflow table from the key's own bucket on. Claims are never undone, so every thread that brings
// this key gets the same number. Returns 0 if there is no room. The loop has one exit, or ptxas would add a YIELD.
DEVLOG_INLINE u32 place_site(control_ref control, u64 key) {
    u32 site = 1;
    u64 owner = 0;
    DEVLOG_ROLLED
    do {
        site += static_cast<u32>(owner) & DEVLOG_SITE_MASK;
        const bool fixed = site < DEVLOG_SITE_COUNT;
        const u32 last = site | (fixed ? DEVLOG_SITE_MASK : DEVLOG_SITE_BUCKET_GRANULES - 1U);
        if (site + (static_cast<u32>(key) & DEVLOG_SITE_MASK) > last) {
            site = fixed ? first_overflow_site(key) : last + 2U;
            await_overflow(control);
            site = site < DEVLOG_SITE_LIMIT && port::scan(&control->overflow_sites) != 0 ? site : 0U;
            owner = 0;
        } else {
            u64 *owners =
                fixed ? control->site_owners : at<devlog_overflow>(port::scan(&control->overflow))->site_owners;
            if (port::scan(&owners[site]) == 0)
                port::claim(&owners[site], key);
            owner = port::scan(&owners[site]);
        }
    } while (port::afresh(static_cast<u32>((owner != key) & (site != 0))) != 0);
    return site;
}

// Copies a site to the ring. Every thread that misses the cache writes the same bytes, so none has to wait for a
// publisher that may have died.
template <u32... Types>
DEVLOG_INLINE void publish_site(u64 to, const typed_text<Types...> &text) {
    port::send_whole(to + 16U, text.key);
    port::send(to + 24U, text.line, text.traits);
    to += sizeof(devlog_site);
    (port::send_byte(to++, Types), ...);
    DEVLOG_ROLLED
    for (u32 i = 0; i < text.function_size + text.source_size; ++i) {
        const char *from = i < text.function_size ? text.function + i : text.source + (i - text.function_size);
        port::send_byte(to + i, static_cast<u8>(*from));
    }
}

DEVLOG_INLINE u64 send_bytes(u64 to, const void *from, u32 count) {
    DEVLOG_ROLLED
    for (u32 i = 0; i < count; ++i)
        port::send_byte(to++, static_cast<const u8 *>(from)[i]);
    return to;
}

DEVLOG_INLINE void publish_site(u64 to, const stored_text &text) {
    const site_description *site = text.description;
    port::send_whole(to + 16U, text.key);
    port::send(to + 24U, site->line, site->traits);
    to = send_bytes(to + sizeof(devlog_site), site->types, site->traits >> 16);
    to = send_bytes(to, text.function, site->function_size);
    send_bytes(to, site->source, site->source_size);
}

// Where a key's search of a cache starts, before it is reduced to the cache's size. The overflow table's larger cache
// also takes in the bits of the key that a site's number hides in cached_site.
DEVLOG_INLINE constexpr u32 cache_slot(u64 key) {
    return static_cast<u32>(key >> 32) % DEVLOG_SITE_CACHE_SLOTS +
           (static_cast<u32>(key) >> DEVLOG_SITE_BITS) * DEVLOG_SITE_CACHE_SLOTS;
}

// Loads the one word of the control block's cache where a site usually is. This is all that the hot path looks at.
DEVLOG_INLINE u64 first_look(control_ref control, u64 key) {
    return port::glance(&control->site_cache[cache_slot(key) % DEVLOG_SITE_CACHE_SLOTS]);
}

// A word of a cache is a key, without its size, ^ a site's number. Given the word and its key, this returns the number,
// and the other way round. Given another key's word, it returns something far above DEVLOG_SITE_LIMIT.
DEVLOG_INLINE u64 cached_site(u64 word, u64 key) {
    return word ^ (key & ~u64{DEVLOG_SITE_MASK});
}

// Once the overflow table is open, searches use its cache, for all sites. Neither cache can ever fill.
DEVLOG_INLINE u64 *cache_word(control_ref control, u32 slot) {
    return port::scan(&control->overflow_sites) != 0
               ? &at<devlog_overflow>(port::scan(&control->overflow))->site_cache[slot % DEVLOG_SITE_LIMIT]
               : &control->site_cache[slot % DEVLOG_SITE_CACHE_SLOTS];
}

// The slow path, for a site that the first look missed. It searches the cache, and publishes the site if it is not
// there. Returns 0 if there is no room for it.
template <class Text>
DEVLOG_OUTLINE_ON_HOST u32 search_or_publish(control_ref control, const Text &text) {
    u32 slot = cache_slot(text.key);
    DEVLOG_ROLLED
    for (u64 word = 0; (word = port::scan(cache_word(control, slot))) != 0; ++slot) {
        if (cached_site(word, text.key) < DEVLOG_SITE_LIMIT)
            return static_cast<u32>(cached_site(word, text.key));
    }
    const u32 site = place_site(control, text.key);
    if (site == 0) {
        port::send(port::peek(&control->words) + sites_full_offset, 1U);
        return 0;
    }
    // Asking while a quarter of the fixed table is left means that writers seldom have to wait.
    if (site >= DEVLOG_SITE_COUNT / 4U * 3U)
        ask_for_overflow(control);
    publish_site(site_address(control, site), text);
    // ORDER(publish), paired with ORDER(copy): whoever finds the site in the cache may name it in an entry.
    port::fence();
    port::claim(cache_word(control, slot), cached_site(site, text.key));
    return site;
}

template <u32... Types>
DEVLOG_INLINE u32 search_for_site(control_ref control, const typed_text<Types...> &text) {
    return search_or_publish(control, text);
}

#ifdef DEVLOG_DETAIL_CALLS
// A kernel has one copy of this. It is a template so that a file with no statements doesn't compile it.
template <class Text>
__device__ __noinline__ u32 search_by_call(u64 key, const site_description *description, const char *function) {
    Text text{key, description, function};
    u32 site = 0;
    // See port::never. Clearing the text frees its registers, which a second turn would need.
    DEVLOG_ROLLED
    do {
        site = search_or_publish(port::control(), text);
        text = {};
    } while (port::never());
    return site;
}

DEVLOG_INLINE u32 search_for_site(control_ref, const stored_text &text) {
    return search_by_call<stored_text>(text.key, text.description, text.function);
}
#endif

// Finds a site, given the result of first_look. The caller loads that itself, to do other work while it is on its way.
template <class Text>
DEVLOG_INLINE u32 site_from(u64 word, control_ref control, const Text &text) {
    const u64 found = cached_site(word, text.key);
    return __builtin_expect(found <= DEVLOG_SITE_MASK, 1) ? static_cast<u32>(found) : search_for_site(control, text);
}

template <class Text>
DEVLOG_INLINE u32 site_of(control_ref control, const Text &text) {
    return site_from(first_look(control, text.key), control, text);
}

// Finds the site of a statement whose text is known only at run time.
template <u32... Types>
DEVLOG_INLINE u32 find_site(control_ref control, const site_text &text) {
    return site_of(control, typed_text<Types...>{text});
}

template <u32 Kind, u32 Level, u32... Types>
constexpr u32 site_traits = Kind | Level << 8 | static_cast<u32>(sizeof...(Types)) << 16;

// Describes a statement for an inline writer. In device code, all of the result is known at compile time.
template <u64 Key, u32 Traits, u64 Function, u32... Types>
DEVLOG_INLINE typed_text<Types...> text_of(const char *function, source_text text) {
#if defined(__CUDACC__) && !defined(__CUDA_ARCH__)
    // nvcc hashed the function's name, but the host's compiler supplies its text, and may spell it differently.
    if (const u64 name = name_key(function); name != Function)
        return {{site_key<Types...>(name, text, Traits), text.line, Traits, function, static_cast<u32>(name & 0xffffU),
                 text.bytes, text.size}};
#endif
    return {{Key, text.line, Traits, function, Function & 0xffffU, text.bytes, text.size}};
}

// Describes a statement in the form that this build's writer takes. The function is hidden because a visible static
// variable would keep dlclose from unloading its library.
template <u32 Kind, u32 Level, u64 Function, class Source, u32... Types>
DEVLOG_DETAIL_HIDDEN DEVLOG_INLINE auto describe(const char *function, indices<Types...>) {
    constexpr auto text = Source::text();
    static_assert(text.size <= 16384, "devlog: a statement's text is limited to 16 KiB");
    constexpr u32 traits = site_traits<Kind, Level, Types...>;
    constexpr u64 key = site_key<Types...>(Function, text, traits);
    // Text with shapes in it is not a literal, so it needs a place to stay.
    [[maybe_unused]] static constexpr auto stored = text;
#ifdef DEVLOG_DETAIL_CALLS
    static constexpr site_description description{stored.bytes, text.size, Function & 0xffffU,
                                                  text.line,    traits,    {Types...}};
    return stored_text{key, &description, function};
#else
    if constexpr (same<decltype(text), const source_text>)
        return text_of<key, traits, Function, Types...>(function, text);
    else
        return text_of<key, traits, Function, Types...>(function, {stored.bytes, text.size, text.line});
#endif
}

template <u32 Kind, u32 Level, u64 Function, class Source, class Types>
DEVLOG_INLINE u32 site_of(control_ref control, const char *function, Types types) {
    return site_of(control, describe<Kind, Level, Function, Source>(function, types));
}

} // namespace devlog::detail

#endif
