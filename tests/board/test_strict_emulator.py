"""Each check of the emulator, proved by firmware that is wrong in that one way."""

import pytest

from gesturec import CheckFailed
from gesturec.board import load_board
from gesturec.target.emulator import open_emulated
from support.emulated import Exerciser, linked, program


def exercise(board="s32k142", edits=()):
    """Use every peripheral once."""
    exerciser = Exerciser(board, edits=edits)
    exerciser.facts()
    exerciser.ask("s", 2)
    exerciser.read_flash(0, 8)
    exerciser.word("p", 0, 1)
    exerciser.read_flash(0, 8)
    exerciser.word("p", 0, 0)
    exerciser.chip.run(1.5)


def run(body, declarations="", board="s32k142", edits=()):
    elf = linked(program(body, declarations), board, None, edits)
    open_emulated(elf, load_board(board)).chip.run(1.5)


def test_the_unchanged_drivers_pass():
    exercise()


WRONG_DRIVERS = [
    ("system.c", "0xFEu, 0xFFu", "0xFFu, 0xFFu", "unsafe flash configuration field.*lock"),
    ("system.c", "    WDOG_CNT = WDOG_REFRESH_KEY;", "", "watchdog timeout.* 1013 ms"),
    ("startup.c", "    chip_start_watchdog();", "", r"watchdog timeout.* 7\.367 ms"),
    ("system.c", "0xB480A602u", "0xA602B480u", "watchdog reset: 0xa602b480"),
    (
        "system.c",
        "(void)WDOG_CNT;",
        "for (volatile int n = 0; n < 30; n++);",
        "TOVAL is written while locked",
    ),
    ("system.c", "CS_CMD32EN | CS_PRES", "CS_PRES", "CMD32EN cleared"),
    ("lpuart.c", "open_clock_gate(&PCC_LPUART(BOARD_UART));", "", "LPUART1 .* clock gate shut"),
    ("system.c", "PCC_PORT(PORT_OF(pin)) |= PCC_CGC;", "", "PORTE .* clock gate shut"),
    ("lpit.c", "open_clock_gate(&PCC_LPIT);", "", "LPIT0 .* clock gate shut"),
    ("lpit.c", "MCR_M_CEN | MCR_DOZE_EN", "0u", "LPIT0 is unclocked: set M_CEN"),
    ("adc.c", "open_clock_gate(&PCC_ADC0)", "PCC_ADC0 = PCC_CGC", "ADC0 is unclocked: .*PCS"),
    ("clocks.c", "SCG_FIRCDIV = DIV2_BY_TWO;", "", "unclocked: its source FIRCDIV2 is off"),
    ("system.c", "*pcc = 0u;\n    *pcc = PCC_PCS_FIRCDIV2;", "*pcc = PCC_CGC;", "gate open"),
    ("clocks.c", "SCS_SPLL | ((uint32_t)1u << 16u)", "SCS_SPLL", "core would run at 160 MHz"),
    ("clocks.c", " | ((uint32_t)1u << 4u)", "", "bus would run at 80 MHz"),
    ("clocks.c", "4u) | 2u)", "4u) | 1u)", "flash would run at 40 MHz"),
    ("clocks.c", "MULTIPLIER - 16u", "MULTIPLIER - 15u", "VCO would run at 328 MHz"),
    ("clocks.c", "PREDIVIDER - 1u", "PREDIVIDER", "reference would run at 4 MHz"),
    ("clocks.c", "0x34u", "0x30u", "SOSCCFG must select the crystal"),
    ("clocks.c", "start_source(&SCG_SOSCCSR)", "SCG_SOSCCSR = 1u, 1", "before SOSC is valid"),
    ("clocks.c", "start_source(&SCG_SPLLCSR)", "SCG_SPLLCSR = 1u, 1", "SPLL, which is not valid"),
    ("clocks.c", "2u << 8u", "6u << 8u", "ADC0 would run at 1.5 MHz"),
    ("lpuart.c", "| DIVISOR;", "| (DIVISOR + 1u);", "wrong baud rate.* 108597.* 115200"),
    ("lpuart.c", "OVERSAMPLING 13u", "OVERSAMPLING 4u", "wrong baud rate.*BOTHEDGE"),
    ("lpuart.c", "pin(BOARD_RX_PIN,", "pin(BOARD_RX_PIN + 2,", "wrong pin: LPUART1's RX .* PTC6"),
    ("lpuart.c", "PCR_MUX(BOARD_UART_PIN_MUX));", "PCR_MUX(3));", "TX .* PTC7, whose MUX is 3"),
    ("lpuart.c", "pin(BOARD_RX_PIN,", "pin(BOARD_RX_PIN - 2,", "PTC4 is taken from the debug port"),
    ("lpuart.c", "BOARD_UART)", "0)", "wired to LPUART1, not LPUART0"),
    ("lpuart.c", "FIFO_BYTES 4u", "FIFO_BYTES 8u", "no room for: wait for TDRE"),
    ("lpuart.c", "    LPUART_FIFO =", "LPUART_CTRL = CTRL_TE; LPUART_FIFO =", "while TE or RE"),
    ("electrodes.c", "|= SELECT_MASK", "|= 0u", "PTE6, which PDDR leaves an input"),
    ("electrodes.c", "BOARD_ADC_CHANNEL", "12u", "on ADC0 channel 0, not 12"),
    ("adc.c", "ADC_SC3 = SC3_CALIBRATE_AVERAGING_32;", "ADC_SC1A = 0u;", "without having been cal"),
    (
        "electrodes.c",
        "convert(0u);",
        "convert(0u); (void)ADC_RA;",
        "before the conversion is",
    ),
    ("vectors.S", "    bl zero_bank\n    bl start", "    bl start", "ECC was never set"),
    ("memory.ld", "LENGTH = 12K", "LENGTH = 16K", "0x20003000, outside the S32K142's 28 KB"),
    ("memory.ld", "0x1FFFC000, LENGTH = 16K", "0x1FFF8000, LENGTH = 32K", "stack starts.*outside"),
    ("memory.ld", "MEMORY\n", "STACK_SIZE = 64;\nMEMORY\n", "stack overflow"),
    ("startup.c", "SCB_CPACR |= CPACR_FPU_ACCESS;", '__asm("vmov s0, r0");', "FPU is off"),
    ("vectors.S", "irq == CHIP_SCAN_IRQ", "irq == 49", "exception 64 .* not expected"),
    ("ftfc.c", " && is_blank(offset)", "", "programmed a second time"),
    ("ftfc.c", "    invalidate_cache();", "", "stale from the code cache"),
    ("ftfc.c", "|= OCMDR_PREFETCH_OFF", "|= 0u", "prefetch on"),
    ("ftfc.c", "COMMAND_START 0x800000u", "COMMAND_START 0u", "command on program flash at 0x0"),
    ("ftfc.c", "PROGRAM_PHRASE 0x07u", "PROGRAM_PHRASE 0x44u", "FTFC command 0x44"),
]


@pytest.mark.parametrize(("file", "old", "new", "cause"), WRONG_DRIVERS, ids=lambda x: x[:24])
def test_a_wrong_driver_stops_with_the_cause(file, old, new, cause):
    with pytest.raises(CheckFailed, match=cause):
        exercise(edits=((file, old, new),))


def burst(instruction, address):
    return (
        f'register uint32_t at __asm("r0") = {address};'
        f'__asm volatile("{instruction}" : "+r"(at) : : "r2", "r3", "memory")'
    )


RECURSION = """
    __attribute__((noinline)) int deep(int n) {
        volatile int frame[40];
        frame[0] = n;
        return n ? deep(n - 1) + frame[0] : 0;
    }
    volatile int depth = 30;
"""
LAUNCH_ERASE = "REGISTER32(0x40020004) = 0x09800000; REGISTER8(0x40020000) = 0x80"

WRONG_PROGRAMS = [
    ("for (;;) {}", "in main .* watchdog timeout"),
    ("REGISTER32(0x20003000) = 1", "write of 0x20003000, outside the S32K142's 28 KB"),
    ("REGISTER8(0x1FFFB000)", "read of 0x1fffb000, outside"),
    ("REGISTER32(0x1000) = 1", "write of 0x1000"),
    ("REGISTER32(0x10000000) = 1", "only the FTFC can program it"),
    ("REGISTER32(0x40024000)", "0x40024000, where the emulator models no register"),
    (burst("ldr r2, [r0]", 0x1FFFFFFE), "crosses the RAM bank boundary"),
    (burst("strh r2, [r0]", 0x1FFFFFFF), "crosses the RAM bank boundary"),
    (burst("ldrd r2, r3, [r0, #-4]", 0x20000000), "0x1ffffffc crosses"),
    (burst("stmdb r0!, {r2, r3}", 0x20000004), "0x1ffffffc crosses"),
    (burst("ldrd r2, r3, [r0]", 0x20001002), "unaligned LDRD at 0x20001002"),
    (burst("strd r2, r3, [r0], #8", 0x20001001), "unaligned STRD"),
    (burst("ldm r0, {r2, r3}", 0x20001002), "unaligned LDM"),
    (burst("vldr s0, [r0]", 0x20001002), "unaligned VLDR"),
    (
        "for (int n = 0; n < 5000; n++) {"
        + burst("stm r0!, {r2, r3}", "0x20001000 + n / 4999")
        + ";}",
        "unaligned STM",
    ),
    ('__asm("udf #0")', "an instruction that an S32K142 lacks"),
    (f"{LAUNCH_ERASE}; REGISTER32(0x10000800)", "read while a command runs"),
    (f"{LAUNCH_ERASE}; {LAUNCH_ERASE}", "command while one runs"),
]


@pytest.mark.parametrize(("body", "cause"), WRONG_PROGRAMS, ids=[c[:24] for _, c in WRONG_PROGRAMS])
def test_a_wrong_program_stops_with_the_cause(body, cause):
    with pytest.raises(CheckFailed, match=cause):
        run(body)


def test_accesses_that_the_chip_allows_pass():
    allowed = [
        burst("ldr r2, [r0]", 0x20001001),
        burst("ldrd r2, r3, [r0]", 0x1FFFFFF8),
        burst("ldm r0, {r2, r3}", 0x20002FF8),
        burst("cmp r0, r0; ite ne; ldrdne r2, r3, [r0]; moveq r2, r3", 0x20001002),
        burst("cmp r0, r0; itt eq; ldreq r2, [r0]; moveq r2, r3", 0x1FFFFFFC),
    ]
    run("".join(f"{{{access};}}" for access in allowed))


@pytest.mark.parametrize(
    ("board", "work_bytes"), [("s32k142", 8), ("s32k142", 16_000), ("s32k118", 8)]
)
def test_stack_overflow_is_caught_wherever_the_stack_lies(board, work_bytes):
    work = f"volatile BOARD_WORK_BUFFER char work[{work_bytes}];"
    run("work[0] = deep(depth / 10)", RECURSION + work, board)
    with pytest.raises(CheckFailed, match=r"in deep .* stack overflow"):
        run("work[0] = deep(depth)", RECURSION + work, board)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (burst("ldr r2, [r0]", 0x20001002), "unaligned"),
        (burst("ldrh r2, [r0]", 0x20001001), "unaligned"),
        ('__asm(".inst.w 0xFB200000")', "an instruction that an S32K118 lacks"),
        ("DWT_CYCCNT", "models no register"),
        ("REGISTER32(0x20005800)", "outside the S32K118's"),
    ],
)
def test_the_cortex_m0_plus_is_stricter(body, cause):
    with pytest.raises(CheckFailed, match=cause):
        run(body, board="s32k118")


def test_a_host_at_another_baud_rate_is_named():
    exerciser = Exerciser()
    exerciser.port.baudrate = 9600
    with pytest.raises(CheckFailed, match=r"runs at 115385, the host at 9600"):
        exerciser.facts()


def test_a_stopped_chip_stays_stopped_until_it_is_reset():
    exerciser = Exerciser()
    exerciser.port.baudrate = 9600
    for baud in (9600, 115_200):
        exerciser.port.baudrate = baud
        with pytest.raises(CheckFailed, match="wrong baud rate"):
            exerciser.facts()
    exerciser.port.reset_output_buffer()
    exerciser.chip.reset()
    assert exerciser.facts().emulated
