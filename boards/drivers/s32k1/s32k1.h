/* What the files of the S32K1 driver share: clock gates, pins and start-up steps. */
#ifndef S32K1_H
#define S32K1_H

#include "driver.h"

/* FIRCDIV2 clocks the LPUART, the LPIT and the ADC. It needs no crystal, and it stays below the
 * bus clock whether or not the PLL has started. */
#define PERIPHERAL_CLOCK_HZ 24000000u

#define PCC_LPIT REGISTER32(0x400650DCu)
#define PCC_ADC0 REGISTER32(0x400650ECu)
#define PCC_PORT(port) REGISTER32(0x40065124u + (4u * (port)))
#define PCC_LPUART(n) REGISTER32(0x400651A8u + (4u * (uint32_t)(n)))
#define PCC_CGC BIT(30u)
#define PCC_PCS_FIRCDIV2 ((uint32_t)3u << 24u)

/* A pin is 32 times its port (A is 0) plus its number. */
#define PORT_OF(pin) ((uint32_t)(pin) / 32u)
#define NUMBER_OF(pin) ((uint32_t)(pin) % 32u)
#define PORT_PCR(pin) REGISTER32(0x40049000u + (0x1000u * PORT_OF(pin)) + (4u * NUMBER_OF(pin)))
#define PCR_PULL_UP 0x3u
#define PCR_MUX(alternative) ((uint32_t)(alternative) << 8u)
#define GPIO_PDOR(pin) REGISTER32(0x400FF000u + (0x40u * PORT_OF(pin)))
#define GPIO_PTOR(pin) REGISTER32(0x400FF00Cu + (0x40u * PORT_OF(pin)))
#define GPIO_PDDR(pin) REGISTER32(0x400FF014u + (0x40u * PORT_OF(pin)))

#define ADC_SC1A REGISTER32(0x4003B000u)
#define ADC_RA REGISTER32(0x4003B048u)
#define SC1_OFF 0x1Fu
#define SC1_AIEN BIT(6u)
#define SC1_COCO BIT(7u)

/* Polls until the masked register equals `wanted`. False if it has not after 10 ms or more. */
bool await_bits(const volatile uint32_t *address, uint32_t mask, uint32_t wanted);

void open_clock_gate(volatile uint32_t *pcc);
void configure_pin(uint32_t pin, uint32_t control);

/* Empties the code cache and leaves it on, on parts that have one. */
void invalidate_cache(void);

void start_clocks(void);
void start_serial(void);
void start_data_flash(void);
void start_adc(void);
void prepare_electrodes(void);

/* An electrodes.c that enables ADC0's interrupt defines this. */
void chip_adc_handler(void);

/* For one that waits instead: a ten-bit conversion, about 2 us. 0 if the ADC does not answer. */
uint16_t adc_read(uint32_t channel);

#endif
