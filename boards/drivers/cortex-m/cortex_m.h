/* The registers and instructions that every Cortex-M core has. */
#ifndef CORTEX_M_H
#define CORTEX_M_H

#include <stdbool.h>
#include <stdint.h>

#define REGISTER8(address) (*(volatile uint8_t *)(address))
#define REGISTER32(address) (*(volatile uint32_t *)(address))
#define BIT(n) ((uint32_t)1u << (n))

#define SYSTICK_CSR REGISTER32(0xE000E010u)
#define SYSTICK_RVR REGISTER32(0xE000E014u)
#define SYSTICK_CVR REGISTER32(0xE000E018u)
#define NVIC_ISER(irq) REGISTER32(0xE000E100u + (4u * ((irq) / 32u)))
#define NVIC_IPR(irq) REGISTER32(0xE000E400u + (4u * ((irq) / 4u)))
#define SCB_CPUID REGISTER32(0xE000ED00u)
#define SCB_ICSR REGISTER32(0xE000ED04u)
#define SCB_AIRCR REGISTER32(0xE000ED0Cu)

/* The Cortex-M0+ lacks these. */
#define CORE_IS_ARMV7 (__ARM_ARCH >= 7)
#define SCB_CFSR REGISTER32(0xE000ED28u)
#define SCB_HFSR REGISTER32(0xE000ED2Cu)
#define SCB_CPACR REGISTER32(0xE000ED88u)
#define FPU_FPCCR REGISTER32(0xE000EF34u)
#define DEBUG_DEMCR REGISTER32(0xE000EDFCu)
#define DWT_CTRL REGISTER32(0xE0001000u)
#define DWT_CYCCNT REGISTER32(0xE0001004u)

/* A lower number preempts a higher one. Every core implements the top two bits. */
#define PRIORITY_SERIAL 0x00u
#define PRIORITY_SCAN 0x80u

static inline void mask_interrupts(void)
{
    __asm volatile("cpsid i" ::: "memory");
}

static inline void unmask_interrupts(void)
{
    __asm volatile("cpsie i" ::: "memory");
}

/* A pending interrupt ends the sleep even while it is masked. */
static inline void wait_for_interrupt(void)
{
    __asm volatile("dsb\n wfi" ::: "memory");
}

/* Handlers end with this: a store in flight at their return can misdirect the next interrupt
 * (Arm erratum 838869, NXP e9005). */
static inline void finish_stores(void)
{
    __asm volatile("dsb" ::: "memory");
}

static inline void refetch_instructions(void)
{
    __asm volatile("dsb\n isb" ::: "memory");
}

/* Keeps the compiler from moving a queue's content past the index that publishes it. */
static inline void order_accesses(void)
{
    __asm volatile("" ::: "memory");
}

static inline void enable_interrupt(uint32_t irq, uint32_t priority)
{
    /* The Cortex-M0+ takes only whole words here. */
    const uint32_t shift = 8u * (irq % 4u);
    NVIC_IPR(irq) = (NVIC_IPR(irq) & ~((uint32_t)0xFFu << shift)) | (priority << shift);
    NVIC_ISER(irq) = BIT(irq % 32u);
}

/* The gesturec emulator reports implementer 0, where silicon reports Arm. */
static inline bool core_is_made_by_arm(void)
{
    return (SCB_CPUID >> 24u) == 0x41u;
}

#endif
