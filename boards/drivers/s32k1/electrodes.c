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

void prepare_electrodes(void)
{
    for (uint32_t line = 0u; line < (uint32_t)BOARD_SELECT_LINES; line++) {
        configure_pin((uint32_t)BOARD_SELECT_PIN + line, PCR_MUX(MUX_GPIO));
    }
    GPIO_PDDR(BOARD_SELECT_PIN) |= SELECT_MASK;
}

void measure_electrodes(uint16_t *counts, uint32_t electrodes)
{
    for (uint32_t n = 0u; n < electrodes; n++) {
        /* One toggle moves all the lines at once, and touches no other pin. */
        const uint32_t changes = GPIO_PDOR(BOARD_SELECT_PIN) ^ (n << SELECT_SHIFT);
        GPIO_PTOR(BOARD_SELECT_PIN) = changes & SELECT_MASK;
        /* An electrode that the multiplexer cannot reach reads as dead, not as another one. */
        counts[n] = (n < INPUTS) ? adc_read(BOARD_ADC_CHANNEL) : 0u;
    }
}
