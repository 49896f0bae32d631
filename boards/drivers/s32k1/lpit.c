/* The scan timer: channel 0 of the LPIT. */
#include "s32k1.h"

#define LPIT_MCR REGISTER32(0x40037008u)
#define LPIT_MSR REGISTER32(0x4003700Cu)
#define LPIT_MIER REGISTER32(0x40037010u)
#define LPIT_TVAL0 REGISTER32(0x40037020u)
#define LPIT_TCTRL0 REGISTER32(0x40037028u)
#define MCR_M_CEN BIT(0u)
#define MCR_DOZE_EN BIT(2u)
#define TCTRL_T_EN BIT(0u)
#define CHANNEL_0 BIT(0u)

/* A change takes four LPIT clocks to arrive, which is at most eight reads over the bus. */
static void settle(void)
{
    for (uint32_t i = 0u; i < 8u; i++) {
        (void)LPIT_MCR;
    }
}

void chip_start_scan_timer(uint32_t rate_hz)
{
    if ((PCC_LPIT & PCC_CGC) == 0u) {
        open_clock_gate(&PCC_LPIT);
    }
    LPIT_MCR = MCR_M_CEN | MCR_DOZE_EN;
    settle();
    LPIT_TVAL0 = (PERIPHERAL_CLOCK_HZ / rate_hz) - 1u;
    LPIT_MIER = CHANNEL_0;
    LPIT_TCTRL0 = TCTRL_T_EN;
    enable_interrupt(CHIP_SCAN_IRQ, PRIORITY_SCAN);
}

void chip_stop_scan_timer(void)
{
    if ((PCC_LPIT & PCC_CGC) != 0u) {
        LPIT_TCTRL0 = 0u;
        settle();
        LPIT_MSR = CHANNEL_0;
        ADC_SC1A = SC1_OFF; /* abandons a scan that is under way */
    }
}

void chip_scan_handler(void)
{
    LPIT_MSR = CHANNEL_0;
    (void)LPIT_MSR; /* The flag must have dropped before the handler returns. */
    scan_now();
    finish_stores();
}
