/* The ring that is being made, and the steps that fill its journal. Only the maker's own two files include this. */
#ifndef DEVLOG_TESTS_FUZZ_MAKER_JOURNAL_H
#define DEVLOG_TESTS_FUZZ_MAKER_JOURNAL_H

#include "maker.h"

#define NODES 4U
#define SITES 10U
#define ALLOCATIONS 4U

/* All that the heap holds. */
struct heap {
    uint64_t none;
    struct ring_graph graph;
    struct ring_node nodes[NODES + 1]; /* The last node is a captured launch. */
    char names[3][40];
    struct ring_frame frames[2];
    uint32_t stack[4]; /* A count, and the offsets of that many frames. */
    uint32_t parameter_count;
    struct ring_parameter parameters[3];
};

/* All that the area holds: a graph's nodes, a kernel's origin, and the origin of the graph's launch. */
struct area_object {
    struct ring_nodes graph;
    struct ring_node nodes[NODES];
    struct ring_origin origin;
    uint64_t arguments[3];
    struct ring_origin replay_origin;
    uint64_t graph_position;
};

struct maker {
    struct dice *dice;
    struct made *made;
    struct ring *ring;
    struct ring_streams *streams; /* NULL if the ring's journal is as in format 1. */
    struct ring_memory *memory;   /* NULL if the ring has no such section. */
    const struct site *sites[SITES];
    int32_t pid;
    uint64_t position, records; /* The two halves of the writers' ticket. */
    uint64_t stored;            /* How many records have an entry. */
    uint64_t accounted;         /* How many a reader can know of: all up to the last entry, or to the final ticket. */
    uint32_t kept_position;
    size_t cut_bytes;
    struct heap heap;
    uint64_t object_position;
    struct area_object object;
    uint8_t data[RING_MIN_BYTES + DEVLOG_MAX_ENTRY_BYTES];
};

/* A time up to some hours before SAMPLE_TIME_NS. */
int64_t any_time(struct dice *dice);

/* A tag of any form for this entry. It often names a launch that the journal has. */
uint64_t any_tag(struct dice *dice, const struct entry *entry);

struct ring_launch *launch_slot(const struct ring *ring, uint64_t number);
struct ring_track *track_of(const struct maker *maker, uint32_t index);

/* Fills in the stack, the parameters, the origins and the allocations that a new ring's launches may refer to. */
void put_origins(struct maker *maker);

void put_launch(struct maker *maker);
void finish_launch(struct maker *maker);
void finish_node(struct maker *maker);

#endif
