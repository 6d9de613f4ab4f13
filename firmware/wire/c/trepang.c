#include "trepang.h"

/* The bytes of each kind's fields. Three come before them, and four after. */
static const uint8_t FIELD_BYTES[] = {43, 22, 24, 12, 8, 0, 0, 2, 1, 8};

static uint32_t crc32(const uint8_t *bytes, size_t size) {
    uint32_t crc = 0xffffffffu;
    while (size--) {
        crc ^= *bytes++;
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320u : 0);
    }
    return ~crc;
}

static uint64_t take(const uint8_t **at, int size) {
    uint64_t value = 0;
    for (int index = 0; index < size; index++) value |= (uint64_t) * (*at)++ << 8 * index;
    return value;
}

static void put(uint8_t **at, uint64_t value, int size) {
    for (; size--; value >>= 8) *(*at)++ = (uint8_t)value;
}

#define TAKE(field) ((field) = take(&at, sizeof(field)))

static void read_fields(const uint8_t *at, trepang_packet *packet) {
    if (packet->kind == TREPANG_STATUS) {
        trepang_status *s = &packet->as.status;
        TAKE(s->version), TAKE(s->boot_id), TAKE(s->time_ms), TAKE(s->state), TAKE(s->faults), TAKE(s->provider);
        TAKE(s->frame_rate_tenths), TAKE(s->frames_dropped), TAKE(s->packets_dropped), TAKE(s->over_capacity);
        TAKE(s->animals), TAKE(s->measured), TAKE(s->mean_length), TAKE(s->transect), TAKE(s->temperature_c);
        s->vehicle_frame = *at;
    } else if (packet->kind == TREPANG_SIGHTING) {
        trepang_sighting *s = &packet->as.sighting;
        TAKE(s->time_ms), TAKE(s->track), TAKE(s->position_mm[0]), TAKE(s->position_mm[1]), TAKE(s->position_mm[2]);
        TAKE(s->heading_deg), TAKE(s->length), TAKE(s->sigma), TAKE(s->breadth_mm), TAKE(s->flags);
    } else if (packet->kind == TREPANG_ANIMAL) {
        trepang_animal *a = &packet->as.animal;
        TAKE(a->boot_id), TAKE(a->track), TAKE(a->time_ms), TAKE(a->transect);
        TAKE(a->length), TAKE(a->sigma), TAKE(a->breadth), TAKE(a->views), TAKE(a->flags);
    } else {
        TAKE(packet->as.time_reply.controller_time), TAKE(packet->as.time_reply.time_ms);
    }
}

/* A frame is under 254 bytes, so COBS is one chain: each link gives the distance to the next zero. */
static bool unstuff(uint8_t *bytes, size_t size) {
    size_t link = 0;
    while (link < size) {
        size_t next = link + bytes[link];
        bytes[link] = 0;
        link = next;
    }
    return link == size;
}

bool trepang_feed(trepang_decoder *decoder, uint8_t byte, trepang_packet *packet) {
    size_t filled = decoder->filled;
    if (byte) {
        if (filled < TREPANG_MAX_FRAME) decoder->bytes[decoder->filled++] = byte;
        return false;
    }
    decoder->filled = 0;
    if (filled < 8 || filled == TREPANG_MAX_FRAME || !unstuff(decoder->bytes, filled)) return false;
    const uint8_t *at = decoder->bytes + 1, *checksum = decoder->bytes + filled - 4;
    if (crc32(at, filled - 5) != take(&checksum, 4)) return false;
    uint16_t sequence = (uint16_t)take(&at, 2);
    uint8_t kind = *at++;
    if (kind == TREPANG_STATUS) decoder->other_version = *at != TREPANG_VERSION;
    if (decoder->other_version || kind > TREPANG_TIME_REPLY || filled != 8u + FIELD_BYTES[kind]) return false;
    packet->sequence = sequence;
    packet->kind = (trepang_kind)kind;
    read_fields(at, packet);
    return true;
}

size_t trepang_command(uint16_t sequence, trepang_kind kind, uint64_t value, uint8_t frame[TREPANG_MAX_FRAME]) {
    if (kind < TREPANG_TIME_REQUEST || kind > TREPANG_ACKNOWLEDGE) return 0;
    uint8_t *at = frame;
    put(&at, 0, 2), put(&at, sequence, 2), put(&at, kind, 1), put(&at, value, FIELD_BYTES[kind]);
    put(&at, crc32(frame + 2, (size_t)(at - frame) - 2), 4);
    size_t end = (size_t)(at - frame);
    frame[end] = 0;
    for (size_t index = end - 1, next = end; index > 0; index--) {
        if (!frame[index]) frame[index] = (uint8_t)(next - index), next = index;
    }
    return end + 1;
}
