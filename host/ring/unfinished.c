/* Finds evidence that a record was being written when a ring's writers stopped for good. */
#include "ring/unfinished.h"

#include "ring/reader.h"

#include <stdio.h>

static const struct site *unfinished_entry(struct ring *ring) {
    struct reader *reader = ring->data != NULL || ring->fd >= 0 ? reader_open(ring) : NULL;
    if (reader == NULL)
        return NULL;
    reader_finish(reader);
    const struct site *site = reader_unfinished(reader);
    reader_close(reader);
    return site;
}

bool unfinished_find(struct ring *ring, struct site_fragment *place) {
    const struct site *site = unfinished_entry(ring);
    if (site == NULL)
        return site_find_fragment(ring, place);
    *place = (struct site_fragment){.line = site->line};
    if (snprintf(place->file, sizeof place->file, "%s", site->file) >= (int)sizeof place->file)
        (void)snprintf(place->file, sizeof place->file, "%s", site_file_name(site));
    return true;
}
