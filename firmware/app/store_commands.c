/* Commands that teach, list and delete gestures. */
#include <string.h>

#include "app/commands.h"
#include "app/recogniser.h"
#include "store/bytes.h"

#define OUTPUT_SIZE ((size_t)GESTURE_OUTPUT_SIZE)

static int16_t sums[(OUTPUT_SIZE <= STORE_MAX_VECTOR) ? OUTPUT_SIZE : 1u];
static store_draft draft = {sums, 0u};

void store_command_abandon(void)
{
    draft.examples = 0u;
    store_roll_back(&recogniser_store);
}

/* The rest of the payload as a name. One that is too long, or holds a zero, comes out empty. */
static void read_name(const request *asked, size_t at, char name[STORE_MAX_NAME + 1u])
{
    const size_t length = asked->size - at;
    (void)memset(name, 0, STORE_MAX_NAME + 1u);
    if (length <= STORE_MAX_NAME) {
        (void)memcpy(name, &asked->payload[at], length);
    }
    if (bytes_text_length(name, STORE_MAX_NAME) != length) {
        name[0] = '\0';
    }
}

static store_status save(const request *asked)
{
    char name[STORE_MAX_NAME + 1u];
    read_name(asked, 4u, name);
    const uint32_t max_distance = bytes_get(asked->payload, 4u);
    const store_status status = (asked->command == COMMAND_ADD)
                                    ? store_add(&recogniser_store, name, &draft, max_distance)
                                    : store_refine(&recogniser_store, name, &draft, max_distance);
    draft.examples = 0u;
    return status;
}

static store_status delete_named(const request *asked)
{
    char name[STORE_MAX_NAME + 1u];
    read_name(asked, 0u, name);
    return store_delete(&recogniser_store, name);
}

static void summarise(frame *reply)
{
    frame_put(reply, 1u, (uint32_t)recogniser_store.log.status);
    frame_put(reply, 1u, store_capacity(&recogniser_store));
    frame_put(reply, 1u, store_is_following(&recogniser_store) ? 1u : 0u);
    frame_put(reply, 4u, recogniser_store.log.ticket);
}

/* The first gesture from `first` on; nothing if there is none. */
static void describe(uint32_t first, frame *reply)
{
    for (uint32_t slot = first; (slot < JOURNAL_SLOTS) && (reply->size == 0u); slot++) {
        store_gesture gesture;
        if (store_describe(&recogniser_store, slot, &gesture)) {
            frame_put(reply, 1u, slot);
            frame_put(reply, 1u, gesture.examples);
            frame_put(reply, 4u, gesture.max_distance);
            frame_put_text(reply, gesture.name, STORE_MAX_NAME);
        }
    }
}

static store_status commit(uint32_t ticket)
{
    /* The ticket tells a host that lost the reply to a reset whether its changes were made. */
    if (recogniser_store.log.changed) {
        recogniser_store.log.ticket = ticket;
    }
    return store_commit(&recogniser_store);
}

static size_t least_size(uint8_t command)
{
    if ((command == COMMAND_ADD) || (command == COMMAND_REFINE) || (command == COMMAND_COMMIT)) {
        return 4u;
    }
    return ((command == COMMAND_DESCRIBE) || (command == COMMAND_FOLLOW)) ? 1u : 0u;
}

uint8_t store_command(const request *asked, frame *reply)
{
    if (asked->command > COMMAND_RECOGNISE) {
        return REPLY_UNKNOWN_COMMAND;
    }
    if (asked->size < least_size(asked->command)) {
        return REPLY_BAD_REQUEST;
    }
    store_status status = STORE_OK;
    switch (asked->command) {
    case COMMAND_DESCRIBE:
        describe(asked->payload[0], reply);
        break;
    case COMMAND_EXAMPLE:
        status = store_draft_add(&recogniser_store, &draft, recogniser_output);
        break;
    case COMMAND_ADD:
    case COMMAND_REFINE:
        status = save(asked);
        break;
    case COMMAND_DELETE:
        status = delete_named(asked);
        break;
    case COMMAND_CLEAR:
        status = store_clear(&recogniser_store);
        break;
    case COMMAND_FOLLOW:
        status = store_set_following(&recogniser_store, asked->payload[0] != 0u);
        break;
    case COMMAND_COMMIT:
        status = commit(bytes_get(asked->payload, 4u));
        break;
    case COMMAND_RECOGNISE:
        frame_put(reply, 2u, (uint32_t)recogniser_classify());
        break;
    default: /* COMMAND_STORE */
        summarise(reply);
        break;
    }
    return (status == STORE_OK) ? REPLY_OK : (uint8_t)(REPLY_STORE + (uint32_t)status);
}
