/* Fuzzes real archives, by scribbling both inside their checksums and outside them. They are read alone or with rings.
 */
#include "archive/chunk.h"
#include "exercise.h"
#include "exercise_compare.h"

#include <fcntl.h>
#include <unistd.h>

#define ORIGINALS 16U
#define MOST_CHUNKS 48U
#define FIRST_PID 100

struct chunk {
    uint32_t kind;
    struct buffer payload;
    struct buffer packed;
};

static struct original {
    struct made made;
    uint32_t chunk_count;
    struct chunk chunks[MOST_CHUNKS];
} originals[ORIGINALS];

static struct packer packer;

static void load_chunks(struct original *original, const struct path *path) {
    struct scanner scanner = {.fd = open(path->text, O_RDONLY), .offset = sizeof(struct archive_header)};
    for (; scanner_next(&scanner) == SCAN_CHUNK; ++original->chunk_count) {
        REQUIRE(original->chunk_count < MOST_CHUNKS);
        struct chunk *chunk = &original->chunks[original->chunk_count];
        chunk->kind = scanner.kind;
        buffer_add(&chunk->payload, scanner.payload.bytes, scanner.payload.size);
        REQUIRE(packer_pack(&packer, chunk->kind, original->chunk_count, &chunk->payload));
        buffer_add(&chunk->packed, packer.chunk.bytes, packer.chunk.size);
    }
    close(scanner.fd);
    scanner_free(&scanner);
}

/* Makes an archive of one unspoiled process, which has one ring, or two for every fourth index. */
static void make_original(uint32_t index, struct dice *seeds) {
    struct made *made = &originals[index].made;
    for (;; made_remove(made)) {
        uint8_t steps[160];
        for (size_t i = 0; i < sizeof steps; ++i)
            steps[i] = (uint8_t)(dice_below(seeds, 16) << 4 | dice_below(seeds, MAKER_HONEST_STEPS));
        if (index % 4 == 3)
            memcpy(steps + dice_below(seeds, sizeof steps / 2), (uint8_t[]){MAKER_NEXT_RING_STEP, 0}, 2);
        made_begin(made, &(struct dice){.bytes = steps, .size = sizeof steps}, FIRST_PID + (int32_t)index);
        if (!made->spoiled && made->process_count == 1 && made->file_count == (index % 4 == 3 ? 2 : 1))
            break;
    }
    made_kill(made);
    struct problem problem;
    const struct path path = maker_path("original.dlog");
    struct source *source = source_open(made->folders[0].text, &problem);
    exercise_save(source, &path, NULL);
    source_close(source);
    load_chunks(&originals[index], &path);
}

/* Adds a patch that changes one field of a ring's tables, heap or overflow, as a later save would. */
static void add_patch(struct dice *dice, const struct original *original, struct buffer *payload) {
    struct ring_header header;
    memcpy(&header, original->chunks->payload.bytes + sizeof(struct archive_patch), ARCHIVE_RING_HEADER_BYTES);
    const struct ring_geometry *shape = &header.geometry;
    const uint64_t starts[] = {offsetof(struct ring_header, state),
                               offsetof(struct ring_header, tracks),
                               sizeof header,
                               shape->overflow_offset,
                               shape->sites_offset,
                               shape->branches_offset,
                               shape->warps_offset,
                               shape->heap_offset};
    struct archive_patch patch = {.ring = dice_below(dice, 2), .size = 4};
    patch.offset = starts[dice_below(dice, sizeof starts / sizeof *starts)];
    patch.offset += (uint64_t)dice_below(dice, 256) * 4;
    uint32_t value = 0;
    maker_scribble(dice, &value, sizeof value);
    buffer_add(payload, &patch, sizeof patch);
    buffer_add(payload, &value, sizeof value);
}

enum harm { SCRIBBLE, SCRIBBLE_HEAD, PATCH, SHORTEN, OTHER_KIND, OTHER_PAYLOAD, SCRIBBLE_PACKED, CUT_PACKED, HARMS };

/* Chunks are packed again only if they have changed, since that is slow. */
static void harm(struct dice *dice, const struct original *original, struct chunk *chunks) {
    const uint32_t number = dice_below(dice, original->chunk_count);
    const enum harm kind = dice_below(dice, HARMS);
    struct chunk *chunk = &chunks[number];
    struct buffer *payload = &chunk->payload, *packed = &chunk->packed;
    if (kind == SCRIBBLE || kind == SCRIBBLE_HEAD) {
        maker_scribble(dice, payload->bytes, kind == SCRIBBLE_HEAD && payload->size > 256 ? 256 : payload->size);
    } else if (kind == PATCH) {
        add_patch(dice, original, payload);
    } else if (kind == SHORTEN) {
        payload->size -= dice_below(dice, (uint32_t)payload->size + 1);
    } else if (kind == OTHER_KIND) {
        chunk->kind = dice_below(dice, ARCHIVE_CHUNK_CONTINUED + 2);
    } else if (kind == OTHER_PAYLOAD) {
        const struct chunk *other = &original->chunks[dice_below(dice, original->chunk_count)];
        chunk->kind = other->kind;
        payload->size = 0;
        buffer_add(payload, other->payload.bytes, other->payload.size);
    } else {
        if (packed->size == 0) {
            REQUIRE(packer_pack(&packer, chunk->kind, dice_below(dice, 4) == 0 ? number / 2 : number, payload));
            buffer_add(packed, packer.chunk.bytes, packer.chunk.size);
        }
        if (kind == SCRIBBLE_PACKED)
            maker_scribble(dice, packed->bytes, packed->size);
        else
            packed->size -= dice_below(dice, (uint32_t)packed->size);
        return;
    }
    packed->size = 0;
}

/* Writes a harmed copy of the original, and returns a descriptor for it. */
static int write_archive(struct dice *dice, const struct original *original, const struct path *path) {
    static struct chunk chunks[MOST_CHUNKS];
    static struct buffer file;
    for (uint32_t i = 0; i < original->chunk_count; ++i) {
        const struct chunk *from = &original->chunks[i];
        chunks[i].kind = from->kind;
        chunks[i].payload.size = chunks[i].packed.size = 0;
        buffer_add(&chunks[i].payload, from->payload.bytes, from->payload.size);
        buffer_add(&chunks[i].packed, from->packed.bytes, from->packed.size);
    }
    const uint32_t whole = dice_below(dice, 256);
    while (dice->size > 0)
        harm(dice, original, chunks);
    file.size = 0;
    buffer_add(&file, &(struct archive_header){ARCHIVE_MAGIC, ARCHIVE_FORMAT, 0}, sizeof(struct archive_header));
    for (uint32_t i = 0; i < original->chunk_count; ++i) {
        REQUIRE(chunks[i].packed.size > 0 || packer_pack(&packer, chunks[i].kind, i, &chunks[i].payload));
        const struct buffer *packed = chunks[i].packed.size > 0 ? &chunks[i].packed : &packer.chunk;
        buffer_add(&file, packed->bytes, whole == i + 1 ? 0 : packed->size);
    }
    if (whole >= 240)
        file.bytes[whole - 240] ^= 1;
    else if (whole >= 200)
        file.size = whole - 200 < file.size ? whole - 200 : file.size;
    const int fd = open(path->text, O_RDWR | O_CREAT | O_TRUNC, 0600);
    REQUIRE(write(fd, file.bytes, file.size) == (ssize_t)file.size);
    return fd;
}

enum way { ALONE, LIVE, WITH_RINGS, FROM_RINGS, COMPLETED, SAVED_AGAIN, COMPARED };
#define WAYS 16U /* The numbers past the last way mean ALONE, which is the quickest. */

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static struct dice seeds = {.seed = 1};
    for (uint32_t i = 0; i < ORIGINALS && originals[ORIGINALS - 1].chunk_count == 0; ++i)
        make_original(i, &seeds);
    struct dice dice = {.bytes = bytes, .size = size};
    const enum way way = dice_below(&dice, WAYS);
    const uint32_t choices = (uint32_t)dice_bits(&dice, EXERCISE_CHOICE_BYTES);
    const struct original *original = &originals[dice_below(&dice, ORIGINALS)];
    exercise_set_clock(choices);
    const bool harmed = dice.size > 0;
    struct made writer = {.file_count = 1, .files = {maker_path(MAKER_ARCHIVE)}};
    writer.fds[0] = write_archive(&dice, original, writer.files);
    REQUIRE(way != LIVE || fcntl(writer.fds[0], F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0);

    struct merge merge = {0};
    exercise_open(&merge, way == FROM_RINGS ? original->made.folders : writer.files);
    if (way == WITH_RINGS) {
        exercise_open(&merge, original->made.folders);
        exercise_open(&merge, writer.files);
    }
    if ((way == FROM_RINGS || way == COMPLETED) && merge.count > 0)
        source_complete(merge.sources[0], maker_path("").text);
    if (way == SAVED_AGAIN && merge.count > 0) {
        const struct path copy = maker_path("copy.dlog");
        exercise_save(merge.sources[0], &copy, NULL);
    } else if (way == COMPARED) {
        exercise_compare(writer.files, original->made.folders, choices);
    } else {
        const struct totals totals = exercise_command(&merge, choices, &writer);
        REQUIRE(harmed ||
                (totals.stored == original->made.stored && totals.lost == original->made.lost && !totals.damaged));
    }
    merge_close(&merge);
    made_kill(&writer);
    return 0;
}
