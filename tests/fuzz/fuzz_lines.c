/* Any line program: on its own, and behind a header that is valid. */
#include "check.h"
#include "inspect/line_table.h"

static void read_lines(struct bytes program, struct bytes names) {
    struct line_table table = {0};
    line_table_read(&table, program, names, 0, 4096, 2048);
    for (uint64_t offset = 0; offset < 512; offset += 16) {
        struct source_line lines[8];
        for (size_t i = line_table_find(&table, offset, lines, 8); i-- > 0;)
            REQUIRE(strlen(lines[i].directory) + strlen(lines[i].file) < program.size &&
                    (lines[i].inlined == NULL || strlen(lines[i].inlined) <= names.size));
    }
    line_table_free(&table);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const char header[] = "\1\1\xfb\x0e\x0a\0\1\1\1\1\0\0\0\1/src\0\0a.cu\0\1\0\0b.h\0\0\0\0";
    static const char end[] = {0, 1, 1};
    const struct bytes input = {bytes, size};
    read_lines(input, input);

    struct buffer unit = {0};
    buffer_add(&unit, &(uint32_t){(uint32_t)(6 + sizeof header + size + sizeof end)}, 4);
    buffer_add(&unit, &(uint16_t){2}, 2);
    buffer_add(&unit, &(uint32_t){sizeof header}, 4);
    buffer_add(&unit, header, sizeof header);
    buffer_add(&unit, bytes, size);
    buffer_add(&unit, end, sizeof end);
    read_lines((struct bytes){(const uint8_t *)unit.bytes, unit.size}, input);
    buffer_free(&unit);
    return 0;
}
