/* The ring: two writers, the bus that carries their stores, the drain thread, and a second reader.
 *
 * The writers follow devlog/detail/writer.cuh and flow.cuh. The readers follow host/ring/reader.c and gaps.c, and the
 * drain thread gives space back as host/drain/feeds.c does. Positions and sizes are in lines. */

mtype:scenarios = {
    waiting,     /* Writers wait for room. At any point the process may be killed, and its ring read. */
    followed,    /* Writers wait for room, and a second reader follows them without holding them back. */
    overwriting, /* Writers never wait, and the drain thread may give up on a hole at any time. */
    stalled,     /* The drain thread may stop for good, and writers then overwrite. A kill may come at any point. */
    abandoned    /* Writers wait, and either may die at any point in an entry while the other goes on. */
};
mtype:variants = {
    nothing,
    ticket,       /* The ticket is a load and a store, and not one atomic addition. */
    free,         /* The drain thread may give a whole entry's space back before it has copied the body. */
    reuse,        /* A writer's stores may pass its load of the limit. */
    checksum,     /* A reader believes any header that has the right position. */
    position,     /* A reader believes any entry that is whole, of whatever lap. */
    carry,        /* A reader forgets that the position carries into the count when it wraps. */
    hole_timeout, /* The drain thread waits at a hole for ever. */
    second_look   /* Only the writer that straddles the limit ever asks the drain thread for room. */
};
#include "options.pml"

#define LINES 4
#define ENTRIES 4

/* Each half of the ticket has four bits, and starts just short of its wrap. */
#define FIRST_POSITION 13
#define FIRST_COUNT 14
#define AHEAD(a, b) ((((a) - (b) + 8) & 15) - 8)
#define WIDEN(low) (FIRST_POSITION + (((low) - FIRST_POSITION) & 15))
#define ORIGIN(at) (FIRST_COUNT + (without == carry -> 0 : (at) >> 4))
#define SEQ(word) ((((word) >> 4) - ORIGIN(WIDEN(word))) & 15)

/* One writer has entries 1 and 3, which hold one record in one line. The other has 2 and 4, with two in two lines. */
#define SIZE(entry) (2 - (entry) % 2)
#define BIT(entry) (1 << (entry))

/* A line has two words, and there is a spare line past the ring's end. An entry is two stores. Its header is the
 * entry's number, which stands for its ticket, its size and a checksum that only its own body matches. */
#define BODY(entry) (ENTRIES + (entry))
#define HEADER_AT(at) ((at) % LINES * 2)
#define BODY_AT(at, entry) (HEADER_AT(at) + SIZE(entry))
#define IS_HEADER(word) ((word) >= 1 && (word) <= ENTRIES)
#define START(entry) WIDEN(ticket_of[entry])
#define END(entry) (START(entry) + SIZE(entry))

byte ring[2 * (LINES + 1)];
byte drain_word = (FIRST_POSITION + LINES) & 15;

/* The control block. */
byte next_ticket = FIRST_COUNT << 4 | FIRST_POSITION;
byte limit = FIRST_POSITION;

/* What the writers have sent. The two sets have a bit for each entry whose store has yet to arrive. */
byte ticket_of[ENTRIES + 1];
byte headers_in_flight, bodies_in_flight;
byte writers = 2;
bool has_stalled;
byte fatal_entry; /* This is chosen at the start, since a writer that could always die would never be deadlocked. */
bool has_news[3]; /* A reader that has found nothing sleeps until a store arrives, so that a deadlock shows as one. */

/* Only the assertions read these. */
byte records;                     /* How many records have taken a ticket. */
byte records_before[ENTRIES + 1]; /* What that number was when each entry took its own. */
byte sent;                        /* The entries for which both stores were made. */
byte shown;                       /* The entries shown by the drain thread, if it must lose none, or after a kill. */

#define QUIET (writers == 0 && (headers_in_flight | bodies_in_flight) == 0)
#define LOSSLESS (scenario != overwriting && scenario != stalled)

/* ---- Writers ---- */

inline take_ticket() {
    if
    :: without == ticket -> seen = next_ticket
    :: else
    fi;
    d_step {
        ticket_of[entry] = (without == ticket -> seen : next_ticket);
        next_ticket = (ticket_of[entry] + (SIZE(entry) << 4 | SIZE(entry))) & 255;
        records_before[entry] = records;
        records = records + SIZE(entry);
        seen = 0
    }
}

#define UNBOUNDED ((FIRST_POSITION + 7) & 15) /* This is past the last entry. */
#define ONE_LAP_ON ((END(entry) + LINES) & 15)
#define FITS(bound) (AHEAD(bound, END(entry)) >= 0)
#define MAY_ASK (without != second_look || AHEAD(limit, START(entry)) >= 0)
#define MAY_FIND_ROOM (scenario == overwriting || has_stalled || (MAY_ASK && FITS(drain_word)))
#define MAY_DIE (entry == fatal_entry)

proctype writer(byte entry) {
    byte seen, wanted;
    do
    :: entry > ENTRIES -> break
    :: else ->
        take_ticket();
        /* This is make_room. A look that finds no room changes nothing, so the writer blocks until one would. */
        if
        :: FITS(limit) || without == reuse
        :: MAY_DIE -> break
        :: d_step { !FITS(limit) && MAY_FIND_ROOM -> seen = limit };
            wanted = (scenario == overwriting -> UNBOUNDED : (FITS(drain_word) -> drain_word : ONE_LAP_ON));
            /* The entry has room even if this compare-and-swap fails. */
            d_step { limit = (limit == seen -> wanted : limit); seen = 0; wanted = 0 }
        fi;
        /* The writer goes on to its next statement while these stores are on their way. */
        atomic {
            if
            :: headers_in_flight = headers_in_flight | BIT(entry);
                bodies_in_flight = bodies_in_flight | BIT(entry);
                sent = sent | BIT(entry)
            :: MAY_DIE -> headers_in_flight = headers_in_flight | BIT(entry); break
            :: MAY_DIE -> bodies_in_flight = bodies_in_flight | BIT(entry); break
            :: MAY_DIE -> break
            fi;
            entry = entry + 2
        }
    od;
    writers--
}

#define ARRIVE(set, entry, at, word) \
    d_step { set & BIT(entry) -> set = set ^ BIT(entry); ring[at] = word; has_news[0] = true; has_news[1] = true }
#define EITHER_STORE_OF(entry) \
    :: ARRIVE(headers_in_flight, entry, HEADER_AT(START(entry)), entry) \
    :: ARRIVE(bodies_in_flight, entry, BODY_AT(START(entry), entry), BODY(entry))

/* Stores arrive in any order, however late. */
proctype bus() {
end:
    do
    EITHER_STORE_OF(1)
    EITHER_STORE_OF(2)
    EITHER_STORE_OF(3)
    EITHER_STORE_OF(4)
    od
}

/* ---- Readers ---- */

#define DRAIN 0
#define FOLLOWER 1
#define AFTER_KILL 2
#define FIRST_WORD(at) ring[HEADER_AT(at)]
#define IS_WHOLE(at) (IS_HEADER(FIRST_WORD(at)) && ring[BODY_AT(at, FIRST_WORD(at))] == BODY(FIRST_WORD(at)))
#define IS_NEWER(at) (IS_WHOLE(at) && START(FIRST_WORD(at)) >= head)
#define CLAIMS_CURSOR (IS_HEADER(header) && (START(header) == cursor || without == position))

/* This is probe, for a line that holds a newer entry than any seen so far, and then gaps_catch_up. */
inline move_head(at) {
    head = END(FIRST_WORD(at));
    if
    :: head > cursor + LINES -> cursor = head - LINES; given_up_before = head; has_news[who] = true
    :: else
    fi
}

/* This is gaps_scan_all. It borrows `header` to count the lines. */
inline scan_all() {
    for (header : 0 .. LINES - 1) {
        if
        :: IS_NEWER(header) -> move_head(header)
        :: else
        fi
    }
    header = 0
}

inline copy_header() {
    header = FIRST_WORD(cursor);
    has_news[who] = false
}

/* Copies the body, checks the copy, and shows the entry after any loss before it. Failing that, it steps over a line
 * that has been given up. This is the rest of take_at_cursor, with reader_peek and seek. */
inline copy_body() {
    if
    :: CLAIMS_CURSOR && (ring[BODY_AT(cursor, header)] == BODY(header) || without == checksum) ->
        /* The entry is not torn. */
        assert(ring[BODY_AT(cursor, header)] == BODY(header));
        /* It comes in order and only once, and the records shown or called lost so far are exactly those before it. */
        assert(records_before[header] >= accounted);
        accounted = SEQ(ticket_of[header]);
        assert(accounted == records_before[header]);
        accounted = accounted + SIZE(header);
        shown = shown | (who == AFTER_KILL || (who == DRAIN && LOSSLESS) -> BIT(header) : 0);
        cursor = cursor + SIZE(header);
        has_news[who] = true
    :: else ->
        if
        :: cursor < given_up_before -> cursor++; has_news[who] = true
        :: else
        fi
    fi;
    /* Positions behind the cursor all have the same effect, so they are made one state. */
    head = (head > cursor -> head : cursor);
    given_up_before = (given_up_before > cursor -> given_up_before : 0);
    header = 0
}

/* This is reader_finish, and the reading that follows it. No store arrives meanwhile. */
inline read_to_end() {
    scan_all();
    given_up_before = head;
    do
    :: cursor < given_up_before -> copy_header(); copy_body()
    :: else -> break
    od
}

/* Readers that have ended are made one state. */
inline clear_reader() {
    cursor = 0; head = 0; given_up_before = 0; accounted = 0
}

/* Beside a second reader, the drain thread doesn't look ahead. That saves states, and `waiting` covers those looks. */
#define LOOK_AHEAD_AT(at) :: d_step { (scenario != followed || who == FOLLOWER) && IS_NEWER(at) -> move_head(at) }

/* Where writers wait, the drain thread gives up on a hole only after a death, and once nothing else can move. */
#define HOLE_TIMES_OUT \
    (scenario == overwriting || who == FOLLOWER || (scenario == abandoned && without != hole_timeout && timeout))

proctype reader(bit who) {
    byte cursor = FIRST_POSITION, head = FIRST_POSITION, given_up_before, header, accounted;
    do
    :: d_step { has_news[who] && (IS_HEADER(FIRST_WORD(cursor)) || cursor < given_up_before) -> copy_header() };
        if
        :: atomic { without == free && CLAIMS_CURSOR && IS_WHOLE(cursor) -> drain_word = (END(header) + LINES) & 15 };
            d_step { copy_body() }
        :: d_step { copy_body() }
        fi
    LOOK_AHEAD_AT(0)
    LOOK_AHEAD_AT(1)
    LOOK_AHEAD_AT(2)
    LOOK_AHEAD_AT(3)
    :: atomic {
            head > cursor && head > given_up_before && HOLE_TIMES_OUT ->
            given_up_before = head; has_news[who] = true
        }
    /* This is feeds_beat, which may lag behind the cursor by any amount. */
    :: d_step {
            who == DRAIN && scenario != overwriting && AHEAD(cursor + LINES, drain_word) > 0 ->
            drain_word = (cursor + LINES) & 15
        }
    :: d_step { scenario == stalled -> has_stalled = true; has_news[who] = true; clear_reader() };
        break
    /* At exit the library reads the ticket, which shows a loss at the very end. The accounts then add up. */
    :: d_step {
            QUIET ->
            read_to_end();
            assert(accounted <= SEQ(next_ticket) && SEQ(next_ticket) == records);
            assert(who == FOLLOWER || !LOSSLESS || shown == sent);
            clear_reader()
        };
        break
    od
}

#define IS_SHOWN_IF_WHOLE(at) (!IS_WHOLE(at) || START(FIRST_WORD(at)) < head - LINES || shown & BIT(FIRST_WORD(at)))

/* Reads the ring in one step, and so sees what a kill at that point would leave: stores in flight never arrive. It
 * leaves no trace, so the run goes on as if there had been no kill. */
proctype reader_after_kill() {
    byte who = AFTER_KILL, cursor = FIRST_POSITION, head = FIRST_POSITION, given_up_before, header, accounted, archived;
    d_step {
        archived = shown;
        read_to_end();
        /* Holes hide nothing of the last lap. */
        assert(IS_SHOWN_IF_WHOLE(0) && IS_SHOWN_IF_WHOLE(1) && IS_SHOWN_IF_WHOLE(2) && IS_SHOWN_IF_WHOLE(3));
        /* The archive and the ring together hold every entry that arrived. */
        assert(!LOSSLESS || shown == (sent & ~(headers_in_flight | bodies_in_flight)));
        shown = archived; archived = 0; has_news[who] = false;
        clear_reader()
    }
}

init {
    atomic {
        read_options();
        run bus();
        run writer(1);
        run writer(2);
        run reader(DRAIN);
        if
        :: scenario == waiting || scenario == stalled -> run reader_after_kill()
        :: scenario == abandoned -> select (fatal_entry : 1 .. ENTRIES)
        :: scenario == followed -> run reader(FOLLOWER)
        :: else
        fi
    }
}
