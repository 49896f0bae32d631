"""The cycle model against sequences worked out by hand from the cores' timing tables.

Each sequence gets a RAM buffer in r0 and zero in r1, and ends with `bx lr`, whose cycles the
expected figures leave out.
"""

import pytest

from gesturec.board import FlashTiming
from gesturec.errors import CheckFailed
from gesturec.target.compilers import find_compiler
from gesturec.target.flash_cache import FlashCache
from gesturec.target.machine import LINKER_SCRIPT, Executable, Machine
from gesturec.target.trace import RAM_START

M4, M0 = "cortex-m4f", "cortex-m0plus"
RETURN = {M4: 3, M0: 2}
S32K142 = FlashTiming(
    read_cycles=3, read_bytes=8, cache_bytes=4096, cache_ways=2, cache_line_bytes=16
)


def traced(code, core=M4):
    source = f".syntax unified\n.thumb\n.balign 16\n.global f\n.thumb_func\nf: {code}\nbx lr\n"
    executable = Executable(find_compiler().link({"f.S": source}, core, LINKER_SCRIPT, "f"))
    machine = Machine(executable, core, RAM_START + 1024, detailed=True)
    return machine.call(executable.address_of("f"), [RAM_START, 0])


def cycles(code, core=M4):
    return sum(spent for _, spent, _ in traced(code, core)[1].timed_blocks(None)) - RETURN[core]


def stalls(code):
    return sum(stalled for *_, stalled in traced(code)[1].timed_blocks(S32K142))


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("adds r2, r3; smlad r2, r3, r1, r2; sxtb16 r3, r2; smull r2, r3, r1, r1", 4),
        ("bic r2, r3; bfi r2, r3, #1, #2; lsls r2, #1; usat r2, #7, r2, asr #3", 4),
        ("movs r3, #1; sdiv r2, r2, r3", 1 + 12),
        ("ldr r2, [r0]", 2),
        ("ldr r2, [r0]; ldrsh r3, [r0, #4]; ldrb ip, [r0, r1]", 3 + 1),
        ("ldr r2, [r0]; adds r2, #1; ldr r3, [r0]", 2 + 1 + 2),
        ("ldr r2, [r0]; ldr r3, [r0, r2]", 2 + 2),
        ("ldr r2, [r0], #4; ldr r3, [r0], #4", 2 + 2),
        ("ldr r2, [r0, #4]; ldr r3, [r0], #8", 2 + 1),
        ("adds r0, #4; ldr r2, [r0]", 1 + 3),
        ("adds r0, #4; nop; ldr r2, [r0]", 1 + 1 + 2),
        ("cmp r0, #4; ldr r2, [r0]", 1 + 2),
        ("str r2, [r0]; str r2, [r0, r1]; ldr r2, [r0]", 1 + 2 + 2),
        ("ldr r2, [r0]; str r3, [r0, r1]", 2 + 1),
        ("ldr r2, [r0]; str r3, [r0]", 2 + 1),
        ("ldr r2, =0x12345678", 3),
        ("ldrh r2, [r0, #1]", 2 + 1),
        ("ldr r2, [r0, #2]", 2 + 1),
        ("str r2, [r0, #3]", 1 + 2),
        ("ldr r1, [r0]; ldrd r2, r3, [r0]; ldr r1, [r0]", 2 + 3 + 2),
        ("ldm r0, {r1, r2, r3}; stm r0, {r1, r2}", 4 + 3),
        ("push {r4-r7, lr}; pop {r4-r7, pc}", 6 + 6 + 2 - RETURN[M4]),
        ("vpush {d8, d9}; vpop {d8, d9}; vmov s0, r0; vmov r2, r3, d0; vldr s0, [r0]", 15),
        ("movs r2, #5; 1: subs r2, #1; bne 1b", 1 + 5 + 4 * 2 + 1),
        ("movs r2, #5; 1: subs.w r2, #1; bne 1b", 1 + 5 + 4 * 3 + 1),
        ("cbz r1, 1f; nop; 1: cbnz r1, 2f; nop; 2:", 2 + 1 + 1),
        ("mov r3, lr; bl 1f; mov lr, r3; 1:", 1 + 2 + 3 + 1),
        ("tbb [pc, r1]; .byte 1, 1", 6),
        ("cmp r1, #0; it eq; moveq r2, #1", 1 + 0 + 1),
        ("cmp.w r1, #0; it eq; moveq r2, #1", 1 + 1 + 1),
        ("cmp r1, #0; it eq; ldreq r2, [r0]", 1 + 2),
        ("cmp r1, #0; it ne; ldmne r0, {r2, r3}", 1 + 1),
        ("cmp r1, #0; it ne; bxne lr", 1 + 1),
    ],
)
def test_cortex_m4(code, expected):
    assert cycles(code) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("adds r0, #4; muls r2, r3; ldr r2, [r0]; ldr r3, [r0]; strb r2, [r0]", 1 + 1 + 3 * 2),
        ("ldm r0!, {r1, r2, r3}; ldr r2, =0x12345678", 4 + 2),
        ("push {r4, lr}; pop {r4, pc}", 3 + 5 - RETURN[M0]),
        ("movs r2, #5; 1: subs r2, #1; bne 1b", 1 + 5 + 4 * 2 + 1),
        ("mov r3, lr; bl 1f; mov lr, r3; 1:", 1 + 3 + 2 + 1),
    ],
)
def test_cortex_m0plus(code, expected):
    assert cycles(code, M0) == expected


@pytest.mark.parametrize(
    ("code", "core", "message"),
    [
        ("adds r0, #2; ldrd r2, r3, [r0]", M4, "not aligned"),
        ("adds r0, #1; stm r0, {r2, r3}", M4, "not aligned"),
        ("adds r0, #2; ldr r2, [r0]", M0, "not aligned|faults in f"),
        ("movs r2, #64; str r2, [r2]", M4, "faults in f"),
        (".inst.w 0xfb212303", M0, "faults in f"),  # SMLAD
        ("movs r4, #0", M4, "register"),
    ],
)
def test_what_the_chip_would_not_survive_is_refused(code, core, message):
    with pytest.raises(CheckFailed, match=message):
        cycles(code, core)


def test_following_accesses_leaves_conditional_execution_intact():
    result, _ = traced(
        "movs r2, #0; 1: cmp r1, #3; ite lo; strlo r1, [r0]; ldrhs r3, [r0]; b 2f;"
        "2: adds r2, #1; adds r2, #1; adds r1, #1; cmp r1, #9; bne 1b; adds r0, r2, r3"
    )
    assert result == 2 * 9 + 2


def test_straight_code_is_prefetched_and_a_loop_is_cached():
    assert stalls(".rept 28; nop; .endr") == 7 + 3 * 3
    assert stalls("movs r2, #50; 1: .rept 25; nop; .endr; subs r2, #1; bne 1b") == 7 + 3 * 3


def test_constants_pass_through_the_cache_too():
    code = "mov r2, #0x800; ldr r3, [r2]; ldr r3, [r2, #4]; ldr r3, [r2, #16]"
    assert stalls(code) == 7 + 7 + 3


def test_the_cache_holds_two_lines_of_a_set_and_no_more_than_its_size():
    def second_pass(lines):
        cache = FlashCache(S32K142)
        for line in lines:
            cache.read(line)
        before = cache.stalls
        for line in lines:
            cache.read(line)
        return cache.stalls - before

    assert second_pass([0, 128]) == second_pass(range(256)) == 0
    assert second_pass([0, 128, 256]) == 3 * 7
    assert second_pass(range(512)) == 7 + 511 * 3
