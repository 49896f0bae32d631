/* The cycle counter: the DWT's where it counts, else SysTick extended to 32 bits.
 *
 * SysTick runs either way, since its interrupt ends board_idle in time to feed the watchdog.
 */
#include "driver.h"

#define SYSTICK_BITS 24u
#define SYSTICK_MASK (BIT(SYSTICK_BITS) - 1u)
#define SYSTICK_ON_CORE_CLOCK_WITH_INTERRUPT 0x7u
#define ICSR_SYSTICK_PENDING BIT(26u)
#define DEMCR_TRCENA BIT(24u)
#define DWT_CYCCNTENA BIT(0u)

static volatile uint32_t systick_wraps;

void start_cycle_counter(void)
{
    SYSTICK_RVR = SYSTICK_MASK;
    SYSTICK_CVR = 0u;
    SYSTICK_CSR = SYSTICK_ON_CORE_CLOCK_WITH_INTERRUPT;
#if CORE_IS_ARMV7
    DEBUG_DEMCR |= DEMCR_TRCENA;
    DWT_CYCCNT = 0u;
    DWT_CTRL |= DWT_CYCCNTENA;
#endif
}

void systick_handler(void)
{
    systick_wraps++;
    finish_stores();
}

static uint32_t systick_cycles(void)
{
    mask_interrupts();
    uint32_t wraps = systick_wraps;
    uint32_t remaining = SYSTICK_CVR;
    if ((SCB_ICSR & ICSR_SYSTICK_PENDING) != 0u) {
        wraps++;
        remaining = SYSTICK_CVR;
    }
    unmask_interrupts();
    return (wraps << SYSTICK_BITS) | ((0u - remaining) & SYSTICK_MASK);
}

uint32_t board_cycles(void)
{
#if CORE_IS_ARMV7
    /* Tested on every call, because a debugger that detaches may stop the DWT. */
    const uint32_t before = DWT_CYCCNT;
    const uint32_t cycles = DWT_CYCCNT;
    return (cycles != before) ? cycles : systick_cycles();
#else
    return systick_cycles();
#endif
}
