/* The host API of devlog: start and stop logging, and receive records. Link with -ldevlog.
 *
 * Any thread may call any function. None exits, and none leaves or consumes a CUDA error. */
#ifndef DEVLOG_DEVLOG_H
#define DEVLOG_DEVLOG_H

#include "level.h"

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DEVLOG_API __attribute__((visibility("default")))

/* The results of the functions that return int. Each failure also prints its cause and remedy on stderr. */
enum devlog_status {
    DEVLOG_OK = 0,
    DEVLOG_ERROR_SETTING = 1,
    DEVLOG_ERROR_SYSTEM = 2,
    DEVLOG_ERROR_CUDA = 3,
    DEVLOG_ERROR_VERSION = 4,
    DEVLOG_ERROR_STATE = 5,
    DEVLOG_ERROR_TIMEOUT = 6
};

typedef enum devlog_output {
    DEVLOG_OUTPUT_DEFAULT = 0, /* Means text, or none if there is a callback. */
    DEVLOG_OUTPUT_TEXT = 1,
    DEVLOG_OUTPUT_JSON = 2,
    DEVLOG_OUTPUT_NONE = 3
} devlog_output;

typedef enum devlog_on_full { DEVLOG_ON_FULL_WAIT = 0, DEVLOG_ON_FULL_OVERWRITE = 1 } devlog_on_full;

/* Inspection reads the GPU's state at a fault. It has to be asked for before the program's first CUDA call. */
typedef enum devlog_inspect {
    DEVLOG_INSPECT_DEFAULT = 0, /* on under `devlog run` or if `journal` is set, and otherwise off */
    DEVLOG_INSPECT_ON = 1,
    DEVLOG_INSPECT_OFF = 2
} devlog_inspect;

/* Setting either of these, or DEVLOG_INSPECT_ON, makes the library journal every launch as `devlog run` does. */
typedef enum devlog_journal {
    DEVLOG_JOURNAL_DEFAULT = 0,
    DEVLOG_JOURNAL_FULL = 1,
    DEVLOG_JOURNAL_LIGHT = 2 /* Nothing is added to the program's streams, and a fault ends the process. */
} devlog_journal;

/* One thread's firing of one statement, or a gap in the log. It is valid until the callback returns. */
typedef struct devlog_record devlog_record;

/* Receives records in order. It must not call CUDA, nor any devlog function but devlog_record_*. Its shared library
 * stays loaded until devlog_stop. Once the exit has begun, it runs only inside devlog_flush and devlog_stop. */
typedef void (*devlog_callback)(const devlog_record *const *records, size_t count, void *user);

/* A zero field means the default, and the environment variable in its comment overrides it. Strings are copied. */
typedef struct devlog_options {
    size_t size;              /* sizeof(devlog_options) */
    devlog_output output;     /* DEVLOG_OUTPUT */
    devlog_level level;       /* DEVLOG_LEVEL */
    devlog_on_full on_full;   /* DEVLOG_ON_FULL */
    uint32_t stall_ms;        /* DEVLOG_STALL */
    size_t ring_bytes;        /* DEVLOG_RING_SIZE */
    const char *file;         /* DEVLOG_FILE */
    const char *filter;       /* DEVLOG_FILTER */
    const char *dir;          /* DEVLOG_DIR */
    devlog_callback callback; /* Runs on the drain thread. */
    void *user;
    devlog_inspect inspect; /* DEVLOG_INSPECT */
    devlog_journal journal; /* DEVLOG_JOURNAL */
    uint64_t file_bytes;    /* DEVLOG_FILE_SIZE */
} devlog_options;

#define DEVLOG_OPTIONS_INIT                                                                                            \
    {                                                                                                                  \
        sizeof(devlog_options), DEVLOG_OUTPUT_DEFAULT, DEVLOG_LEVEL_DEFAULT, DEVLOG_ON_FULL_WAIT, 0, 0, 0, 0, 0, 0, 0, \
            DEVLOG_INSPECT_DEFAULT, DEVLOG_JOURNAL_DEFAULT, 0                                                          \
    }

/* Starts logging for host code and for the current device. Call it once for each device, and again after
 * cudaDeviceReset. The first call's options hold until devlog_stop. With no GPU it succeeds. */
DEVLOG_API int devlog_start(const devlog_options *options);

/* Delivers every record that has been written. It doesn't wait for kernels, and gives up on a blocked output. */
DEVLOG_API int devlog_flush(void);

/* Gives the kernels of every stream a bounded time to end, delivers their records, and stops logging. The exit does
 * this too, and a second call is harmless. */
DEVLOG_API void devlog_stop(void);

/* Sets the lowest level that is recorded, from the next launch on. */
DEVLOG_API void devlog_set_level(devlog_level level);

/* Adds a host record at level info. Its text is cut at 1024 bytes. */
DEVLOG_API void devlog_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Clears the failed assertions and expectations so far, and returns how many there were. Before that it calls `each`
 * (unless NULL) on this thread, once for each statement that failed, with its first failures. */
DEVLOG_API size_t devlog_take_failures(devlog_callback each, void *user);

/* Lets a CUmodule of the current context log. Call it after devlog_start, for modules that NVRTC compiled. */
DEVLOG_API int devlog_bind_module(void *cu_module);

/* Returns a devlog_status in words. */
DEVLOG_API const char *devlog_strerror(int status);

/* Returns the DEVLOG_VERSION of the library. */
DEVLOG_API const char *devlog_version(void);

/* Later versions may add kinds. */
typedef enum devlog_kind {
    DEVLOG_KIND_LOG = 1,
    DEVLOG_KIND_FAILURE = 2,
    DEVLOG_KIND_PROGRESS = 3, /* Its arguments are done, total and round. */
    DEVLOG_KIND_LOSS = 4,     /* A gap of devlog_record_count records. */
    DEVLOG_KIND_SPAN = 5      /* Its time is when it ended, and its JSON has its duration. */
} devlog_kind;

/* Where a record has no such field, an accessor gives 0 or "". A loss has the level warn. */
DEVLOG_API devlog_kind devlog_record_kind(const devlog_record *record);
DEVLOG_API devlog_level devlog_record_level(const devlog_record *record);
DEVLOG_API uint64_t devlog_record_seq(const devlog_record *record);
DEVLOG_API int64_t devlog_record_time_ns(const devlog_record *record); /* Since 1970, UTC. */
DEVLOG_API const char *devlog_record_file(const devlog_record *record);
DEVLOG_API uint32_t devlog_record_line(const devlog_record *record);
DEVLOG_API const char *devlog_record_function(const devlog_record *record);
DEVLOG_API int devlog_record_device(const devlog_record *record);                /* -1 for host code. */
DEVLOG_API uint32_t devlog_record_block(const devlog_record *record, int axis);  /* 0 is x, 1 is y, 2 is z. */
DEVLOG_API uint32_t devlog_record_thread(const devlog_record *record, int axis); /* For host code, x is the tid. */
DEVLOG_API uint64_t devlog_record_launch(const devlog_record *record);

/* For a loss, how many records it stands for. Under devlog_take_failures, how often the statement failed. Otherwise 1.
 */
DEVLOG_API uint64_t devlog_record_count(const devlog_record *record);

/* These format as snprintf does: they return the whole length, and store at most `size` bytes, with a final NUL. */
DEVLOG_API size_t devlog_record_message(const devlog_record *record, char *text, size_t size);
DEVLOG_API size_t devlog_record_json(const devlog_record *record, char *text, size_t size);
DEVLOG_API size_t devlog_record_arg_text(const devlog_record *record, size_t index, char *text, size_t size);

/* These give a record's arguments. A number is converted as a cast would, and a vector gives its x. An array
 * or a struct gives 0 as a number, so take its text or the JSON. */
DEVLOG_API size_t devlog_record_arg_count(const devlog_record *record);
DEVLOG_API const char *devlog_record_arg_name(const devlog_record *record, size_t index);
DEVLOG_API int64_t devlog_record_arg_int(const devlog_record *record, size_t index);
DEVLOG_API double devlog_record_arg_double(const devlog_record *record, size_t index);

#ifdef __cplusplus
}
#endif

#endif
