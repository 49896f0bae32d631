#include "store/journal.h"

#include <string.h>

#include "store/bytes.h"
#include "store/flash.h"
#include "store/record.h"

#define KIND_TITLE 0x54u  /* 'T' opens a half: generation, version, owner */
#define KIND_SLOT 0x53u   /* 'S' fills a slot, or empties it if there is no content */
#define KIND_COMMIT 0x43u /* 'C': ticket, flags */

#define VERSION_AT 4u
#define OWNER_AT 6u
#define TITLE_SIZE (OWNER_AT + JOURNAL_OWNER_SIZE)
#define COMMIT_SIZE 8u

/* `places` counts phrases in 16 bits. */
#define MAX_HALF_SIZE 0x40000u

typedef struct {
    uint32_t generation;
    uint32_t committed; /* where the last commit ends; 0 if the half does not count */
    store_status status;
} survey;

static uint32_t half_size(void)
{
    const uint32_t sector = board_flash_sector_size();
    const uint32_t half = board_flash_size() / 2u;
    const uint32_t usable = (half < MAX_HALF_SIZE) ? half : MAX_HALF_SIZE;
    return (usable == 0u) ? 0u : (usable - (usable % sector));
}

static uint16_t place_of(uint32_t record_at)
{
    return (uint16_t)((record_at + RECORD_HEADER_SIZE) / BOARD_FLASH_PHRASE);
}

static survey survey_half(const journal *log, uint32_t half)
{
    const uint32_t limit = half + half_size();
    survey result = {0u, 0u, STORE_OK};
    uint8_t title[TITLE_SIZE];
    record found;
    if (!record_check(half, limit, &found) || (found.kind != KIND_TITLE) ||
        !board_flash_read(half + RECORD_HEADER_SIZE, title, sizeof(title))) {
        return result;
    }
    result.generation = bytes_get(title, 4u);
    if (bytes_get(&title[VERSION_AT], 2u) != JOURNAL_VERSION) {
        /* Its commits cannot be read, so take it as committed and leave it whole. */
        result.committed = limit;
        result.status = STORE_OTHER_VERSION;
        return result;
    }
    if (memcmp(&title[OWNER_AT], log->owner, JOURNAL_OWNER_SIZE) != 0) {
        result.status = STORE_OTHER_MODEL;
    }
    uint32_t at = half;
    while (record_check(at, limit, &found)) {
        at += record_span(found.size);
        if (found.kind == KIND_COMMIT) {
            result.committed = at;
        }
    }
    return result;
}

static void replay(journal *log)
{
    record found;
    for (uint32_t at = log->half; record_check(at, log->end, &found);
         at += record_span(found.size)) {
        uint8_t commit[COMMIT_SIZE];
        if ((found.kind == KIND_SLOT) && (found.slot < JOURNAL_SLOTS)) {
            log->places[found.slot] = (found.size == 0u) ? 0u : place_of(at);
        }
        if ((found.kind == KIND_COMMIT) &&
            board_flash_read(at + RECORD_HEADER_SIZE, commit, sizeof(commit))) {
            log->ticket = bytes_get(commit, 4u);
            log->flags = bytes_get(&commit[4], 4u);
        }
    }
}

static void forget_slots(journal *log)
{
    (void)memset(log->places, 0, sizeof(log)->places);
}

static bool any_slot_filled(const journal *log)
{
    uint32_t places = 0u;
    for (uint32_t slot = 0u; slot < JOURNAL_SLOTS; slot++) {
        places |= log->places[slot];
    }
    return places != 0u;
}

store_status journal_open(journal *log)
{
    const uint32_t size = half_size();
    const survey low = survey_half(log, 0u);
    const survey high = survey_half(log, size);
    const bool use_low =
        (low.committed != 0u) && ((high.committed == 0u) || (low.generation > high.generation));
    const survey *newest = use_low ? &low : &high;

    forget_slots(log);
    log->changed = false;
    log->moved = false;
    log->ticket = 0u;
    log->flags = 0u;
    log->half = use_low ? 0u : size;
    log->generation = newest->generation;
    log->end = newest->committed;
    log->status = (newest->committed == 0u) ? STORE_OK : newest->status;
    if (log->status != STORE_OTHER_VERSION) {
        replay(log);
    }
    /* Whatever follows the last commit is unfinished or torn: never append behind it. */
    const bool open_ended = (log->end != 0u) && (log->status == STORE_OK);
    log->limit = (open_ended && record_is_blank(log->end)) ? (log->half + size) : log->end;

    if (log->status == STORE_OTHER_MODEL) {
        /* Another model's empty store holds nothing to protect. */
        log->status = any_slot_filled(log) ? STORE_OTHER_MODEL : STORE_OK;
        log->flags = 0u;
        forget_slots(log);
    }
    if (journal_capacity(log) == 0u) {
        log->status = STORE_UNAVAILABLE;
    }
    return log->status;
}

uint32_t journal_capacity(const journal *log)
{
    /* After a move there must be room to rewrite every slot before the commit. */
    const uint32_t size = half_size();
    const uint32_t overhead = record_span(TITLE_SIZE) + record_span(COMMIT_SIZE);
    if (size < overhead) {
        return 0u;
    }
    const uint32_t slots = (size - overhead) / (2u * record_span(log->content_size));
    return (slots < JOURNAL_SLOTS) ? slots : JOURNAL_SLOTS;
}

const uint8_t *journal_content(const journal *log, uint32_t slot)
{
    const uint32_t place = (slot < JOURNAL_SLOTS) ? log->places[slot] : 0u;
    return (place == 0u) ? NULL : &board_flash_memory()[place * BOARD_FLASH_PHRASE];
}

static bool append(journal *log, record header, const uint8_t *content)
{
    const uint32_t span = record_span(header.size);
    const bool fits = span <= (log->limit - log->end);
    const bool written = fits && record_write(log->end, header, content);
    if (written) {
        log->end += span;
    }
    return written;
}

/* Starts the other half with the filled slots. It counts only once it holds a commit. */
static bool move(journal *log)
{
    const uint32_t size = half_size();
    log->half = size - log->half;
    log->end = log->half;
    log->limit = log->half + size;
    log->generation++;
    log->moved = true;

    bool sound = true;
    for (uint32_t at = log->half; sound && (at < log->limit); at += board_flash_sector_size()) {
        sound = board_flash_erase(at);
    }
    uint8_t title[TITLE_SIZE];
    bytes_put(title, 4u, log->generation);
    bytes_put(&title[VERSION_AT], 2u, JOURNAL_VERSION);
    (void)memcpy(&title[OWNER_AT], log->owner, JOURNAL_OWNER_SIZE);
    sound = sound && append(log, (record){KIND_TITLE, 0u, TITLE_SIZE}, title);

    for (uint32_t slot = 0u; sound && (slot < JOURNAL_SLOTS); slot++) {
        if (log->places[slot] != 0u) {
            const uint32_t from = (log->places[slot] * BOARD_FLASH_PHRASE) - RECORD_HEADER_SIZE;
            sound = record_copy(log->end, from, log->content_size);
            log->places[slot] = place_of(log->end);
            log->end += record_span(log->content_size);
        }
    }
    return sound;
}

/* Appends, moving first if the half is full or spoilt. A failure rolls everything back. */
static store_status add(journal *log, record header, const uint8_t *content)
{
    store_status status = log->status;
    if (status != STORE_OK) {
        return status;
    }
    log->changed = true;
    if (!append(log, header, content)) {
        if (log->moved) {
            /* A second move would erase the last commit. */
            const bool fits = record_span(header.size) <= (log->limit - log->end);
            status = fits ? STORE_FLASH_FAILED : STORE_FULL;
        } else {
            status = (move(log) && append(log, header, content)) ? STORE_OK : STORE_FLASH_FAILED;
        }
    }
    if (status != STORE_OK) {
        (void)journal_open(log);
    }
    return status;
}

store_status journal_put(journal *log, uint32_t slot, const uint8_t *content)
{
    const uint16_t size = (content == NULL) ? 0u : log->content_size;
    const store_status status = add(log, (record){KIND_SLOT, (uint8_t)slot, size}, content);
    if (status == STORE_OK) {
        log->places[slot] = (content == NULL) ? 0u : place_of(log->end - record_span(size));
    }
    return status;
}

store_status journal_clear(journal *log)
{
    /* Rolling back first finds the half that must survive until the commit. */
    if (journal_open(log) != STORE_UNAVAILABLE) {
        forget_slots(log);
        log->status = STORE_OK;
        log->changed = true;
        log->limit = log->end; /* the next record moves */
    }
    return log->status;
}

store_status journal_commit(journal *log)
{
    uint8_t commit[COMMIT_SIZE];
    bytes_put(commit, 4u, log->ticket);
    bytes_put(&commit[4], 4u, log->flags);
    const store_status status = add(log, (record){KIND_COMMIT, 0u, COMMIT_SIZE}, commit);
    if (status == STORE_OK) {
        log->changed = false;
        log->moved = false;
    }
    return status;
}
