/* Decodes a ring's table of warps, in which each warp keeps the marks that it is inside. */
#include "ring/marks.h"

static const struct devlog_warp *warp_at(const struct ring *ring, uint32_t slot) {
    return (const struct devlog_warp *)(const void *)ring_table(ring, ring->geometry.warps_offset) + slot;
}

static bool checksum_agrees(const struct devlog_warp *warp, const struct devlog_mark *mark, const struct site *site) {
    uint32_t check = devlog_fold_unit(warp->block_x, warp->block_yz, warp->grid_id, warp->index);
    for (uint32_t i = 0; i < DEVLOG_MARK_WORDS; ++i)
        check = devlog_fold(check, i < site->word_count ? mark->words[i] : 0);
    check = devlog_fold(devlog_fold(devlog_fold(check, site->number), mark->time), 0);
    return devlog_place(check, site->number) == mark->place;
}

/* Returns the mark's site, or NULL if the mark is torn, or was left by a warp that had the slot before. Only the low
 * bits of the site's number can be read directly, so each number that ends in them is tried. */
static const struct site *checked_site(struct ring *ring, const struct devlog_warp *warp,
                                       const struct devlog_mark *mark) {
    const uint32_t low = mark->place & DEVLOG_SITE_MASK;
    for (uint32_t number = low; low != 0 && number < site_limit(ring); number += DEVLOG_SITE_COUNT) {
        const struct site *site = number < DEVLOG_SITE_COUNT ? site_get(ring, number) : site_peek(ring, number);
        if (site != NULL && site->kind == DEVLOG_SITE_MARK && checksum_agrees(warp, mark, site))
            return site;
    }
    return NULL;
}

/* Returns the site that a lane's tag stands for, or NULL unless exactly one mark has that tag. A mark that found no
 * room for its site has a tag too. */
static const struct site *tagged_site(struct ring *ring, uint32_t tag) {
    if (tag == devlog_mark_tag(0) && ring_sites_full(ring))
        return NULL;
    const struct site *found = NULL;
    for (uint32_t number = tag - 1; number < site_limit(ring); number += 255) {
        const struct site *site = site_peek(ring, number);
        if (site == NULL || site->kind != DEVLOG_SITE_MARK)
            continue;
        if (found != NULL)
            return NULL;
        found = site;
    }
    return found;
}

struct visit {
    struct ring *ring;
    void (*each)(const struct sighting *sighting, void *user);
    void *user;
    bool nests;
};

/* Reports one sighting of `lanes`. `tag` is the byte that they stored, or 0 for a mark that the warp has passed. */
static void sight(const struct visit *visit, const struct devlog_warp *warp, const struct devlog_mark *mark,
                  uint32_t tag, uint32_t lanes) {
    const struct site *site = checked_site(visit->ring, warp, mark);
    const bool has_values = site != NULL && (tag == 0 || tag == devlog_mark_tag(site->number));
    if (!has_values)
        site = tag != 0 ? tagged_site(visit->ring, tag) : NULL;
    if (site == NULL)
        return;
    const uint64_t time = (uint64_t)mark->time << DEVLOG_MARK_TIME_SHIFT;
    const struct sighting sighting = {.entry = {.ring = visit->ring,
                                                .site = site,
                                                .count = 1,
                                                .time_ns = ring_time_ns(visit->ring, time, 32 + DEVLOG_MARK_TIME_SHIFT),
                                                .body = has_values ? (const uint8_t *)mark->words : NULL,
                                                .body_bytes = has_values ? site->word_count * 4 : 0,
                                                .lanes = 1,
                                                .shown = 1,
                                                .warp = warp->index % 32,
                                                .block = {warp->block_x, warp->block_yz & 0xffff, warp->block_yz >> 16},
                                                .grid_id = warp->grid_id},
                                      .has_values = has_values,
                                      .inside = tag != 0,
                                      .encloses = tag != 0 && lanes == 0,
                                      .lanes = lanes};
    visit->each(&sighting, visit->user);
}

static void visit_warp(const struct visit *visit, const struct devlog_warp *warp) {
    uint32_t placed = 0;
    for (uint32_t level = DEVLOG_MARK_LEVELS; level-- > 0;) {
        const struct devlog_mark *mark = &warp->marks[level];
        for (uint32_t lane = 0; lane < 32; ++lane) {
            if (mark->inside[lane] == 0 || (placed >> lane & 1) != 0)
                continue;
            uint32_t lanes = 0;
            for (uint32_t other = lane; other < 32; ++other)
                lanes |= (uint32_t)(mark->inside[other] == mark->inside[lane]) << other;
            for (const struct devlog_mark *outer = warp->marks; visit->nests && outer < mark; ++outer)
                if (outer->inside[lane] != 0)
                    sight(visit, warp, outer, outer->inside[lane], 0);
            sight(visit, warp, mark, mark->inside[lane], lanes & ~placed);
            placed |= lanes;
        }
    }
    /* The outermost mark is the last to be left. */
    if (placed == 0)
        sight(visit, warp, &warp->marks[0], 0, 0);
}

static void visit_all(const struct visit *visit) {
    struct ring *ring = visit->ring;
    for (uint32_t slot = 0; slot < ring->geometry.warp_slots; ++slot) {
        struct devlog_warp warp;
        ring_copy_shared(&warp, warp_at(ring, slot), sizeof warp);
        visit_warp(visit, &warp);
    }
}

void marks_visit(struct ring *ring, void (*each)(const struct sighting *sighting, void *user), void *user) {
    visit_all(&(struct visit){ring, each, user, false});
}

void marks_visit_nests(struct ring *ring, void (*each)(const struct sighting *sighting, void *user), void *user) {
    visit_all(&(struct visit){ring, each, user, true});
}

uint64_t marks_digest(const struct ring *ring) {
    const uint64_t *words = (const void *)warp_at(ring, 0);
    uint64_t digest = 0;
    for (size_t i = 0; i < ring->geometry.warp_slots * sizeof(struct devlog_warp) / sizeof *words; ++i)
        digest += __atomic_load_n(&words[i], __ATOMIC_RELAXED) * (2 * i + 1);
    return digest;
}
