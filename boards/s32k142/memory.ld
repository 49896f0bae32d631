/* The data sheet's 32 KB of RAM counts 4 KB of FlexRAM, which is not used. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 256K
    WORK_BANK (rw) : ORIGIN = 0x1FFFC000, LENGTH = 16K /* SRAM_L */
    DATA_BANK (rw) : ORIGIN = 0x20000000, LENGTH = 12K /* SRAM_U */
}
