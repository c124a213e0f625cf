/* Builds the list of frames for an instruction, and copies it with its line of source. */
#include "inspect/places.h"

#include "base/demangle.h"
#include "base/hash.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define MAX_INLINED 64U
#define MAX_CALLS 4096U
#define MAX_NAME_BYTES 1024U
#define MAX_PATH_BYTES 1024U
#define MAX_TEXT_BYTES 240U
#define MAX_SOURCE_BYTES (8U << 20)

struct search {
    struct place *place;
    struct program *program;
    bool outside; /* A frame outside the libraries has been found. */
};

bool path_is_library(const char *path) {
    static const char *const patterns[] = {"*/targets/*-linux/include/*",
                                           "*/bin/../*include/*",
                                           "*/cuda-[0-9]*.[0-9]/include/*",
                                           "/usr/local/cuda/*",
                                           "/usr/lib/cuda/*",
                                           "/opt/cuda/*",
                                           "/usr/include/*",
                                           "*/include/cccl/*",
                                           "*/cuda/std/*",
                                           "*/nvidia/cu*/include/*",
                                           "*/triton/language/*",
                                           "*devlog/detail/*",
                                           "*devlog/devlog.cuh"};
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if (fnmatch(patterns[i], path, 0) == 0)
            return true;
    return false;
}

static void join_path(char path[MAX_PATH_BYTES], const struct source_line *source) {
    (void)snprintf(path, MAX_PATH_BYTES, "%s%s%s", source->directory, *source->directory != '\0' ? "/" : "",
                   source->file);
}

/* A kernel's own copy of a function is called "$kernel$function". */
static const char *own_symbol(const char *symbol) {
    const char *second = symbol[0] == '$' ? strchr(symbol + 1, '$') : NULL;
    return second != NULL ? second + 1 : symbol;
}

static bool is_library(struct program *program, const struct source_line *source, const char *symbol) {
    char path[MAX_PATH_BYTES];
    join_path(path, source);
    return strncmp(symbol, "__cuda_", 7) == 0 || strncmp(symbol, "_ZN6devlog", 10) == 0 ||
           (program_spend(program, 40 * strlen(path)) && path_is_library(path));
}

/* The libraries' frames are kept only until one of the user's turns up. */
static void add_frames(struct search *search, struct code *code, uint64_t address) {
    struct place *place = search->place;
    struct source_line lines[MAX_INLINED] = {{.directory = "", .file = ""}};
    const size_t count = program_lines(search->program, code, address, lines, MAX_INLINED);
    for (size_t i = 0; i < count || i == 0; i++) {
        const char *symbol = lines[i].inlined;
        if (symbol == NULL)
            symbol = own_symbol(program_function(search->program, code, address).symbol);
        if (!search->outside && !is_library(search->program, &lines[i], symbol)) {
            search->outside = true;
            place->count = 0;
        }
        if (place->count < PLACE_MAX_FRAMES) {
            place->frames[place->count].source = lines[i];
            place->frames[place->count++].symbol = symbol;
        }
    }
}

/* The driver's list of calls can be rubbish, as it is behind a failed assert. A true entry follows a call. */
static uint64_t listed_call(struct program *program, uint32_t sm, const struct dump_lane *lane, uint32_t level) {
    const uint64_t after = lane != NULL && level < lane->call_depth ? dump_lane_return(lane, level) : 0;
    const struct code *code = after != 0 ? program_code(program, after - INSTRUCTION_BYTES, sm) : NULL;
    if (code == NULL)
        return 0;
    const struct instruction call = code_instruction(code, after - INSTRUCTION_BYTES);
    const bool is_call = !instruction_set_is_known(sm) || instruction_transfer(&call).control == CONTROL_CALL;
    return is_call ? after - INSTRUCTION_BYTES : 0;
}

/* Returns the address of the only call to the kernel's own function that holds `address`, or 0. */
static uint64_t only_call(struct program *program, const struct code *code, uint64_t address) {
    const uint64_t start = program_function(program, code, address).address;
    if (start == code->function.address || !instruction_set_is_known(code->sm) ||
        !program_spend(program, code->text.size))
        return 0;
    uint64_t found = 0;
    for (uint64_t at = code->function.address; code_holds(code, at); at += INSTRUCTION_BYTES) {
        const struct instruction instruction = code_instruction(code, at);
        const struct transfer transfer = instruction_transfer(&instruction);
        const bool leads_there = at + INSTRUCTION_BYTES + (uint64_t)transfer.distance == start;
        if (transfer.control == CONTROL_CALL && transfer.has_target && leads_there) {
            if (found != 0)
                return 0;
            found = at;
        }
    }
    return found;
}

bool place_find(struct place *place, struct program *program, uint32_t sm, uint64_t address,
                const struct dump_lane *lane) {
    struct search search = {place, program, false};
    *place = (struct place){0};
    uint32_t level = 0;
    for (; lane != NULL && level < lane->driver_depth && level < MAX_INLINED; level++)
        address = listed_call(program, sm, lane, level);
    struct code *code = program_code(program, address, sm);
    if (code == NULL)
        return false;
    place->offset = address - code->function.address;
    add_frames(&search, code, address);
    for (uint64_t last_call = 0; level < MAX_CALLS && program_spend(program, 50); level++) {
        uint64_t call = listed_call(program, sm, lane, level);
        if (call == 0) {
            lane = NULL;
            call = only_call(program, code, address);
        }
        code = call != 0 ? program_code(program, call, sm) : NULL;
        if (code == NULL || (search.outside && place->count == PLACE_MAX_FRAMES))
            break;
        if (call != last_call) /* A recursion is shown once. */
            add_frames(&search, code, call);
        address = last_call = call;
    }
    return true;
}

uint64_t place_key(const struct place *place) {
    uint64_t key = place->count == 0 || place->frames[0].source.line == 0 ? place->offset : 0;
    for (size_t i = 0; i < place->count; i++) {
        const struct source_line *source = &place->frames[i].source;
        const char *name = source->line != 0 ? source->file : place->frames[i].symbol;
        key = hash_text(key, (const char *)&source->line, sizeof source->line);
        key = hash_text(key, source->directory, strnlen(source->directory, MAX_PATH_BYTES));
        key = hash_text(key, name, strnlen(name, MAX_PATH_BYTES));
    }
    return key;
}

const char *place_keep_name(struct inspection *inspection, const char *symbol, size_t most_bytes) {
    /* The linker numbers its copies of a function, as in "function$19". */
    char *plain = strndup(symbol, symbol[0] == '_' ? strcspn(symbol, "$") : strlen(symbol));
    char *name = plain != NULL ? demangle(plain) : NULL;
    const char *shown = name != NULL ? name : symbol;
    /* The compiler puts a file's static functions in a namespace of its own making. */
    if (strncmp(shown, "_INTERNAL_", 10) == 0 && strstr(shown, "::") != NULL)
        shown = strstr(shown, "::") + 2;
    shown = inspection_keep(inspection, shown, strnlen(shown, most_bytes));
    free(plain);
    free(name);
    return shown;
}

/* A file whose size has changed since it was compiled would show the wrong line, so it isn't read. */
static const char *keep_text(struct inspection *inspection, struct program *program, const char *path,
                             const struct source_line *source) {
    struct stat status;
    if (source->line == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0 ||
        status.st_size > MAX_SOURCE_BYTES ||
        (source->file_bytes != 0 && source->file_bytes != (uint64_t)status.st_size) ||
        !program_spend(program, 4 * (uint64_t)status.st_size))
        return "";
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return "";
    char text[MAX_TEXT_BYTES];
    size_t length = 0;
    uint32_t line = 1;
    for (off_t left = status.st_size; left > 0 && line <= source->line; left--) {
        const int letter = getc_unlocked(file);
        if (letter == EOF)
            break;
        if (letter == '\n')
            line++;
        else if (line == source->line && length < sizeof text && letter != '\r' && letter != '\0')
            text[length++] = (char)letter;
    }
    (void)fclose(file);
    return inspection_keep(inspection, text, length);
}

void place_keep(struct inspected_place *kept, const struct place *place, struct program *program,
                struct inspection *inspection) {
    *kept = (struct inspected_place){.offset = place->offset, .text = ""};
    kept->frames = inspection_allocate(inspection, place->count * sizeof *kept->frames);
    kept->frame_count = kept->frames != NULL ? place->count : 0;
    for (size_t i = 0; i < kept->frame_count; i++) {
        const struct source_line *source = &place->frames[i].source;
        char path[MAX_PATH_BYTES];
        join_path(path, source);
        kept->frames[i] =
            (struct inspected_frame){.function = place_keep_name(inspection, place->frames[i].symbol, MAX_NAME_BYTES),
                                     .file = inspection_keep(inspection, path, source->line != 0 ? strlen(path) : 0),
                                     .line = source->line,
                                     .inlined = source->inlined != NULL};
        if (i == 0)
            kept->text = keep_text(inspection, program, path, source);
    }
}
