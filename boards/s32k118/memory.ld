/* SRAM_L, the 1 KB below SRAM_U, is left to the trace buffer. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 256K
    WORK_BANK (rw) : ORIGIN = 0x20000000, LENGTH = 22K /* SRAM_U */
}
REGION_ALIAS("DATA_BANK", WORK_BANK);
