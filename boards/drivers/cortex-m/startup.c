/* From reset to main, and the parts of board.h that need only the core. */
#include "driver.h"

#define STACK_PAINT 0x5AC3A53Cu
#define AIRCR_RESET_REQUEST 0x05FA0004u
#define CPACR_FPU_ACCESS 0x00F00000u
#define FPCCR_LAZY_STACKING BIT(30u)

/* Addresses that sections.ld defines. */
extern const uint32_t link_data_image[];
extern uint32_t link_data_start[];
extern uint32_t link_data_end[];
extern uint32_t link_stack_limit[];
extern uint32_t link_stack_top[];

int main(void);

static uint32_t words_between(const uint32_t *start, const uint32_t *end)
{
    return (uint32_t)((uintptr_t)end - (uintptr_t)start) / 4u;
}

static void enable_fpu(void)
{
#ifdef __ARM_FP
    /* Hard-float compilers may use the FPU's registers in integer code too. */
    SCB_CPACR |= CPACR_FPU_ACCESS;
    FPU_FPCCR &= ~FPCCR_LAZY_STACKING; /* Erratum e6940. */
    refetch_instructions();
#endif
}

static void paint_free_stack(void)
{
    const uint32_t *stack_pointer;
    __asm volatile("mov %0, sp" : "=r"(stack_pointer));
    /* Volatile, or the loop could become a call whose own frame it paints over. */
    volatile uint32_t *const stack = link_stack_limit;
    const uint32_t words = words_between(link_stack_limit, stack_pointer);
    for (uint32_t i = 0u; i < words; i++) {
        stack[i] = STACK_PAINT;
    }
}

void start_program(void)
{
    enable_fpu();
    chip_start_watchdog();
    const uint32_t words = words_between(link_data_start, link_data_end);
    for (uint32_t i = 0u; i < words; i++) {
        link_data_start[i] = link_data_image[i];
    }
    paint_free_stack();
    (void)main();
    reset_chip();
}

void reset_chip(void)
{
    finish_stores();
    SCB_AIRCR = AIRCR_RESET_REQUEST;
    for (;;) {
        finish_stores();
    }
}

void board_init(void)
{
    chip_init();
    start_cycle_counter();
    unmask_interrupts();
}

const char *board_name(void)
{
    return BOARD_NAME;
}

uint32_t board_stack_used(void)
{
    const uint32_t words = words_between(link_stack_limit, link_stack_top);
    uint32_t untouched = 0u;
    while ((untouched < words) && (link_stack_limit[untouched] == STACK_PAINT)) {
        untouched++;
    }
    return 4u * (words - untouched);
}

void board_idle(void)
{
    board_feed_watchdog();
    /* Masked, so that nothing can arrive between the test and the sleep. */
    mask_interrupts();
    if (!serial_is_waiting() && !scan_is_waiting()) {
        wait_for_interrupt();
    }
    unmask_interrupts();
}
