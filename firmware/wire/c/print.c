/* Shows the library in use: prints one of each command, then every packet on standard input. */
#include <inttypes.h>
#include <stdio.h>

#include "trepang.h"

static void print_command(trepang_kind kind, uint64_t value) {
    uint8_t frame[TREPANG_MAX_FRAME];
    size_t size = trepang_command(258, kind, value, frame);
    for (size_t index = 0; index < size; index++) printf("%02x", frame[index]);
    puts("");
}

static void print_packet(const trepang_packet *packet) {
    const trepang_status *status = &packet->as.status;
    const trepang_sighting *seen = &packet->as.sighting;
    const trepang_animal *animal = &packet->as.animal;
    printf("%u ", packet->sequence);
    if (packet->kind == TREPANG_STATUS) {
        printf("status %u %u %u %u %u %u %u %u %u %u %u %u %u %u %d %d\n", status->version, status->boot_id,
               status->time_ms, status->state, status->faults, status->provider, status->frame_rate_tenths,
               status->frames_dropped, status->packets_dropped, status->over_capacity, status->animals,
               status->measured, status->mean_length, status->transect, status->temperature_c, status->vehicle_frame);
    } else if (packet->kind == TREPANG_SIGHTING) {
        printf("sighting %u %u %d %d %d %u %u %u %u %u\n", seen->time_ms, seen->track, seen->position_mm[0],
               seen->position_mm[1], seen->position_mm[2], seen->heading_deg, seen->length, seen->sigma,
               seen->breadth_mm, seen->flags);
    } else if (packet->kind == TREPANG_ANIMAL) {
        printf("animal %u %u %u %u %u %u %u %u %u\n", animal->boot_id, animal->track, animal->time_ms,
               animal->transect, animal->length, animal->sigma, animal->breadth, animal->views, animal->flags);
    } else {
        printf("time %" PRIu64 " %u\n", packet->as.time_reply.controller_time, packet->as.time_reply.time_ms);
    }
}

int main(void) {
    print_command(TREPANG_TIME_REQUEST, 0x1122334455667788);
    print_command(TREPANG_START, 0);
    print_command(TREPANG_STOP, 0);
    print_command(TREPANG_TRANSECT, 513);
    print_command(TREPANG_RATE, 200);
    print_command(TREPANG_ACKNOWLEDGE, 0xdeadbeef | (uint64_t)7 << 32);

    trepang_decoder decoder = {0};
    trepang_packet packet;
    for (int byte; (byte = getchar()) != EOF;) {
        if (trepang_feed(&decoder, (uint8_t)byte, &packet)) print_packet(&packet);
    }
}
