/* The public devlog_record_* functions. */
#include "session/accessors.h"

#include "render/json.h"
#include "render/message.h"
#include "ring/failures.h"
#include "session/first_copy.h"

#include <devlog/devlog.h>

/* While devlog_take_failures calls back on this thread, this is how often that statement failed. Otherwise it is 0. */
static _Thread_local uint64_t failure_count;

static const struct site *site_of(const devlog_record *record) {
    static const struct site loss = {.kind = DEVLOG_SITE_LOG, .level = DEVLOG_LEVEL_WARN, .file = "", .function = ""};
    return record->entry->site != NULL ? record->entry->site : &loss;
}

static bool from_host(const devlog_record *record) {
    return devlog_record_device(record) < 0;
}

devlog_kind devlog_record_kind(const devlog_record *record) {
    FORWARD(devlog_record_kind, (record));
    // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): no record has the kinds that are left out
    static const devlog_kind kinds[] = {
        [DEVLOG_SITE_LOG] = DEVLOG_KIND_LOG,        [DEVLOG_SITE_ASSERT] = DEVLOG_KIND_FAILURE,
        [DEVLOG_SITE_EXPECT] = DEVLOG_KIND_FAILURE, [DEVLOG_SITE_PROGRESS] = DEVLOG_KIND_PROGRESS,
        [DEVLOG_SITE_NOTE] = DEVLOG_KIND_LOG,       [DEVLOG_SITE_SPAN] = DEVLOG_KIND_SPAN};
    return record->entry->site != NULL ? kinds[record->entry->site->kind] : DEVLOG_KIND_LOSS;
}

devlog_level devlog_record_level(const devlog_record *record) {
    FORWARD(devlog_record_level, (record));
    return (devlog_level)site_of(record)->level;
}

uint64_t devlog_record_seq(const devlog_record *record) {
    FORWARD(devlog_record_seq, (record));
    return record_seq(record);
}

int64_t devlog_record_time_ns(const devlog_record *record) {
    FORWARD(devlog_record_time_ns, (record));
    return record->entry->time_ns;
}

const char *devlog_record_file(const devlog_record *record) {
    FORWARD(devlog_record_file, (record));
    return site_of(record)->file;
}

uint32_t devlog_record_line(const devlog_record *record) {
    FORWARD(devlog_record_line, (record));
    return site_of(record)->line;
}

const char *devlog_record_function(const devlog_record *record) {
    FORWARD(devlog_record_function, (record));
    return site_of(record)->function;
}

int devlog_record_device(const devlog_record *record) {
    FORWARD(devlog_record_device, (record));
    return record->entry->ring->identity.device;
}

uint64_t devlog_record_launch(const devlog_record *record) {
    FORWARD(devlog_record_launch, (record));
    return record->entry->launch;
}

uint32_t devlog_record_block(const devlog_record *record, int axis) {
    FORWARD(devlog_record_block, (record, axis));
    return axis >= 0 && axis < 3 && !from_host(record) ? record->entry->block[axis] : 0;
}

uint32_t devlog_record_thread(const devlog_record *record, int axis) {
    FORWARD(devlog_record_thread, (record, axis));
    uint32_t thread[3] = {record->entry->block[0], 0, 0};
    if (!from_host(record))
        record_thread(record, thread);
    return axis >= 0 && axis < 3 ? thread[axis] : 0;
}

uint64_t devlog_record_count(const devlog_record *record) {
    FORWARD(devlog_record_count, (record));
    return record->entry->site == NULL ? record->entry->count : failure_count != 0 ? failure_count : 1;
}

/* Copies the text out as snprintf would, and frees the buffer. */
static size_t hand_out(struct buffer *buffer, char *text, size_t size) {
    const size_t length = buffer->size;
    if (size > 0) {
        const size_t stored = length < size ? length : size - 1;
        memcpy(text, buffer_text(buffer), stored);
        text[stored] = '\0';
    }
    buffer_free(buffer);
    return length;
}

size_t devlog_record_message(const devlog_record *record, char *text, size_t size) {
    FORWARD(devlog_record_message, (record, text, size));
    struct buffer buffer = {0};
    message_add(&buffer, record);
    return hand_out(&buffer, text, size);
}

size_t devlog_record_json(const devlog_record *record, char *text, size_t size) {
    FORWARD(devlog_record_json, (record, text, size));
    struct buffer buffer = {0};
    json_add_record(&buffer, record);
    return hand_out(&buffer, text, size);
}

static size_t argument_count(const devlog_record *record) {
    return site_of(record)->kind != DEVLOG_SITE_NOTE ? site_of(record)->argument_count : 0;
}

size_t devlog_record_arg_count(const devlog_record *record) {
    FORWARD(devlog_record_arg_count, (record));
    return argument_count(record);
}

const char *devlog_record_arg_name(const devlog_record *record, size_t index) {
    FORWARD(devlog_record_arg_name, (record, index));
    return index < argument_count(record) ? site_of(record)->arguments[index].name : "";
}

size_t devlog_record_arg_text(const devlog_record *record, size_t index, char *text, size_t size) {
    FORWARD(devlog_record_arg_text, (record, index, text, size));
    struct buffer buffer = {0};
    struct values values;
    if (index < argument_count(record)) {
        record_values(record, &values);
        message_add_value(&buffer, &values.of[index]);
    }
    return hand_out(&buffer, text, size);
}

static struct value number_of(const devlog_record *record, size_t index) {
    return index < argument_count(record) ? record_number(record, (uint32_t)index) : (struct value){0};
}

int64_t devlog_record_arg_int(const devlog_record *record, size_t index) {
    FORWARD(devlog_record_arg_int, (record, index));
    const struct value value = number_of(record, index);
    if (!value_is_floating(&value))
        return (int64_t)value.bits[0];
    const double number = value_double(&value, 0);
    return number >= 0x1p63 ? INT64_MAX : number >= -0x1p63 ? (int64_t)number : number < 0 ? INT64_MIN : 0;
}

double devlog_record_arg_double(const devlog_record *record, size_t index) {
    FORWARD(devlog_record_arg_double, (record, index));
    const struct value value = number_of(record, index);
    return value_double(&value, 0);
}

struct taker {
    devlog_callback each;
    void *user;
    size_t count;
};

static void hand_over(const struct failure *failure, void *user) {
    struct taker *taker = user;
    taker->count += failure->count;
    if (taker->each == NULL || failure->record_count == 0)
        return;
    const struct devlog_record *records[DEVLOG_KEPT_FAILURES];
    for (uint32_t i = 0; i < failure->record_count; ++i)
        records[i] = &failure->records[i];
    failure_count = failure->count;
    taker->each(records, failure->record_count, taker->user);
    failure_count = 0;
}

size_t accessors_hand_over_failures(struct ring *taken, devlog_callback each, void *user) {
    struct taker taker = {each, user, 0};
    if (taken != NULL)
        failures_visit(taken, hand_over, &taker);
    ring_close(taken);
    return taker.count;
}
