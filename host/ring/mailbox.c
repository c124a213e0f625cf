/* Reads and writes the letters in a ring's mailbox. */
#include "ring/mailbox.h"

#include "base/clock.h"
#include "base/hash.h"
#include "ring/ring.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static uint64_t check_of(const struct mailbox_letter *letter) {
    return hash_text(DEVLOG_KEY_SEED, (const char *)letter + sizeof letter->check,
                     sizeof *letter - sizeof letter->check);
}

void mailbox_seal(struct mailbox_letter *letter) {
    letter->check = check_of(letter);
}

bool mailbox_is_whole(const struct mailbox_letter *letter) {
    return letter->number != 0 && letter->check == check_of(letter) &&
           memchr(letter->text, '\0', sizeof letter->text) != NULL &&
           memchr(letter->remark, '\0', sizeof letter->remark) != NULL;
}

bool mailbox_has_request(const struct ring_mailbox *mailbox, struct mailbox_letter *request) {
    ring_copy_shared(request, &mailbox->request, sizeof *request);
    return mailbox_is_whole(request) && request->number != __atomic_load_n(&mailbox->taken, __ATOMIC_RELAXED);
}

bool mailbox_take(struct ring_mailbox *mailbox, const struct mailbox_letter *request) {
    /* The sender clears the checksum and then reads the mark, so at least one side sees what the other did. */
    __atomic_store_n(&mailbox->taken, request->number, __ATOMIC_SEQ_CST);
    return __atomic_load_n(&mailbox->request.check, __ATOMIC_SEQ_CST) == request->check;
}

/* The drain thread may be copying the mailbox into an archive meanwhile. */
void mailbox_answer(struct ring_mailbox *mailbox, struct mailbox_letter *answer) {
    mailbox_seal(answer);
    for (size_t at = 0; at < sizeof *answer; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)answer + at, sizeof word);
        __atomic_store_n((uint64_t *)(void *)((char *)&mailbox->answer + at), word, __ATOMIC_RELAXED);
    }
}

void mailbox_wait(const uint32_t *bell, uint32_t seen) {
    /* Where a sandbox refuses a shared futex, the owner polls. */
    if (syscall(SYS_futex, bell, FUTEX_WAIT, seen, NULL, NULL, 0) != 0 && errno != EAGAIN && errno != EINTR)
        clock_sleep_ns(50 * NS_PER_MS);
}

void mailbox_wake(const uint32_t *bell) {
    syscall(SYS_futex, bell, FUTEX_WAKE, INT32_MAX, NULL, NULL, 0);
}
