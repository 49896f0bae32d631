/* The core clock: 80 MHz from the crystal through the PLL, or the 48 MHz FIRC. */
#include "s32k1.h"

#define SCG_CSR REGISTER32(0x40064010u)
#define SCG_RCCR REGISTER32(0x40064014u)
#define SCG_SOSCCSR REGISTER32(0x40064100u)
#define SCG_SOSCCFG REGISTER32(0x40064108u)
#define SCG_FIRCDIV REGISTER32(0x40064304u)
#define SCG_SPLLCSR REGISTER32(0x40064600u)
#define SCG_SPLLCFG REGISTER32(0x40064608u)
#define SOURCE_ENABLE BIT(0u)
#define SOURCE_VALID BIT(24u)
#define SOSCCFG_CRYSTAL_HIGH_RANGE 0x34u
#define DIV2_BY_TWO ((uint32_t)2u << 8u)
#define SCS_MASK ((uint32_t)0xFu << 24u)
#define SCS_SPLL ((uint32_t)6u << 24u)

#define FIRC_HZ 48000000u
#define PLL_CORE_HZ 80000000u

#if CHIP_IS_S32K14X && (BOARD_CLOCK_HZ == PLL_CORE_HZ)

/* The VCO runs at 320 MHz from a reference of 8 to 16 MHz, and the PLL gives half of that. */
#define CRYSTAL_KHZ (BOARD_CRYSTAL_HZ / 1000)
#define PREDIVIDER ((CRYSTAL_KHZ + 15999) / 16000)
#if (CRYSTAL_KHZ < 8000) || (CRYSTAL_KHZ > 40000) || (((320000 * PREDIVIDER) % CRYSTAL_KHZ) != 0)
#error "80 MHz needs a crystal_hz of 8, 10, 16, 20, 32 or 40 MHz in board.toml"
#endif
#define MULTIPLIER ((320000 * PREDIVIDER) / CRYSTAL_KHZ)
#define SPLLCFG_160_MHZ ((((uint32_t)MULTIPLIER - 16u) << 16u) | (((uint32_t)PREDIVIDER - 1u) << 8u))

/* Core 80 MHz, bus 40 MHz, flash 26.67 MHz: the most that RUN mode allows. */
#define RCCR_80_MHZ (SCS_SPLL | ((uint32_t)1u << 16u) | ((uint32_t)1u << 4u) | 2u)

static bool start_source(volatile uint32_t *control)
{
    *control = SOURCE_ENABLE;
    const bool valid = await_bits(control, SOURCE_VALID, SOURCE_VALID);
    if (!valid) {
        *control = 0u;
    }
    return valid;
}

/* If the crystal or the PLL fails, the core stays on the FIRC and board_clock_hz says so. */
static void switch_to_pll(void)
{
    SCG_SOSCCFG = SOSCCFG_CRYSTAL_HIGH_RANGE;
    if (start_source(&SCG_SOSCCSR)) {
        SCG_SPLLCFG = SPLLCFG_160_MHZ;
        if (start_source(&SCG_SPLLCSR)) {
            SCG_RCCR = RCCR_80_MHZ;
            /* Erratum e10777: one reading may be wrong during the switch. */
            (void)await_bits(&SCG_CSR, SCS_MASK, SCS_SPLL);
            (void)await_bits(&SCG_CSR, SCS_MASK, SCS_SPLL);
        }
    }
}

#elif BOARD_CLOCK_HZ != FIRC_HZ
#error "clock_hz in board.toml must be 48 MHz or, on an S32K14x, 80 MHz"
#endif

void start_clocks(void)
{
    /* The divider may glitch as it changes, so it is set before anything uses it. */
    SCG_FIRCDIV = DIV2_BY_TWO;
#if BOARD_CLOCK_HZ == PLL_CORE_HZ
    switch_to_pll();
#endif
}

uint32_t board_clock_hz(void)
{
    return ((SCG_CSR & SCS_MASK) == SCS_SPLL) ? PLL_CORE_HZ : FIRC_HZ;
}
