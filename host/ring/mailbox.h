/* The mailbox in a host ring, through which `devlog set` asks the ring's owner for a change, and gets the answer.
 *
 * Neither side trusts what it reads there. A letter has a checksum, so one that is half written is not taken. */
#ifndef DEVLOG_RING_MAILBOX_H
#define DEVLOG_RING_MAILBOX_H

#include <devlog/detail/layout.h>

#include <stdbool.h>
#include <stdint.h>

enum mailbox_outcome {
    MAILBOX_DONE = 1,
    MAILBOX_POSTED = 2, /* The change is made, but the copy to some GPU's control block is held up. */
    MAILBOX_REFUSED = 3 /* Nothing has changed. */
};

struct mailbox_letter {
    uint64_t check;   /* A hash of all the rest. */
    uint32_t number;  /* Each request has a new one, which is not 0, and its answer repeats it. */
    uint32_t outcome; /* In an answer, an enum mailbox_outcome. */
    char text[1024];  /* A request's change as the user typed it, or in an answer the settings that now hold. */
    char remark[496]; /* In an answer, why it was refused, or what else the user should know. It may be empty. */
};

/* The contents of the section RING_SECTION_MAILBOX. */
struct ring_mailbox {
    uint32_t bell;      /* The owner waits on this futex. Whoever wakes it changes the word first. */
    uint32_t listening; /* Nonzero while the owner answers requests. */
    uint32_t taken;     /* The number of the last request that the owner has begun to carry out. */
    uint32_t reserved[13];
    struct mailbox_letter request;
    struct mailbox_letter answer;
};
DEVLOG_SIZE_IS(ring_mailbox, 3136);

void mailbox_seal(struct mailbox_letter *letter);

/* Whether a private copy of a letter is whole, and its strings end in NUL. */
bool mailbox_is_whole(const struct mailbox_letter *letter);

/* The rest is for the owner, which has the mailbox mapped. One thread at a time calls them. */

/* Copies the request, and returns whether it is whole and has not been taken before. */
bool mailbox_has_request(const struct ring_mailbox *mailbox, struct mailbox_letter *request);

/* Marks that request as taken. Returns false if its sender has withdrawn or replaced it, so that it must be dropped. A
 * sender that withdraws a request, and then doesn't find it marked, knows that it will never be carried out. */
bool mailbox_take(struct ring_mailbox *mailbox, const struct mailbox_letter *request);

void mailbox_answer(struct ring_mailbox *mailbox, struct mailbox_letter *answer);

/* Blocks while the bell's word is `seen`. It may also return early. */
void mailbox_wait(const uint32_t *bell, uint32_t seen);

/* Wakes the owner. Only the system looks at `bell`, so it may be in a file that has been cut short. */
void mailbox_wake(const uint32_t *bell);

#endif
