/* Trepang's serial protocol for controllers in C99: no heap and no dependencies. See docs/wire.md.
 * Lengths are in tenths of a millimetre unless named otherwise, and 0 means not measured. */
#ifndef TREPANG_H
#define TREPANG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TREPANG_VERSION 1
#define TREPANG_MAX_FRAME 64

typedef enum {
    TREPANG_STATUS,
    TREPANG_SIGHTING,
    TREPANG_ANIMAL,
    TREPANG_TIME_REPLY,
    TREPANG_TIME_REQUEST,
    TREPANG_START,
    TREPANG_STOP,
    TREPANG_TRANSECT,
    TREPANG_RATE,
    TREPANG_ACKNOWLEDGE
} trepang_kind;

typedef struct {
    uint8_t version, state, provider;
    uint32_t boot_id, time_ms, faults, frames_dropped, packets_dropped, over_capacity, animals, measured;
    uint16_t frame_rate_tenths, mean_length, transect;
    int8_t temperature_c;
    bool vehicle_frame;
} trepang_status;

typedef struct {
    uint32_t time_ms, track;
    int16_t position_mm[3];
    uint16_t length, sigma, flags;
    uint8_t heading_deg, breadth_mm;
} trepang_sighting;

typedef struct {
    uint32_t boot_id, track, time_ms;
    uint16_t transect, length, sigma, breadth, views, flags;
} trepang_animal;

typedef struct {
    uint64_t controller_time;
    uint32_t time_ms;
} trepang_time_reply;

typedef struct {
    uint16_t sequence;
    trepang_kind kind;
    union {
        trepang_status status;
        trepang_sighting sighting;
        trepang_animal animal;
        trepang_time_reply time_reply;
    } as;
} trepang_packet;

/* Start it as all zeros. */
typedef struct {
    uint8_t bytes[TREPANG_MAX_FRAME];
    uint8_t filled;
    /* While this is set, the camera speaks another version and nothing is decoded. */
    bool other_version;
} trepang_decoder;

/* Returns true, and fills `packet`, when `byte` ends a sound packet from the camera. */
bool trepang_feed(trepang_decoder *decoder, uint8_t byte, trepang_packet *packet);

/* Writes a command and returns its size. `value` is the controller's time, the transect, the rate or,
 * to acknowledge an animal, `boot_id | (uint64_t)track << 32`. */
size_t trepang_command(uint16_t sequence, trepang_kind kind, uint64_t value, uint8_t frame[TREPANG_MAX_FRAME]);

#ifdef __cplusplus
}
#endif

#endif
