/* The serial port: 8N1, received by interrupt and transmitted by polling. */
#include "s32k1.h"

#define LPUART(offset) REGISTER32(0x4006A000u + (0x1000u * (uint32_t)BOARD_UART) + (offset))
#define LPUART_BAUD LPUART(0x10u)
#define LPUART_STAT LPUART(0x14u)
#define LPUART_CTRL LPUART(0x18u)
#define LPUART_DATA LPUART(0x1Cu)
#define LPUART_FIFO LPUART(0x28u)
#define LPUART_WATER LPUART(0x2Cu)
#define STAT_PF_FE_NF (BIT(16u) | BIT(17u) | BIT(18u))
#define STAT_OR BIT(19u)
#define STAT_RDRF BIT(21u)
#define STAT_TDRE BIT(23u)
#define CTRL_RE BIT(18u)
#define CTRL_TE BIT(19u)
#define CTRL_RIE BIT(21u)
#define CTRL_ORIE BIT(27u)
#define FIFO_RXFE BIT(3u)
#define FIFO_TXFE BIT(7u)

#define FIFO_BYTES 4u

/* 13 samples a bit give every usual rate from 9600 to 921600 within 0.2%. */
#define OVERSAMPLING 13u
#define SAMPLE_RATE (OVERSAMPLING * BOARD_BAUD)
#define DIVISOR ((PERIPHERAL_CLOCK_HZ + (SAMPLE_RATE / 2u)) / SAMPLE_RATE)
#define CLOCK_NEEDED (DIVISOR * SAMPLE_RATE)
#if (DIVISOR > 8191u) || (CLOCK_NEEDED < (99u * (PERIPHERAL_CLOCK_HZ / 100u))) || \
    (CLOCK_NEEDED > (101u * (PERIPHERAL_CLOCK_HZ / 100u)))
#error "the LPUART cannot make the baud of board.toml within 1%: use 115200, 230400 or 460800"
#endif

void start_serial(void)
{
    open_clock_gate(&PCC_LPUART(BOARD_UART));
    /* The pull-up keeps an unplugged line idle. */
    configure_pin(BOARD_RX_PIN, PCR_MUX(BOARD_UART_PIN_MUX) | PCR_PULL_UP);
    configure_pin(BOARD_TX_PIN, PCR_MUX(BOARD_UART_PIN_MUX));
    LPUART_BAUD = ((OVERSAMPLING - 1u) << 24u) | DIVISOR;
    LPUART_FIFO = FIFO_RXFE | FIFO_TXFE;
    LPUART_WATER = 0u; /* TDRE when the FIFO is empty; RDRF from its first byte. */
    LPUART_CTRL = CTRL_RE | CTRL_TE | CTRL_RIE | CTRL_ORIE;
    enable_interrupt(CHIP_SERIAL_IRQ, PRIORITY_SERIAL);
}

void chip_serial_handler(void)
{
    uint32_t status = LPUART_STAT;
    while ((status & STAT_RDRF) != 0u) {
        serial_received((uint8_t)LPUART_DATA);
        status = LPUART_STAT;
    }
    /* The receiver stores nothing until OR is cleared. Damaged bytes are left to the checksum. */
    const uint32_t errors = status & (STAT_OR | STAT_PF_FE_NF);
    if (errors != 0u) {
        LPUART_STAT = errors;
        if ((errors & STAT_OR) != 0u) {
            serial_overran();
        }
    }
    finish_stores();
}

void chip_transmit(const uint8_t *bytes, size_t count)
{
    for (size_t i = 0u; i < count; i++) {
        /* The line has no flow control, so only a stopped clock could make this last. */
        while (((i % FIFO_BYTES) == 0u) && ((LPUART_STAT & STAT_TDRE) == 0u)) {
        }
        LPUART_DATA = bytes[i];
    }
}
