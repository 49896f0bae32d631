/* UART 0 and timer 0 of the MPS2 AN386, as QEMU has them. Its watchdog stays off. */
#include "driver.h"

#define UART_DATA REGISTER32(0x40004000u)
#define UART_STATE REGISTER32(0x40004004u)
#define UART_CTRL REGISTER32(0x40004008u)
#define UART_INTCLEAR REGISTER32(0x4000400Cu)
#define UART_BAUDDIV REGISTER32(0x40004010u)
#define UART_TX BIT(0u)
#define UART_RX BIT(1u)
#define STATE_RX_OVERRUN BIT(3u)
#define CTRL_RX_INTERRUPT BIT(3u)

#define TIMER_CTRL REGISTER32(0x40000000u)
#define TIMER_VALUE REGISTER32(0x40000004u)
#define TIMER_RELOAD REGISTER32(0x40000008u)
#define TIMER_INTCLEAR REGISTER32(0x4000000Cu)
#define TIMER_ENABLE_WITH_INTERRUPT 0x9u

/* No foil can be wired to this board. A debugger or an emulator may put counts here, in PSRAM. */
#define ELECTRODE(n) REGISTER32(0x21000000u + (4u * (n)))

void chip_start_watchdog(void)
{
}

void board_feed_watchdog(void)
{
}

void chip_init(void)
{
    start_ram_flash();
    UART_BAUDDIV = (BOARD_CLOCK_HZ + (BOARD_BAUD / 2u)) / BOARD_BAUD;
    UART_CTRL = UART_TX | UART_RX | CTRL_RX_INTERRUPT;
    enable_interrupt(CHIP_SERIAL_IRQ, PRIORITY_SERIAL);
}

bool board_is_emulated(void)
{
    /* QEMU has no DWT. */
    return !core_is_made_by_arm() || (DWT_CTRL == 0u);
}

uint32_t board_clock_hz(void)
{
    return BOARD_CLOCK_HZ;
}

void chip_serial_handler(void)
{
    UART_INTCLEAR = UART_RX;
    uint32_t state = UART_STATE;
    while ((state & UART_RX) != 0u) {
        serial_received((uint8_t)UART_DATA);
        state = UART_STATE;
    }
    if ((state & STATE_RX_OVERRUN) != 0u) {
        UART_STATE = STATE_RX_OVERRUN;
        serial_overran();
    }
    finish_stores();
}

void chip_transmit(const uint8_t *bytes, size_t count)
{
    for (size_t i = 0u; i < count; i++) {
        while ((UART_STATE & UART_TX) != 0u) {
        }
        UART_DATA = bytes[i];
    }
}

void chip_start_scan_timer(uint32_t rate_hz)
{
    const uint32_t reload = (BOARD_CLOCK_HZ / rate_hz) - 1u;
    TIMER_RELOAD = reload;
    TIMER_VALUE = reload;
    TIMER_CTRL = TIMER_ENABLE_WITH_INTERRUPT;
    enable_interrupt(CHIP_SCAN_IRQ, PRIORITY_SCAN);
}

void chip_stop_scan_timer(void)
{
    TIMER_CTRL = 0u;
    TIMER_INTCLEAR = 1u;
}

void chip_scan_handler(void)
{
    TIMER_INTCLEAR = 1u;
    scan_now();
    finish_stores();
}

bool measure_electrodes(uint16_t *counts, uint32_t electrodes)
{
    for (uint32_t n = 0u; n < electrodes; n++) {
        counts[n] = (uint16_t)(ELECTRODE(n) & 0x3FFu);
    }
    return true;
}
