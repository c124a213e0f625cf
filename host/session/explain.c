/* Stores what a core dump shows in the ring of the context that it is about. */
#include "session/explain.h"

#include "base/clock.h"
#include "inspect/inspect.h"
#include "inspect/match.h"
#include "journal/slots.h"

static int64_t began_ns;

static struct context *next_gpu(const struct context *context) {
    struct context *next = context != NULL ? context->next : context_first();
    while (next != NULL &&
           (next->ordinal < 0 || next->explained || STATE_LOAD(context_state(next)->ending) == RING_CONTEXT_GONE))
        next = next->next;
    return next;
}

static bool has_one_gpu(void) {
    return next_gpu(NULL) != NULL && next_gpu(next_gpu(NULL)) == NULL;
}

static void set_stage(struct context *context, enum ring_inspection_stage stage) {
    struct ring_state *state = context_state(context);
    if (began_ns != 0)
        STATE_STORE(state->error_ns, began_ns);
    __atomic_store_n(&state->inspection_stage, stage, __ATOMIC_RELEASE);
}

bool explain_begin(void) {
    began_ns = clock_wall_ns();
    const struct context *host = context_first();
    const bool for_hang =
        host != NULL && __atomic_exchange_n(&context_state(host)->inspection_asked, 0, __ATOMIC_ACQUIRE);
    /* Of several contexts, only the dump can say which has faulted. */
    for (struct context *context = for_hang || has_one_gpu() ? next_gpu(NULL) : NULL; context != NULL;
         context = next_gpu(context))
        set_stage(context, for_hang ? RING_INSPECTING_HANG : RING_INSPECTING_FAULT);
    return for_hang;
}

void explain_absence(struct context *context, const char *reason) {
    struct ring_state *state = context_state(context);
    if (state->inspection == 0 && state->inspection_problem == 0)
        STATE_STORE(state->inspection_problem, slots_add_text(context, reason));
}

void explain_failure(const char *reason) {
    for (struct context *context = next_gpu(NULL); context != NULL; context = next_gpu(context)) {
        const uint32_t stage = context_state(context)->inspection_stage;
        if (stage != RING_INSPECTING_FAULT && stage != RING_INSPECTING_HANG)
            continue;
        explain_absence(context, reason);
        set_stage(context, stage == RING_INSPECTING_FAULT ? RING_INSPECTED_FAULT : RING_INSPECTED_HANG);
    }
}

static void store(struct context *context, struct inspection *inspection, bool is_users) {
    struct ring *view = store_view(&context->store);
    if (view != NULL)
        inspection_match(inspection, view, is_users);
    ring_close(view);
    struct buffer blob = {0};
    inspection_encode(&blob, inspection);
    struct ring_state *state = context_state(context);
    STATE_STORE(state->inspection_bytes, (uint32_t)blob.size);
    STATE_STORE(state->inspection, blob.failed ? 0 : slots_add_to_heap(context, blob.bytes, blob.size));
    buffer_free(&blob);
    explain_absence(context, "the ring had no room for the result");
    set_stage(context, inspection->fault.kind != FAULT_NONE ? RING_INSPECTED_FAULT : RING_INSPECTED_HANG);
}

enum fault_kind explain_dump(const struct dump *dump, struct classifier *classifier, bool for_hang, bool is_users) {
    enum fault_kind kind = FAULT_NONE;
    struct problem problem = {"the core dump shows nothing of this GPU"};
    const bool alone = has_one_gpu();
    /* The dump is read once even with no ring to store it in, since the kind of fault decides the program's error. */
    struct context *context = next_gpu(NULL);
    do {
        const struct inspect_hints hints = {.classify = classifier_classify,
                                            .user = classifier,
                                            .context = alone || context == NULL ? 0 : (uintptr_t)context->handle};
        struct inspection inspection;
        if (!inspect_dump(dump->bytes, dump->size, &hints, &inspection, &problem))
            continue;
        const bool faulted = inspection.fault.kind != FAULT_NONE;
        kind = faulted ? (enum fault_kind)inspection.fault.kind : kind;
        if (context != NULL && (faulted || for_hang))
            store(context, &inspection, is_users);
        else if (!faulted)
            problem_set(&problem, "the core dump shows no fault");
        inspection_free(&inspection);
    } while (context != NULL && (context = next_gpu(context)) != NULL);
    explain_failure(problem.text);
    return kind;
}

CUresult explain_error_of(enum fault_kind kind) {
    switch (kind) {
    case FAULT_ILLEGAL_ADDRESS:
    case FAULT_OUT_OF_RANGE:
    case FAULT_STACK_OVERFLOW:
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    case FAULT_MISALIGNED_ADDRESS:
        return CUDA_ERROR_MISALIGNED_ADDRESS;
    case FAULT_ADDRESS_SPACE:
        return CUDA_ERROR_INVALID_ADDRESS_SPACE;
    case FAULT_ILLEGAL_INSTRUCTION:
        return CUDA_ERROR_ILLEGAL_INSTRUCTION;
    case FAULT_INVALID_PC:
        return CUDA_ERROR_INVALID_PC;
    case FAULT_ASSERT:
        return CUDA_ERROR_ASSERT;
    default:
        return CUDA_ERROR_LAUNCH_FAILED;
    }
}
