/* Reads the frames of CPython 3.10 to 3.14, without the GIL. */
#include "stack/python.h"

#include "base/escape.h"
#include "base/library_hold.h"
#include "stack/interned.h"

#include <dlfcn.h>
#include <stdlib.h>

#define MOST_THREADS 64U
#define MOST_TEXT_BYTES 512U

/* Where a version keeps what is needed, in its usual build for a 64-bit machine. 0 means that it has no such member,
 * except in `current_frame` and `code`. */
struct layout {
    unsigned minor;
    uint16_t cframe;        /* In PyThreadState. */
    uint16_t current_frame; /* In that C frame if there is one, and otherwise in PyThreadState. */
    uint16_t previous;      /* This and the next three are in a frame. */
    uint16_t code;
    uint16_t instruction; /* It is an index in 3.10, and later an address. */
    uint16_t owner;
    uint16_t file; /* This and the next four are in a code object. */
    uint16_t name; /* It is the qualified name from 3.11 on. */
    uint16_t first_line;
    uint16_t version;
    uint16_t instructions;
    uint16_t ascii_data; /* These two are in a string. */
    uint16_t wide_data;
};

static const struct layout layouts[] = {{10, 0, 24, 24, 32, 96, 0, 104, 112, 40, 0, 0, 48, 72},
                                        {11, 56, 8, 48, 32, 56, 0, 112, 128, 72, 0, 184, 48, 72},
                                        {12, 56, 0, 8, 0, 56, 70, 112, 128, 68, 92, 192, 40, 56},
                                        {13, 0, 72, 8, 0, 56, 70, 112, 128, 68, 92, 200, 40, 56},
                                        {14, 0, 72, 8, 0, 56, 74, 112, 128, 68, 92, 208, 40, 56}};

/* These are the same in every version that has them. */
enum {
    OBJECT_TYPE = 8,
    TYPE_NAME = 24,
    STRING_LENGTH = 16,
    STRING_STATE = 32,
    STRING_IS_COMPACT = 1 << 5,
    STRING_IS_ASCII = 1 << 6,
    FIRST_OWNER_WITHOUT_CODE = 3, /* Frames of this owner or a later one only mark where C called the interpreter. */
    OLD_CODE_ARGUMENTS = 16,
    OLD_FRAME_LOCALS = 352
};

struct interpreter {
    struct layout layout;
    const char *(*this_thread)(void);
    int (*is_finalizing)(void);
    int (*line_at)(const char *code, int offset);
    void *(*main_interpreter)(void);
    const char *(*first_thread)(void *interpreter);
    const char *(*next_thread)(const char *thread);
};

static _Atomic(const struct interpreter *) found;

static bool look_up(const char *symbol, void *member) {
    void *address = dlsym(RTLD_DEFAULT, symbol);
    (void)dlerror(); /* Otherwise the program would take this error for its own. */
    memcpy(member, &address, sizeof address);
    return address != NULL;
}

/* A release's version reads "3.12.1 (main, ...". Pre-releases, debug builds and free-threaded builds have other
 * layouts.
 */
static const struct layout *layout_in_use(void) {
    const char *(*version)(void);
    void *unusual;
    if (!look_up("Py_GetVersion", &version) || look_up("_Py_NegativeRefcount", &unusual) ||
        look_up("_Py_MergeZeroLocalRefcount", &unusual) || !look_up("_PyEval_EvalFrameDefault", &unusual))
        return NULL;
    const char *text = version();
    char *end = NULL;
    const unsigned long minor = strncmp(text, "3.", 2) == 0 ? strtoul(text + 2, &end, 10) : 0;
    if (end == NULL || *end != '.' || strchr(" +", end[1 + strspn(end + 1, "0123456789")]) == NULL)
        return NULL;
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; ++i) {
        if (layouts[i].minor == minor)
            return &layouts[i];
    }
    return NULL;
}

void python_find(void) {
    static struct interpreter kept;
    const struct layout *layout = found == NULL ? layout_in_use() : NULL;
    struct interpreter python;
    if (layout == NULL || !look_up("PyGILState_GetThisThreadState", &python.this_thread) ||
        !look_up(layout->minor >= 13 ? "Py_IsFinalizing" : "_Py_IsFinalizing", &python.is_finalizing) ||
        !look_up("PyCode_Addr2Line", &python.line_at) ||
        !look_up("PyInterpreterState_Main", &python.main_interpreter) ||
        !look_up("PyInterpreterState_ThreadHead", &python.first_thread) ||
        !look_up("PyThreadState_Next", &python.next_thread))
        return;
    python.layout = *layout;
    /* A program that embeds Python may close its library, and these functions must outlive that. */
    library_hold((uintptr_t)python.this_thread);
    interned_lock();
    if (found == NULL) {
        kept = python;
        found = &kept;
    }
    interned_unlock();
}

static uint64_t word_at(const char *object, size_t offset) {
    uint64_t word;
    memcpy(&word, object + offset, sizeof word);
    return word;
}

static uint32_t half_at(const char *object, size_t offset) {
    uint32_t half;
    memcpy(&half, object + offset, sizeof half);
    return half;
}

static const char *pointer_at(const char *object, size_t offset) {
    return (const char *)(uintptr_t)word_at(object, offset);
}

static const char *skip_entry_frames(const struct layout *layout, const char *frame) {
    while (frame != NULL && layout->owner != 0 && frame[layout->owner] >= FIRST_OWNER_WITHOUT_CODE)
        frame = pointer_at(frame, layout->previous);
    return frame;
}

static const char *first_frame(const struct layout *layout, const char *thread) {
    const char *holder = thread != NULL && layout->cframe != 0 ? pointer_at(thread, layout->cframe) : thread;
    return holder != NULL ? skip_entry_frames(layout, pointer_at(holder, layout->current_frame)) : NULL;
}

static const char *next_frame(const struct layout *layout, const char *frame) {
    return skip_entry_frames(layout, pointer_at(frame, layout->previous));
}

/* An interpreter that is ending frees the frames of its daemon threads. */
static const char *own_thread(const struct interpreter *python) {
    return python != NULL && !python->is_finalizing() ? python->this_thread() : NULL;
}

/* 3.14 keeps flags in the low bits of the reference. */
static const char *code_of(const struct layout *layout, const char *frame) {
    return (const char *)(uintptr_t)(word_at(frame, layout->code) & ~UINT64_C(7));
}

static bool is_compact(const char *string) {
    return (string[STRING_STATE] & STRING_IS_COMPACT) != 0;
}

/* 3.10 has no qualified names, so a module's `forward` gets the name of its `self`'s class. Returns that, or NULL. */
static const char *class_of_forward(const struct layout *layout, const char *frame, const char *code) {
    const char *name = pointer_at(code, layout->name);
    if (layout->minor != 10 || word_at(name, STRING_LENGTH) != strlen("forward") || !is_compact(name) ||
        memcmp(name + layout->ascii_data, "forward", strlen("forward")) != 0 || half_at(code, OLD_CODE_ARGUMENTS) == 0)
        return NULL;
    const char *self = pointer_at(frame, OLD_FRAME_LOCALS);
    return self != NULL ? pointer_at(pointer_at(self, OBJECT_TYPE), TYPE_NAME) : NULL;
}

/* A new code object often gets the address of one that was freed. From 3.12 on each has a number of its own. Before
 * that, generated code is told apart by its first line, its name and the end of its file's name. */
static uint64_t identity_of(const struct layout *layout, const char *frame, const char *code) {
    if (layout->version != 0)
        return half_at(code, layout->version);
    const char *file = pointer_at(code, layout->file);
    const uint64_t end = is_compact(file) ? word_at(file, layout->ascii_data + word_at(file, STRING_LENGTH) - 8) : 0;
    const uint64_t names = word_at(code, layout->name) + (uintptr_t)class_of_forward(layout, frame, code);
    return interned_mix(interned_mix(end, names << 16 ^ half_at(code, layout->first_line)), (uintptr_t)code);
}

static uint64_t hash_frames(const struct layout *layout, const char *thread) {
    const char *frame = first_frame(layout, thread);
    uint64_t hash = 0;
    for (unsigned depth = 0; frame != NULL && depth < PYTHON_MOST_DEPTH; ++depth, frame = next_frame(layout, frame)) {
        const uint64_t instruction = half_at(frame, layout->instruction);
        hash = interned_mix(hash, instruction << 32 ^ identity_of(layout, frame, code_of(layout, frame))) | 1;
    }
    return hash;
}

/* Every launch comes here, so each version gets a copy of the loop in which its offsets are constants. */
__attribute__((flatten)) uint64_t python_hash(void) {
    const struct interpreter *python = atomic_load_explicit(&found, memory_order_acquire);
    const char *thread = own_thread(python);
    switch (thread != NULL ? python->layout.minor : 0) {
    case 10:
        return hash_frames(&layouts[0], thread);
    case 11:
        return hash_frames(&layouts[1], thread);
    case 12:
        return hash_frames(&layouts[2], thread);
    case 13:
        return hash_frames(&layouts[3], thread);
    case 14:
        return hash_frames(&layouts[4], thread);
    default:
        return 0;
    }
}

static void add_utf8(struct buffer *text, uint32_t point) {
    const unsigned more = (unsigned)(point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    buffer_add_char(text, (char)(more == 0 ? point : (0xff80U >> more) | point >> (6 * more)));
    for (unsigned i = more; i-- > 0;)
        buffer_add_char(text, (char)(0x80 | (point >> (6 * i) & 0x3f)));
}

static void add_string(struct buffer *text, const struct layout *layout, const char *string) {
    const unsigned state = (unsigned char)string[STRING_STATE];
    const size_t width = state >> 2 & 7;
    const char *data = string + ((state & STRING_IS_ASCII) != 0 ? layout->ascii_data : layout->wide_data);
    const uint64_t length = is_compact(string) && width <= sizeof(uint32_t) ? word_at(string, STRING_LENGTH) : 0;
    for (uint64_t i = 0; i < length && i < MOST_TEXT_BYTES; ++i) {
        uint32_t point = 0;
        memcpy(&point, data + i * width, width);
        add_utf8(text, point);
    }
}

/* Sets the two texts, and returns the line or 0. */
static uint32_t describe(const struct interpreter *python, const char *frame, struct buffer *function,
                         struct buffer *file) {
    const struct layout *layout = &python->layout;
    const char *code = code_of(layout, frame);
    const char *class_name = class_of_forward(layout, frame, code);
    function->size = file->size = 0;
    if (class_name != NULL)
        buffer_printf(function, "%s.", class_name);
    add_string(function, layout, pointer_at(code, layout->name));
    add_string(file, layout, pointer_at(code, layout->file));
    const int offset = layout->instructions != 0
                           ? (int)(pointer_at(frame, layout->instruction) - (code + layout->instructions))
                           : (int)half_at(frame, layout->instruction) * 2;
    const int line = python->line_at(code, offset);
    return line > 0 ? (uint32_t)line : 0;
}

uint32_t python_frames(const struct stack_frame *frames[PYTHON_MOST_DEPTH]) {
    const struct interpreter *python = found;
    struct buffer function = {0};
    struct buffer file = {0};
    uint32_t count = 0;
    for (const char *frame = first_frame(&python->layout, own_thread(python));
         frame != NULL && count < PYTHON_MOST_DEPTH; frame = next_frame(&python->layout, frame)) {
        const uint32_t line = describe(python, frame, &function, &file);
        frames[count++] = interned_frame((struct stack_frame){
            .is_python = true, .line = line, .function = buffer_text(&function), .file = buffer_text(&file)});
    }
    buffer_free(&function);
    buffer_free(&file);
    return count;
}

static void add_traceback(struct buffer *text, const struct interpreter *python, const char *frame) {
    struct buffer function = {0};
    struct buffer file = {0};
    for (unsigned depth = 0; frame != NULL && depth < PYTHON_MOST_DEPTH; ++depth) {
        const uint32_t line = describe(python, frame, &function, &file);
        buffer_add_text(text, "  File \"");
        escape_add_text(text, file.bytes, file.size);
        buffer_printf(text, "\", line %u, in ", line);
        escape_add_text(text, function.bytes, function.size);
        buffer_add_char(text, '\n');
        frame = next_frame(&python->layout, frame);
    }
    buffer_free(&function);
    buffer_free(&file);
}

void stack_add_python_threads(struct buffer *text) {
    const struct interpreter *python = found;
    void *interpreter = python != NULL && !python->is_finalizing() ? python->main_interpreter() : NULL;
    const char *thread = interpreter != NULL ? python->first_thread(interpreter) : NULL;
    for (unsigned count = 0; thread != NULL && count < MOST_THREADS; ++count, thread = python->next_thread(thread)) {
        const char *frame = first_frame(&python->layout, thread);
        if (frame == NULL)
            continue;
        buffer_add_text(text, "A Python thread was at (most recent call first):\n");
        add_traceback(text, python, frame);
    }
}
