/* Fuzzes rings' files, read as the command and the drain thread do. An unspoiled ring must account for every record. */
#include "exercise.h"
#include "exercise_compare.h"
#include "ring/marks.h"
#include "ring/reader.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum way { FOLDERS, LIVE_FOLDERS, SINGLE_FILES, CUT_WHILE_OPEN, SAVED, DRAINED, COMPARED };
#define WAYS 16U /* The numbers past the last way mean FOLDERS, which is the quickest. */

/* An archive must give the same records and the same report as its rings. */
static void save(const struct made *made) {
    static struct buffer from_rings, from_archive;
    const struct path path = maker_path("saved.dlog");
    struct problem problem;
    struct source *source = source_open(made->folders[0].text, &problem);
    if (source == NULL)
        return;
    from_rings.size = from_archive.size = 0;
    exercise_save(source, &path, &from_rings);
    const bool damaged = source_damage(source, &problem);
    source_close(source);
    source = source_open(path.text, &problem);
    exercise_save(source, NULL, &from_archive);
    REQUIRE(damaged ||
            (!source_damage(source, &problem) && strcmp(buffer_text(&from_rings), buffer_text(&from_archive)) == 0));
    source_close(source);
}

/* The library trusts the header of a ring that it made, but nothing that writers store. */
static void drain(int fd, uint32_t choices) {
    struct stat file;
    struct problem problem;
    REQUIRE(fstat(fd, &file) == 0);
    const size_t size = (size_t)file.st_size;
    struct ring_header *header = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    struct ring *ring = size >= sizeof *header ? ring_view(header, &problem) : NULL;
    if (ring != NULL && ring->geometry.heap_offset <= size) {
        const size_t rest = size - ring->geometry.heap_offset;
        ring->heap_bytes = rest < RING_MAX_HEAP_BYTES ? rest : RING_MAX_HEAP_BYTES;
        struct reader *readers[] = {reader_open(ring), reader_open(ring)};
        const uint64_t ticket = header->words.near_count << 32 | (uint32_t)header->words.near_position;
        /* A ticket that is far ahead, and yet could be true, only takes long to reach. */
        const uint64_t ahead = header->words.near_position - ring->geometry.first_position;
        marks_digest(ring);
        size_t which = 0;
        for (unsigned step = 0; step < 4; ++step, choices /= 4) {
            if (choices % 4 == 0)
                REQUIRE(reader_survey(readers[0]) >= reader_position(readers[0]));
            else if (choices % 4 == 1 && (ahead < 65536 || ahead > UINT64_C(1) << 27))
                reader_note_ticket(readers[0], ticket);
            else if (choices % 4 == 2)
                reader_finish(readers[0]);
            while (readers_peek(readers, 2, &which) != NULL)
                reader_advance(readers[which]);
        }
        reader_close(readers[0]);
        reader_close(readers[1]);
    }
    ring_close(ring);
    munmap(header, size);
}

static void run_command(struct made *made, enum way way, uint32_t choices) {
    struct merge merge = {0};
    for (size_t i = 0; i < (way == SINGLE_FILES ? made->file_count : made->process_count); ++i)
        exercise_open(&merge, way == SINGLE_FILES ? &made->files[made->file_count - 1 - i] : &made->folders[i]);
    if (way == CUT_WHILE_OPEN) {
        REQUIRE(truncate(made->files[0].text, choices >> 13) == 0);
        made->spoiled = true;
    }
    const struct totals totals = exercise_command(&merge, choices, made);
    REQUIRE(made->spoiled || (totals.stored == made->stored && totals.lost == made->lost && !totals.damaged));
    merge_close(&merge);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    struct dice dice = {.bytes = bytes, .size = size};
    const enum way way = dice_below(&dice, WAYS);
    const uint32_t choices = (uint32_t)dice_bits(&dice, EXERCISE_CHOICE_BYTES);
    exercise_set_clock(choices);
    struct made made;
    made_begin(&made, &dice, 4121);
    if (way != LIVE_FOLDERS && way != DRAINED)
        made_kill(&made);
    if (way == SAVED)
        save(&made);
    else if (way == DRAINED)
        drain(made.fds[0], choices);
    else if (way == COMPARED)
        exercise_compare(&made.folders[0], &made.folders[made.process_count - 1], choices);
    else
        run_command(&made, way, choices);
    made_remove(&made);
    return 0;
}
