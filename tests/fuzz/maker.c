/* Makes ring files, one step at a time. Each value has few choices, so that records, marks and launches often agree. */
#include "maker_journal.h"

#include "base/clock.h"
#include "process/process.h"
#include "ring/area.h"
#include "ring/failures.h"
#include "ring/journal_slots.h"
#include "ring/marks.h"

#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

#define COUNT(array) (uint32_t)(sizeof(array) / sizeof *(array))
#define PICK(dice, array) (array)[dice_below(dice, COUNT(array))]
#define DATA_UNITS (RING_MIN_BYTES / DEVLOG_UNIT_BYTES)
#define PAGE_BYTES 4096U
#define SITES_BYTES 4096U /* The sites that a maker publishes fit in this. */
#define UNKNOWN_SECTION 99U

static const enum devlog_site_kind kinds[SITES] = {
    DEVLOG_SITE_LOG,    DEVLOG_SITE_SPAN,   DEVLOG_SITE_NOTE,   DEVLOG_SITE_PROGRESS, DEVLOG_SITE_PROGRESS,
    DEVLOG_SITE_EXPECT, DEVLOG_SITE_EXPECT, DEVLOG_SITE_ASSERT, DEVLOG_SITE_MARK,     DEVLOG_SITE_MARK};
enum { FIRST_FAILURE = 5, FIRST_MARK = 8 };

static char folder[] = "/dev/shm/devlog-fuzz-XXXXXX";

static int remove_one(const char *path, const struct stat *file, int kind, struct FTW *place) {
    (void)file, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void) {
    nftw(folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

struct path maker_path(const char *name) {
    static bool exists;
    REQUIRE(exists || (mkdtemp(folder) != NULL && atexit(remove_folder) == 0));
    exists = true;
    struct path path;
    (void)snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
    return path;
}

void maker_scribble(struct dice *dice, void *bytes, size_t size) {
    if (size == 0)
        return;
    const size_t width = (size_t)1 << dice_below(dice, 4);
    const size_t at = dice_bits(dice, size <= 256 ? 1 : size <= 65536 ? 2 : 3) % size / width * width;
    const uint32_t style = dice_below(dice, 4);
    const uint64_t value = style == 0 ? dice_bits(dice, 8) : style == 1 ? -dice_bits(dice, 1) : dice_bits(dice, 1);
    memcpy((char *)bytes + at, &value, width < size - at ? width : size - at);
}

/* Returns one of the maker's sites, publishing it on first use. Returns NULL if the dice made an invalid one. */
static const struct site *site_at(struct maker *maker, uint32_t index) {
    static const char *const formats[] = {NULL, NULL, "", "%*v%v \xe2\x9c\x85\xe8\xa1\x8c\x1b\xff\"", "%2000v"};
    static const unsigned levels[] = {DEVLOG_LEVEL_DEBUG, DEVLOG_LEVEL_INFO, DEVLOG_LEVEL_WARN, DEVLOG_LEVEL_ERROR,
                                      255};
    if (maker->sites[index] != NULL)
        return maker->sites[index];
    struct dice choices = {.seed = dice_bits(maker->dice, 1)};
    struct statement statement = sample_any_statement(&choices, kinds[index], PICK(&choices, formats));
    statement.function = index % 2 == 0 ? "scatter" : "gather";
    statement.line = 1 + dice_below(&choices, 3);
    statement.level = PICK(&choices, levels);
    if (maker->ring->header->overflow_open == RING_OVERFLOW_OPEN && index % 2 == 1)
        statement.number = DEVLOG_SITE_COUNT + index * (SITES_BYTES / DEVLOG_SITE_GRANULE_BYTES);
    return maker->sites[index] = sample_site(maker->ring, statement);
}

/* The entry's body is valid until the next call. */
static struct entry any_entry(struct maker *maker, const struct site *site) {
    static uint32_t body[DEVLOG_MAX_ENTRY_BYTES / 4];
    struct dice *dice = maker->dice;
    struct entry entry = sample_any_entry(maker->ring, site, &(struct dice){.seed = dice_bits(dice, 1)}, body);
    if (site->kind == DEVLOG_SITE_PROGRESS) {
        const uint32_t choice = dice_below(dice, 256);
        memcpy(body, (uint32_t[]){choice % 16 * 100, 0, 1200, 0, choice / 16 % 4}, choice < 128 ? 20 : 0);
        entry = sample_entry(maker->ring, site, 1, body);
    }
    const uint32_t origin = dice_below(dice, 256), rows = origin / 128;
    memcpy(entry.block, (uint32_t[]){origin % 8, rows, 0}, sizeof entry.block);
    memcpy(entry.block_size, (uint32_t[]){rows * 8, rows * 4}, sizeof entry.block_size);
    entry.warp = origin / 8 % 4;
    entry.grid_id = origin / 32 % 4;
    entry.time_ns = any_time(dice);
    return entry;
}

static void take_ticket(struct maker *maker, uint64_t units, uint64_t records) {
    const struct ring_geometry *shape = &maker->ring->geometry;
    struct devlog_ring_words *words = &maker->ring->header->words;
    words->near_position = maker->position += units;
    words->near_count = shape->first_count + (maker->records += records) + (maker->position >> 32);
    maker->made->spoiled |= maker->position - shape->first_position > DATA_UNITS;
}

static void put_entry(struct maker *maker) {
    const struct site *site = site_at(maker, dice_below(maker->dice, FIRST_MARK));
    const struct entry entry = any_entry(maker, site);
    const uint64_t ticket = maker->ring->header->words.near_count << 32 | (uint32_t)maker->position;
    uint8_t *to = maker->data + maker->position % DATA_UNITS * DEVLOG_UNIT_BYTES;
    take_ticket(maker, sample_store_entry(&entry, ticket, any_tag(maker->dice, &entry), to), entry.count);
    maker->stored += entry.count;
    maker->accounted = maker->records;
}

/* Writers take tickets, and die before they store anything. */
static void put_hole(struct maker *maker) {
    const uint32_t choice = dice_below(maker->dice, 64);
    const uint64_t lines = (uint64_t)(1 + choice % 16) << choice / 16 * 3;
    take_ticket(maker, lines * DEVLOG_LINE_UNITS, lines);
}

static void put_failure(struct maker *maker) {
    const struct site *site = site_at(maker, FIRST_FAILURE + dice_below(maker->dice, FIRST_MARK - FIRST_FAILURE));
    const struct entry entry = any_entry(maker, site);
    const uint64_t offset = (uint64_t)maker->kept_position * DEVLOG_UNIT_BYTES;
    if (offset + DEVLOG_MAX_ENTRY_BYTES <= RING_KEPT_BYTES)
        maker->kept_position += sample_store_entry(&entry, maker->kept_position, any_tag(maker->dice, &entry),
                                                   ring_table(maker->ring, maker->ring->geometry.kept_offset + offset));
}

static void put_tally(struct maker *maker) {
    const struct site *site = site_at(maker, dice_below(maker->dice, FIRST_MARK));
    maker_scribble(maker->dice, (void *)site_tallies(maker->ring, site), offsetof(struct devlog_site, key));
}

static struct devlog_warp *warps_of(const struct ring *ring) {
    return (void *)ring_table(ring, ring->geometry.warps_offset);
}

static void put_mark(struct maker *maker) {
    static const uint32_t insides[] = {0, UINT32_MAX, 0xffff, 0xff00ff00};
    struct dice *dice = maker->dice;
    const struct site *site = site_at(maker, FIRST_MARK + dice_below(dice, 2));
    if (site == NULL)
        return;
    const struct entry entry = any_entry(maker, site);
    const uint32_t choice = dice_below(dice, 256);
    sample_store_mark(&entry, choice / 4 % DEVLOG_MARK_LEVELS, insides[choice % 4],
                      &warps_of(maker->ring)[choice / 16 % maker->ring->geometry.warp_slots]);
}

static void set_state(struct maker *maker) {
    static const uint32_t errors[] = {700, 702, 719, 1};
    struct ring_header *header = maker->ring->header;
    struct ring_state *state = &header->state;
    uint32_t *const words[] = {&state->error,
                               &state->ending,
                               &state->exited,
                               &state->detached,
                               (uint32_t *)&state->signal,
                               (uint32_t *)&state->exit_status,
                               &state->overwrites,
                               &state->failures_exact,
                               &header->words.sites_full,
                               &header->identity.has_watchdog};
    uint32_t *word = PICK(maker->dice, words);
    *word = word == &state->error ? PICK(maker->dice, errors) : dice_below(maker->dice, 4);
    state->error_ns = any_time(maker->dice);
    header->clock[state->clock_points++ % RING_CLOCK_POINTS] = (struct ring_clock_point){state->error_ns, NS_PER_US};
}

/* The host reads the writers' ticket, and its drain has come some of the way. */
static void read_final_ticket(struct maker *maker) {
    struct ring_state *state = &maker->ring->header->state;
    state->final_position = maker->position;
    state->final_count = maker->accounted = maker->records;
    state->delivered = maker->records >> dice_below(maker->dice, 4);
    state->lost = dice_below(maker->dice, 4);
}

static void scribble(struct maker *maker) {
    struct ring *ring = maker->ring;
    struct ring_header *header = ring->header;
    const struct ring_geometry *shape = &ring->geometry;
    const struct place {
        void *bytes;
        size_t size;
    } places[] = {
        {header, offsetof(struct ring_header, reserved)},
        {&header->area, sizeof header->area},
        {header + 1, shape->section_count * sizeof(struct ring_section)},
        {&maker->object, sizeof maker->object},
        {&header->geometry, offsetof(struct ring_geometry, reserved)},
        {&header->words.near_position, 2 * sizeof(uint64_t)},
        {&header->identity, offsetof(struct ring_identity, reserved)},
        {&header->state, offsetof(struct ring_state, reserved)},
        {header->clock, sizeof *header->clock * 2},
        {track_of(maker, 0), sizeof(struct ring_stream) * 2},
        {maker->streams != NULL ? maker->streams->held : launch_slot(ring, 0), sizeof(struct ring_launch) * 3},
        {header->refusals, sizeof *header->refusals},
        {ring_table(ring, shape->sites_offset), SITES_BYTES / 2},
        {ring_table(ring, shape->kept_offset), 256},
        {launch_slot(ring, 0), shape->warps_offset - shape->journal_offset},
        {warps_of(ring), shape->warp_slots * sizeof(struct devlog_warp)},
        {maker->data, 256},
        {maker->data, sizeof maker->data},
        {maker->memory != NULL ? (void *)maker->memory : &maker->object, 80},
        {maker->memory != NULL ? (void *)maker->memory->allocations : &maker->object,
         ALLOCATIONS * sizeof(struct ring_allocation)},
        {ring->overflow != NULL ? ring->overflow + RING_SITE_BYTES + SITES_BYTES : maker->data, 256},
        {&maker->heap, sizeof maker->heap}};
    const struct place place = PICK(maker->dice, places);
    maker_scribble(maker->dice, place.bytes, place.size);
    maker->made->spoiled = true;
    /* A reader's time goes with the sizes that a ring claims, which is no fault, but would stall the search. */
    struct ring_geometry *claim = &header->geometry;
    if (claim->data_bytes > 2 * RING_MIN_BYTES && claim->data_bytes <= RING_MAX_BYTES)
        claim->data_bytes = 2 * RING_MIN_BYTES;
    if (claim->data_offset > 2 * shape->data_offset && claim->data_offset <= RING_MAX_TABLE_BYTES)
        claim->data_offset = 2 * shape->data_offset;
    if (claim->area_bytes > 2 * RING_MIN_AREA_BYTES && claim->area_bytes <= RING_MAX_AREA_BYTES)
        claim->area_bytes = 2 * RING_MIN_AREA_BYTES;
    if (header->state.final_position - maker->position < UINT64_C(1) << 27)
        header->state.final_position = maker->position + (header->state.final_position - maker->position) % 65536;
    if (header->state.heap_bytes <= RING_MAX_HEAP_BYTES)
        header->state.heap_bytes %= 65536;
}

static void cut(struct maker *maker) {
    maker->cut_bytes = dice_bits(maker->dice, 2) * 6;
    maker->made->spoiled = true;
}

static void begin_ring(struct maker *maker, int32_t device) {
    static const struct heap heap = {
        .graph = {1, NODES},
        .nodes = {{.kernel.name = offsetof(struct heap, names), .graph = 1, .number = 1},
                  {.graph = 1, .number = 2, .branch = 1},
                  {.graph = 1, .number = 3, .previous = 1},
                  {.graph = 1, .number = 4, .branch = 1, .previous = 2, .after = 3},
                  {.kernel.name = offsetof(struct heap, names), .launch = 1, .branch = 2}},
        .names = {"scatter(int*)", "void a::gather<int>(int)", "\xe2\x9c\x85\xe8\xa1\x8c\x1b\xff\""}};
    /* A section that is too small for the tracks leaves them in the header, as format 1 has them. */
    const uint32_t style = dice_below(maker->dice, 16);
    const struct ring_section sections[] = {
        {UNKNOWN_SECTION, RING_HEADER, .bytes = 20},
        {RING_SECTION_TRACKS, RING_JOURNAL, .bytes = style % 2 == 1 ? sizeof(struct ring_streams) : 64},
        {RING_SECTION_MEMORY, RING_JOURNAL,
         .bytes = style % 4 == 3 ? sizeof(struct ring_memory) + ALLOCATIONS * sizeof(struct ring_allocation) : 64}};
    ring_close(maker->ring);
    *maker = (struct maker){maker->dice, maker->made, sample_ring_with_sections(device, sections, COUNT(sections)),
                            .pid = maker->pid, .heap = heap};
    /* A few objects lie across the area's end. Those make the whole area readable, which is slower. */
    maker->object_position = style == 15 ? RING_MIN_AREA_BYTES - 64 : RING_AREA_FIRST_POSITION;
    maker->object.graph.node_count = NODES;
    memcpy(maker->object.nodes, heap.nodes, sizeof maker->object.nodes);
    maker->object.nodes[2].flags = RING_NODE_UNMARKED;
    maker->streams = journal_streams(maker->ring);
    put_origins(maker);
    /* Few rings have an overflow, since reading one is slow. */
    maker->ring->header->overflow_open = style == 13 ? RING_OVERFLOW_OPEN : 0;
    const uint64_t area_end = maker->object_position + sizeof maker->object;
    maker->ring->header->area = (struct ring_area_words){area_end, area_end};
    struct ring_geometry *shape = &maker->ring->geometry;
    maker->position = shape->first_position = UINT32_MAX - 63U;
    shape->first_count = UINT32_MAX - 9U;
    maker->ring->header->geometry = *shape;
    maker->ring->header->state.heap_bytes = sizeof heap;
    maker->ring->header->identity.ring_start_ns = device + 2;
    const struct path archive = maker_path(MAKER_ARCHIVE);
    memcpy(maker->ring->header->state.archive, archive.text, strlen(archive.text));
    take_ticket(maker, 0, 0);
}

static void write_at(int fd, const void *bytes, size_t size, uint64_t offset) {
    REQUIRE(pwrite(fd, bytes, size, (off_t)offset) == (ssize_t)size);
}

/* Leaves holes for the pages that are all zeros, since writing those would take most of a run's time. */
static void write_sparsely(int fd, const uint8_t *bytes, size_t size, uint64_t offset) {
    static const char zeros[PAGE_BYTES];
    for (size_t at = 0; at < size; at += PAGE_BYTES) {
        const size_t part = size - at < PAGE_BYTES ? size - at : PAGE_BYTES;
        if (memcmp(bytes + at, zeros, part) != 0)
            write_at(fd, bytes + at, part, offset + at);
    }
}

static void write_object(const struct maker *maker, int fd) {
    const uint64_t offset = maker->ring->geometry.area_offset, room = RING_MIN_AREA_BYTES - maker->object_position;
    const size_t first = sizeof maker->object < room ? sizeof maker->object : room;
    write_at(fd, &maker->object, first, offset + maker->object_position);
    write_at(fd, (const char *)&maker->object + first, sizeof maker->object - first, offset);
}

static void write_ring(struct maker *maker) {
    struct made *made = maker->made;
    struct ring *ring = maker->ring;
    char name[48];
    ring->header->identity.pid = maker->pid + (int32_t)made->process_count - 1;
    const int length = snprintf(name, sizeof name, "%d-0", ring->header->identity.pid);
    made->folders[made->process_count - 1] = maker_path(name);
    mkdir(maker_path(name).text, 0700);
    (void)snprintf(name + length, sizeof name - (size_t)length,
                   ring->identity.device < 0 ? "/" PROCESS_HOST_RING : "/gpu%d.ring", ring->identity.device);
    made->files[made->file_count] = maker_path(name);
    const int fd = open(made->files[made->file_count].text, O_RDWR | O_CREAT | O_EXCL, 0600);
    made->fds[made->file_count++] = fd;
    REQUIRE(fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0);

    const struct ring_geometry *shape = &ring->geometry;
    write_at(fd, ring->header, shape->sites_offset + SITES_BYTES, 0);
    write_at(fd, ring_table(ring, shape->kept_offset), (size_t)maker->kept_position * DEVLOG_UNIT_BYTES,
             shape->kept_offset);
    write_sparsely(fd, ring_table(ring, shape->branches_offset), shape->data_offset - shape->branches_offset,
                   shape->branches_offset);
    write_sparsely(fd, maker->data, sizeof maker->data, shape->data_offset);
    write_object(maker, fd);
    write_at(fd, &maker->heap, sizeof maker->heap, shape->heap_offset);
    if (ring->header->overflow_open == RING_OVERFLOW_OPEN || ring->overflow != NULL)
        REQUIRE(ftruncate(fd, (off_t)(shape->overflow_offset + RING_OVERFLOW_BYTES)) == 0);
    if (ring->overflow != NULL)
        write_sparsely(fd, ring->overflow + RING_SITE_BYTES, (size_t)(SITES + 1) * SITES_BYTES,
                       shape->overflow_offset + RING_SITE_BYTES);
    REQUIRE(maker->cut_bytes == 0 || ftruncate(fd, (off_t)maker->cut_bytes) == 0);
    made->stored += maker->stored;
    made->lost += maker->accounted - maker->stored;
}

/* Begins the process's next ring, or another rank. That starts as a copy of this ring, so that the two may agree. */
static void next_ring(struct maker *maker) {
    const uint32_t choice = dice_below(maker->dice, 256);
    if (choice > 2 || maker->made->file_count + 1 == MAKER_MOST_FILES)
        return;
    write_ring(maker);
    if (choice == 0) {
        begin_ring(maker, maker->ring->identity.device + 1);
    } else {
        maker->ring->header->identity.rank = choice == 1 ? (int32_t)maker->made->process_count : -1;
        ++maker->made->process_count;
    }
}

static void count_failure(const struct failure *failure, void *count) {
    *(uint32_t *)count += failure->record_count;
}

static void count_sighting(const struct sighting *sighting, void *count) {
    *(uint32_t *)count += sighting->has_values && sighting->inside;
}

/* If the readers refused these checksums, the fuzzers would still pass, but reach little. The log's checksums are
 * checked by counting the records that are read. */
__attribute__((constructor)) static void check_that_tables_are_accepted(void) {
    struct ring *ring = sample_ring(0);
    struct statement statement = {.kind = DEVLOG_SITE_MARK, .format = "%d", .types = {TYPE(I32, 1)}};
    struct entry entry = sample_entry(ring, sample_site(ring, statement), 1, &(uint32_t){7});
    for (uint32_t level = 0; level < DEVLOG_MARK_LEVELS; ++level)
        sample_store_mark(&entry, level, 1U << level, warps_of(ring));
    statement.kind = DEVLOG_SITE_EXPECT;
    entry.site = sample_site(ring, statement);
    sample_store_entry(&entry, 0, 1, ring_table(ring, ring->geometry.kept_offset));
    uint32_t marks = 0, failures = 0;
    marks_visit(ring, count_sighting, &marks);
    failures_visit(ring, count_failure, &failures);
    REQUIRE(marks == DEVLOG_MARK_LEVELS && failures == 1);
    ring_close(ring);
}

void made_begin(struct made *made, struct dice *dice, int32_t pid) {
    static void (*const steps[])(struct maker *) = {
        put_entry,     put_entry,   put_hole,  put_failure,       put_tally, put_mark, put_mark, put_launch,
        finish_launch, finish_node, set_state, read_final_ticket, scribble,  scribble, cut,      next_ring};
    static struct maker maker;
    *made = (struct made){.process_count = 1};
    maker.dice = dice;
    maker.made = made;
    maker.pid = pid;
    begin_ring(&maker, -(int32_t)dice_below(dice, 2));
    while (dice->size > 0)
        PICK(dice, steps)(&maker);
    write_ring(&maker);
}

void made_kill(struct made *made) {
    for (size_t i = 0; i < made->file_count; ++i) {
        if (made->fds[i] >= 0)
            close(made->fds[i]);
        made->fds[i] = -1;
    }
}

void made_remove(struct made *made) {
    made_kill(made);
    for (size_t i = 0; i < made->file_count; ++i)
        REQUIRE(unlink(made->files[i].text) == 0);
}
