/* ADC0: single ten-bit conversions, started by software. */
#include "s32k1.h"

#define ADC_CFG1 REGISTER32(0x4003B040u)
#define ADC_CFG2 REGISTER32(0x4003B044u)
#define ADC_SC2 REGISTER32(0x4003B090u)
#define ADC_SC3 REGISTER32(0x4003B094u)
#define ADC_CLP(n) REGISTER32(0x4003B0B4u + (4u * (n)))
#define CALIBRATION_WORDS 7u
#define CFG1_TEN_BITS 0x08u
#define SC3_CALIBRATE_AVERAGING_32 0x87u

/* 0.54 us, in which the multiplexer's output must also settle. */
#define SAMPLE_CLOCKS 13u

/* Many times the longest conversion, yet short enough for a dead ADC not to stall the scan. */
#define MOST_CONVERSION_POLLS 200u

void start_adc(void)
{
    open_clock_gate(&PCC_ADC0);
    ADC_CFG2 = SAMPLE_CLOCKS - 1u;
    ADC_SC2 = 0u;
    for (uint32_t n = 0u; n < CALIBRATION_WORDS; n++) {
        ADC_CLP(n) = 0u;
    }
    ADC_SC3 = SC3_CALIBRATE_AVERAGING_32;
    (void)await_bits(&ADC_SC1A, SC1_COCO, SC1_COCO);
    (void)ADC_RA;
    ADC_SC3 = 0u;
    ADC_CFG1 = CFG1_TEN_BITS;
}

uint16_t adc_read(uint32_t channel)
{
    uint32_t polls_left = MOST_CONVERSION_POLLS;
    ADC_SC1A = channel;
    while ((polls_left > 0u) && ((ADC_SC1A & SC1_COCO) == 0u)) {
        polls_left--;
    }
    return (polls_left > 0u) ? (uint16_t)ADC_RA : 0u;
}
