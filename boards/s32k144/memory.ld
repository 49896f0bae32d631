/* The data sheet's 64 KB of RAM counts 4 KB of FlexRAM, which is not used. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 512K
    WORK_BANK (rw) : ORIGIN = 0x1FFF8000, LENGTH = 32K /* SRAM_L */
    DATA_BANK (rw) : ORIGIN = 0x20000000, LENGTH = 28K /* SRAM_U */
}
