/* The flash configuration field, the watchdog, the cache, and the order of start-up. */
#include "s32k1.h"

#define WDOG_CS REGISTER32(0x40052000u)
#define WDOG_CNT REGISTER32(0x40052004u)
#define WDOG_TOVAL REGISTER32(0x40052008u)
#define WDOG_UNLOCK_KEY 0xD928C520u
#define WDOG_REFRESH_KEY 0xB480A602u
#define CS_WAIT BIT(1u)
#define CS_UPDATE BIT(5u)
#define CS_EN BIT(7u)
#define CS_CLK_LPO BIT(8u)
#define CS_RCS BIT(10u)
#define CS_PRES BIT(12u)
#define CS_CMD32EN BIT(13u)

/* Ticks of 2 ms, which make over a second even with the LPO at its fastest, 139 kHz. */
#define WATCHDOG_TICKS 550u

#define LMEM_PCCCR REGISTER32(0xE0082000u)
#define PCCCR_ENCACHE BIT(0u)
#define PCCCR_INVALIDATE_BOTH_WAYS (BIT(24u) | BIT(26u))
#define PCCCR_GO BIT(31u)

/* A poll takes at least 5 cycles, so this many last at least 10 ms at 80 MHz. */
#define MOST_POLLS 160000u

/* No backdoor key and no protected region. FSEC = 0xFE leaves the part unsecured, with mass erase
 * allowed; a wrong value there can lock it for good. */
__attribute__((section(".flash_configuration"), used)) static const uint8_t configuration[16] = {
    0xFFu, 0xFFu, 0xFFu, 0xFFu, 0xFFu, 0xFFu, 0xFFu, 0xFFu, /* backdoor key */
    0xFFu, 0xFFu, 0xFFu, 0xFFu,                             /* FPROT */
    0xFEu, 0xFFu, 0xFFu, 0xFFu,                             /* FSEC, FOPT, FEPROT, FDPROT */
};

bool await_bits(const volatile uint32_t *address, uint32_t mask, uint32_t wanted)
{
    uint32_t polls_left = MOST_POLLS;
    while ((polls_left > 0u) && ((*address & mask) != wanted)) {
        polls_left--;
    }
    return polls_left > 0u;
}

void chip_start_watchdog(void)
{
    /* Interrupts are still masked: the unlock lasts only 128 bus clocks. UPDATE stays set so that
     * a debugger's flash loader can stop the watchdog. */
    WDOG_CNT = WDOG_UNLOCK_KEY;
    (void)WDOG_CNT; /* The read returns once the unlock has taken effect. */
    WDOG_TOVAL = WATCHDOG_TICKS;
    WDOG_CS = CS_CMD32EN | CS_PRES | CS_CLK_LPO | CS_EN | CS_UPDATE | CS_WAIT;
    (void)await_bits(&WDOG_CS, CS_RCS, CS_RCS);
}

void board_feed_watchdog(void)
{
    WDOG_CNT = WDOG_REFRESH_KEY;
}

void invalidate_cache(void)
{
#if CHIP_IS_S32K14X
    LMEM_PCCCR = PCCCR_GO | PCCCR_INVALIDATE_BOTH_WAYS | PCCCR_ENCACHE;
    (void)await_bits(&LMEM_PCCCR, PCCCR_GO, 0u);
#endif
    refetch_instructions();
}

void open_clock_gate(volatile uint32_t *pcc)
{
    /* The source may change only while the gate is shut. */
    *pcc = 0u;
    *pcc = PCC_PCS_FIRCDIV2;
    *pcc = PCC_PCS_FIRCDIV2 | PCC_CGC;
}

void configure_pin(uint32_t pin, uint32_t control)
{
    PCC_PORT(PORT_OF(pin)) |= PCC_CGC;
    PORT_PCR(pin) = control;
}

void chip_init(void)
{
    start_clocks();
    start_data_flash();
    invalidate_cache();
    start_adc();
    prepare_electrodes();
    start_serial();
    board_feed_watchdog();
}

bool board_is_emulated(void)
{
    return !core_is_made_by_arm();
}
