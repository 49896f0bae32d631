/* Numbered slots in data flash whose changes take effect together, or not at all.
 *
 * Records are appended to one half of the flash. When it is full, the live ones move to the other
 * half, so every sector wears alike. Only what lies before the last commit record counts.
 */
#ifndef JOURNAL_H
#define JOURNAL_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define JOURNAL_VERSION 1u
#define JOURNAL_SLOTS 64u
#define JOURNAL_OWNER_SIZE 10u

/* The serial protocol carries these numbers. */
typedef enum {
    STORE_OK = 0,
    STORE_FULL = 1,
    STORE_OTHER_MODEL = 2,   /* nothing is read or changed until the store is cleared */
    STORE_OTHER_VERSION = 3, /* likewise */
    STORE_FLASH_FAILED = 4,
    STORE_UNAVAILABLE = 5, /* no data flash, or vectors that are too long */
    STORE_NO_SUCH_GESTURE = 6,
    STORE_BAD_NAME = 7,
    STORE_BAD_EXAMPLES = 8
} store_status;

typedef struct {
    uint8_t owner[JOURNAL_OWNER_SIZE]; /* whose content this program understands */
    uint16_t content_size;             /* bytes in a slot */
    store_status status;               /* anything but STORE_OK blocks changes */
    bool changed;                      /* there is something to commit or roll back */
    bool moved;                        /* the other half still holds the last commit */
    uint32_t generation;               /* counts the moves */
    uint32_t end;                      /* where the next record goes */
    uint32_t limit;                    /* records may not pass this */
    uint32_t half;                     /* where the half in use starts */
    uint32_t ticket;                   /* two words that each commit stores */
    uint32_t flags;
    uint16_t places[JOURNAL_SLOTS]; /* of each slot's content, in phrases; 0 if it is empty */
} journal;

/* Loads the last commit and drops later changes. Set `owner` and `content_size` first. */
store_status journal_open(journal *log);

/* How many slots may be filled. */
uint32_t journal_capacity(const journal *log);

/* A slot's content where it lies in flash, word aligned, until the next change; NULL if empty.
 * Should it decay after it was checked, reading it resets the chip, and opening then skips it. */
const uint8_t *journal_content(const journal *log, uint32_t slot);

/* Fills a slot, or empties it if `content` is NULL. */
store_status journal_put(journal *log, uint32_t slot, const uint8_t *content);

/* Empties every slot, whoever owns them. */
store_status journal_clear(journal *log);

/* Makes the changes last. */
store_status journal_commit(journal *log);

#ifdef __cplusplus
}
#endif

#endif
