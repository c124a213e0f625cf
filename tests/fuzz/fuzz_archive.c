/* A real archive, scribbled on both inside its checksums and outside them, then read and reported on. */
#include "archive/chunk.h"
#include "archive/reader.h"
#include "archive/writer.h"
#include "exercise.h"
#include "report/report.h"

#include <fcntl.h>
#include <unistd.h>

#define MOST_CHUNKS 16U

static struct {
    uint32_t kind;
    struct buffer payload;
} chunks[MOST_CHUNKS];
static uint32_t chunk_count;

static void write_original(const char *path) {
    static uint32_t body[DEVLOG_MAX_ENTRY_BYTES / 4];
    static const enum devlog_site_kind kinds[] = {DEVLOG_SITE_LOG, DEVLOG_SITE_LOG, DEVLOG_SITE_EXPECT,
                                                  DEVLOG_SITE_PROGRESS};
    struct dice dice = {.seed = 1};
    struct problem problem;
    struct archive_writer *writer = archive_create(path, NULL, &problem);
    REQUIRE(writer != NULL);
    for (int32_t device = -1; device < 1; ++device) {
        struct ring *ring = sample_ring(device);
        for (uint64_t i = 0, seq = 0; i <= 4; ++i) {
            struct entry entry =
                sample_any_entry(ring, i < 4 ? sample_any_site(ring, &dice, kinds[i], NULL) : NULL, &dice, body);
            entry.seq = seq;
            seq += entry.count;
            REQUIRE(archive_add(writer, &entry, 1, &problem));
        }
        REQUIRE(ring_patch(ring, ring->geometry.heap_offset + 8, "kernel", 7));
        REQUIRE(archive_save_tables(writer, ring, RING_EVERYTHING, &problem));
        ring_close(ring);
    }
    REQUIRE(archive_close(writer, true, &problem));
}

static void load_original(void) {
    char path[] = "/tmp/devlog-fuzz-XXXXXX";
    struct scanner scanner = {.fd = mkstemp(path), .offset = sizeof(struct archive_header)};
    write_original(path);
    unlink(path);
    for (; scanner_next(&scanner) == SCAN_CHUNK; ++chunk_count) {
        REQUIRE(chunk_count < MOST_CHUNKS);
        chunks[chunk_count].kind = scanner.kind;
        buffer_add(&chunks[chunk_count].payload, scanner.payload.bytes, scanner.payload.size);
    }
    close(scanner.fd);
    scanner_free(&scanner);
}

static int make_file(struct dice *dice) {
    static struct packer packer;
    static struct buffer file, payload;
    file.size = 0;
    buffer_add(&file, &(struct archive_header){ARCHIVE_MAGIC, ARCHIVE_FORMAT, 0}, sizeof(struct archive_header));
    for (uint32_t i = 0; i < chunk_count; ++i) {
        const uint32_t action = dice_below(dice, 32), from = action == 1 ? dice_below(dice, chunk_count) : i;
        payload.size = 0;
        buffer_add(&payload, chunks[from].payload.bytes, chunks[from].payload.size);
        payload.size -= action == 2 ? dice_below(dice, (uint32_t)payload.size + 1) : 0;
        for (uint32_t left = action / 2 % 4 * (action / 16); left > 0; --left) {
            const size_t head = dice_below(dice, 2) == 0 && payload.size > 256 ? 256 : payload.size;
            exercise_scribble(dice, payload.bytes, head);
        }
        REQUIRE(packer_pack(&packer, action == 3 ? dice_below(dice, 6) : chunks[from].kind, i, &payload));
        if (action == 4)
            exercise_scribble(dice, packer.chunk.bytes, packer.chunk.size);
        buffer_add(&file, packer.chunk.bytes,
                   action == 5 ? dice_below(dice, (uint32_t)packer.chunk.size) : packer.chunk.size);
    }
    buffer_add(&file, dice->bytes, dice->size);
    return exercise_file(file.bytes, file.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static struct buffer text;
    if (chunk_count == 0)
        load_original();
    struct process process;
    struct problem problem;
    process_init(&process, "fuzz.dlog");
    struct archive_reader *reader =
        archive_open(make_file(&(struct dice){.bytes = bytes, .size = size}), process.path, &process, &problem);
    REQUIRE(reader != NULL);

    struct report *report = report_open();
    report_include(report, &process);
    const struct entry *entry;
    enum archive_event event;
    while ((event = archive_next(reader, &entry)) == ARCHIVE_ENTRY || event == ARCHIVE_TABLES) {
        if (event == ARCHIVE_ENTRY) {
            exercise_entry(entry);
            report_feed(report, entry);
        }
    }
    REQUIRE(archive_damage(reader, &problem) || event == ARCHIVE_END);
    for (size_t i = 0; i < process.ring_count; ++i)
        exercise_tables(process.rings[i]);
    report_add_text(&text, report, SAMPLE_TIME_NS);
    report_add_json(&text, report, SAMPLE_TIME_NS);
    exercise_text(&text);
    report_close(report);
    archive_reader_close(reader);
    process_close(&process);
    return 0;
}
