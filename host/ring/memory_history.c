/* Works out from a table of allocations and frees what an address pointed to at some time. */
#include "ring/memory_history.h"

#include "ring/sections.h"

struct memory_history memory_history_of(const struct ring *ring) {
    size_t bytes;
    struct ring_memory *memory = ring_section(ring, RING_SECTION_MEMORY, &bytes);
    if (bytes < sizeof *memory)
        return (struct memory_history){0};
    const size_t slots = (bytes - sizeof *memory) / sizeof *memory->allocations;
    return (struct memory_history){memory, slots < RING_MOST_ALLOCATIONS ? slots : RING_MOST_ALLOCATIONS};
}

static uint64_t load(const uint64_t *word) {
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

/* The allocations that matter to one address at one time. */
struct neighbours {
    struct ring_allocation live;
    struct ring_allocation freed; /* The last one that had the address and was freed. */
    struct ring_allocation missed;
};

/* A pointer runs off the end of its buffer more often than off the start, so an end counts as much nearer. */
static uint64_t distance(const struct ring_allocation *allocation, uint64_t address) {
    return address >= allocation->base ? address - allocation->base - allocation->bytes
                                       : allocation->base - address + MEMORY_NEAR_BYTES;
}

static struct neighbours look_around(struct memory_history history, uint64_t address, uint64_t clock) {
    const struct ring_memory *memory = history.memory;
    struct neighbours found = {0};
    const uint64_t used = load(&memory->used);
    for (size_t i = 0; i < used && i < history.slots; ++i) {
        const struct ring_allocation *slot = &memory->allocations[i];
        if (address - load(&slot->base) + MEMORY_NEAR_BYTES >= load(&slot->bytes) + 2 * (uint64_t)MEMORY_NEAR_BYTES)
            continue;
        struct ring_allocation copy;
        ring_copy_shared(&copy, slot, sizeof copy);
        /* ORDER(allocation): the copy is whole only if `born` is the same before and after it. */
        if (copy.born == 0 || copy.born > clock || load(&slot->born) != copy.born)
            continue;
        const bool is_live = copy.died == 0 || copy.died > clock;
        if (!allocation_holds(&copy, address)) {
            if (is_live && (found.missed.born == 0 || distance(&copy, address) < distance(&found.missed, address)))
                found.missed = copy;
        } else if (is_live && copy.born > found.live.born) {
            found.live = copy;
        } else if (!is_live && copy.died > found.freed.died) {
            found.freed = copy;
        }
    }
    /* An allocation that found no slot may have taken the address since. */
    if (found.freed.died < load(&memory->dropped))
        found.freed = (struct ring_allocation){0};
    return found;
}

bool memory_history_is_host(struct memory_history history, uint64_t address) {
    const struct ring_memory *memory = history.memory;
    const uint64_t count = memory != NULL ? load(&memory->host_count) : 0;
    for (size_t i = 0; i < count && i < RING_HOST_RANGES; ++i) {
        if (address >= load(&memory->host[i].start) && address < load(&memory->host[i].end))
            return true;
    }
    return false;
}

static struct target find_at_launch(struct memory_history history, uint64_t address, const struct memory_times *times) {
    const struct neighbours found = look_around(history, address, times->launched);
    if (found.live.born != 0)
        return (struct target){.state = TARGET_LIVE, .allocation = found.live};
    /* A new thread or a library can take a freed range at any time, even between the fault and its dump. Registered
     * memory was the host's all along, and a graph's memory comes back at each of its launches. */
    const bool on_host = times->is_recent && memory_history_is_host(history, address);
    const bool is_freed = found.freed.born != 0 && found.freed.kind != RING_MEMORY_GRAPH;
    if (is_freed && !(on_host && found.freed.kind == RING_MEMORY_REGISTERED))
        return (struct target){.state = TARGET_FREED, .allocation = found.freed, .is_now_host = on_host};
    if (on_host)
        return (struct target){.state = TARGET_HOST};
    return found.freed.born != 0 ? (struct target){0} : (struct target){.allocation = found.missed};
}

/* A graph allocates and frees its own memory in the order of its capture, at every launch. */
static struct target find_in_graph(const struct neighbours *captured, const struct memory_times *times) {
    const struct ring_allocation *live = &captured->live;
    const bool freed_earlier =
        captured->freed.free_order == RING_FREED_IN_CAPTURE && captured->freed.died > times->graph_began;
    if (live->born == 0)
        return freed_earlier ? (struct target){.state = TARGET_FREED, .allocation = captured->freed}
                             : (struct target){0};
    if (live->died != 0 && live->died <= times->launched && live->free_order < RING_FREED_IN_CAPTURE)
        return (struct target){0};
    return (struct target){.state = TARGET_LIVE,
                           .allocation = *live,
                           .earlier = freed_earlier ? captured->freed : (struct ring_allocation){0}};
}

struct target memory_history_find(struct memory_history history, uint64_t address, const struct memory_times *times) {
    if (address < MEMORY_NULL_BYTES)
        return (struct target){.state = TARGET_NULL};
    if (history.memory == NULL)
        return (struct target){0};
    if (!times->is_node)
        return find_at_launch(history, address, times);

    const struct neighbours captured = look_around(history, address, times->captured);
    if ((captured.live.born != 0 ? captured.live.kind : captured.freed.kind) == RING_MEMORY_GRAPH)
        return find_in_graph(&captured, times);
    struct target target = find_at_launch(history, address, times);
    if (captured.live.died == 0 || captured.live.died > times->launched)
        return target;
    /* The node still holds the address of something that has been freed since its capture. */
    if (target.state != TARGET_LIVE)
        return (struct target){.state = TARGET_FREED, .allocation = captured.live, .is_now_host = target.is_now_host};
    target.earlier = captured.live;
    return target;
}
