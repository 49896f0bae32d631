/* The reference wiring of the foil: electrode n is input n of an analog multiplexer, whose output
 * goes to one channel of ADC0 and whose select lines are neighbouring pins of one port.
 *
 * For another sensor, put your own electrodes.c in your board's folder. It replaces this file.
 */
#include "s32k1.h"

#define SELECT_SHIFT NUMBER_OF(BOARD_SELECT_PIN)
#define INPUTS BIT(BOARD_SELECT_LINES)
#define SELECT_MASK ((INPUTS - 1u) << SELECT_SHIFT)
#define MUX_GPIO 1u

static struct {
    uint16_t *counts;
    uint32_t electrodes;
    uint32_t converting;
} scan;

__attribute__((always_inline)) static inline void convert(uint32_t electrode)
{
    /* One toggle moves all the lines at once, and touches no other pin. */
    const uint32_t changes = GPIO_PDOR(BOARD_SELECT_PIN) ^ (electrode << SELECT_SHIFT);
    GPIO_PTOR(BOARD_SELECT_PIN) = changes & SELECT_MASK;
    scan.converting = electrode;
    ADC_SC1A = SC1_AIEN | (uint32_t)BOARD_ADC_CHANNEL;
}

void prepare_electrodes(void)
{
    for (uint32_t line = 0u; line < (uint32_t)BOARD_SELECT_LINES; line++) {
        configure_pin((uint32_t)BOARD_SELECT_PIN + line, PCR_MUX(MUX_GPIO));
    }
    GPIO_PDDR(BOARD_SELECT_PIN) |= SELECT_MASK;
    enable_interrupt(CHIP_ADC_IRQ, PRIORITY_SCAN);
}

/* The core does not wait for the conversions: the interrupt of each one starts the next. */
bool measure_electrodes(uint16_t *counts, uint32_t electrodes)
{
    scan.counts = counts;
    /* An electrode that the multiplexer cannot reach keeps its count: it is dead, not another. */
    scan.electrodes = (electrodes < INPUTS) ? electrodes : INPUTS;
    convert(0u);
    return false;
}

void chip_adc_handler(void)
{
    while ((ADC_SC1A & SC1_COCO) != 0u) {
        const uint32_t next = scan.converting + 1u;
        scan.counts[scan.converting] = (uint16_t)ADC_RA;
        if (next < scan.electrodes) {
            convert(next);
        } else {
            scan_finished();
        }
    }
    finish_stores();
}
